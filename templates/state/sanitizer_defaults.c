/* The library that devenv preloads in front of AddressSanitizer's runtime.

   Its options are only defaults, so ASAN_OPTIONS and UBSAN_OPTIONS stay the user's, and override them one by one. */

#include <stdlib.h>

const char *__asan_default_options(void) {
    return
        /* A report ends in SIGABRT, which stops any debugger. */
        "abort_on_error=1"
        /* CPython frees little when it exits, and the search for leaks does not work under a debugger. */
        ":detect_leaks=0"
        /* Python turns a failed allocation into MemoryError. */
        ":allocator_may_return_null=1"
        /* CUDA's driver maps memory in that range. */
        ":protect_shadow_gap=0"
        /* This library comes before the runtime, and replaces none of the functions that the runtime intercepts. */
        ":verify_asan_link_order=0";
}

const char *__ubsan_default_options(void) {
    return "halt_on_error=1:abort_on_error=1:print_stacktrace=1";
}

/* Any Python defines the first, and only a free-threaded one the second. */
extern void Py_Initialize(void) __attribute__((weak));
extern void _Py_DecRefShared(void *) __attribute__((weak));

/* Python's own allocator would hide small objects from AddressSanitizer. A free-threaded Python takes no other. */
__attribute__((constructor)) static void allocate_objects_with_malloc(void) {
    if (Py_Initialize && !_Py_DecRefShared) {
        setenv("PYTHONMALLOC", "malloc", 0);
    }
}

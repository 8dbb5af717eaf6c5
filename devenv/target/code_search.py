"""Tells whether a breakpoint may bind in a binary, without a debugger. When in doubt, it says yes."""

import functools
import mmap
import re
from pathlib import Path

from devenv.binaries.elf import DAMAGED, Binary
from devenv.log import suppress

# The drivers and runtimes of accelerators, which load a kernel's code from memory.
_ACCELERATOR_LIBRARY = re.compile(r"lib(cuda|nvidia|nvrtc|OpenCL|ze_loader|sycl|hsa-runtime|amdhip)")
_DEVICE_CODE_SECTIONS = (".nv_fatbin", ".hip_fatbin")
_C_LIBRARY = re.compile(r"(libc|libm|ld-linux[\w-]*)\.so\.\d")
# A JIT compiler calls this to tell a debugger of new code.
_JIT_HOOK = "__jit_debug_register_code"
_CPYTHON_SECTION = ".PyRuntime"


def is_accelerator_library(path: Path) -> bool:
    return _ACCELERATOR_LIBRARY.match(path.name) is not None


@functools.cache
def may_hold(path: Path, file: Path | None, function: str) -> bool:
    """Whether a process that has loaded `path` may run a line of `file`, or else `function`."""
    if loads_code_at_run_time(path):
        return True
    if file is None:
        return _names_function(path, function)
    binary = Binary(path)
    # Every process loads the C library, whose debug information has thousands of common file names.
    if _C_LIBRARY.match(path.name) and not binary.mentions(f"/{file.parent.name}"):
        return False
    return binary.mentions(file.name)


@functools.cache
def loads_code_at_run_time(path: Path) -> bool:
    if is_accelerator_library(path):
        return True
    binary = Binary(path)
    if not binary.sections.isdisjoint(_DEVICE_CODE_SECTIONS):
        return True
    # CPython has the hook since 3.15, for a JIT whose code has no native source.
    if _CPYTHON_SECTION in binary.sections:
        return False
    return any(_JIT_HOOK.encode() in binary.content(table) for table in (".dynstr", ".strtab"))


def _names_function(path: Path, function: str) -> bool:
    """Whether a symbol or the debug information has the function's unqualified name, plain or mangled."""
    words = re.findall(r"\w+", re.split(r"[<(]", function)[0])
    if not words:
        return True
    name = words[-1].encode()
    binary = Binary(path)
    tables: list[tuple[bytes | mmap.mmap, int, int]] = []
    for table in (".dynstr", ".strtab"):
        content = binary.content(table)
        tables.append((content, 0, len(content)))
    with suppress(*DAMAGED):
        # An inlined function has no symbol.
        tables.append(binary.dwarf("str"))
    forms = (name + b"\0", name + b".", b"%d%b" % (len(name), name))
    return any(content.find(form, start, end) >= 0 for content, start, end in tables for form in forms)

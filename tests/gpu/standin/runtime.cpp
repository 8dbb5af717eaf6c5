// Part of the stand-in for a GPU: as much of CUDA's runtime as the tests' programs call. It has one GPU, an sm_90, whose
// threads take turns on the CPU. Kernels take up to four integers or pointers, and use only the x dimension.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace {

struct Kernel {
    const void *stub;
    const char *name;
    const char *fatbin;
};

Kernel kernels[32];
int registered;
dim3 nextGrid, nextBlock;

// The stand-in for cuda-gdb sets this, and reads its warnings from the file that it names.
const char *warnings() { return getenv("STAND_IN_WARNINGS"); }

// Under cuda-gdb, the driver loads its library for debuggers, which starts a helper.
void start() {
    static bool hasStarted;
    if (hasStarted || !warnings()) return;
    hasStarted = true;
    ((void (*)())dlsym(dlopen(getenv("STAND_IN_DEBUGGER_LIBRARY"), RTLD_LAZY), "startHelper"))();
}

cudaError_t fail(cudaError_t error, const char *name, const char *meaning) {
    if (FILE *file = warnings() ? fopen(warnings(), "a") : nullptr) {
        fprintf(file, "Cuda Runtime API error detected: cudaLaunchKernel returned %s(CUresult=%d): %s\n", name, error, meaning);
        fclose(file);
    }
    return error;
}

template <typename T> T field(const char *at) {
    T value;
    memcpy(&value, at, sizeof value);
    return value;
}

bool hasImage(const char *fatbin) {
    const char *at = fatbin + field<short>(fatbin + 6), *end = at + field<long>(fatbin + 8);
    for (; at < end; at += field<int>(at + 4) + field<long>(at + 8)) {
        bool isPtx = field<short>(at) == 1;
        int architecture = field<int>(at + 28);
        if (architecture == 90 || (isPtx && architecture < 90)) return true;
    }
    return false;
}

}  // namespace

extern "C" {

// cuda_gdb.py stops in this function for `break_on_launch`.
void *standInKernel;
void standInLaunching() {}

void standInRun(const char *library, const char *name, unsigned blocks, unsigned threads, const long *arguments) {
    start();
    void *code = dlopen(library, RTLD_LAZY);
    auto kernel = (void (*)(long, long, long, long))dlsym(code, name);
    auto thread = (uint3 *)dlsym(code, "standInThread"), block = (uint3 *)dlsym(code, "standInBlock");
    ((uint3 *)dlsym(code, "standInBlockSize"))->x = threads;
    ((uint3 *)dlsym(code, "standInGridSize"))->x = blocks;
    standInKernel = (void *)kernel;
    standInLaunching();
    for (block->x = 0; block->x < blocks; ++block->x) {
        for (thread->x = 0; thread->x < threads; ++thread->x) {
            kernel(arguments[0], arguments[1], arguments[2], arguments[3]);
        }
    }
}

void **__cudaRegisterFatBinary(void *wrapper) { return (void **)wrapper; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) { return 1; }

void __cudaRegisterFunction(void **wrapper, const char *stub, char *, const char *name, ...) {
    kernels[registered++] = {stub, name, (const char *)wrapper[1]};
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t, void *) {
    nextGrid = grid;
    nextBlock = block;
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *, void *) {
    *grid = nextGrid;
    *block = nextBlock;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(Kernel **found, const void *stub) {
    for (*found = kernels; (*found)->stub != stub;) ++*found;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(Kernel *kernel, dim3 grid, dim3 block, void **pointers, size_t, void *) {
    if (!hasImage(kernel->fatbin)) {
        return fail(cudaErrorNoKernelImageForDevice, "cudaErrorNoKernelImageForDevice", "no kernel image is available");
    }
    if (block.x > 1024) {
        return fail(cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument");
    }
    // The array does not say how long it is. What is no address near it, on the stack, is past its end.
    long arguments[4] = {};
    for (int i = 0; i < 4 && labs((char *)pointers[i] - (char *)pointers) < 4096; ++i) {
        arguments[i] = field<long>((char *)pointers[i]);
    }
    // The mangled name, with the tag that device.h adds.
    char tagged[256], *name;
    long length = strtol(kernel->name + 2, &name, 10);
    snprintf(tagged, sizeof tagged, "%.*sB3gpu%s", int(name + length - kernel->name), kernel->name, name + length);
    standInRun(getenv("STAND_IN_KERNELS"), tagged, grid.x, block.x, arguments);
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t size) {
    start();
    *pointer = calloc(1, size);
    return cudaSuccess;
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned) { return cudaMalloc(pointer, size); }
cudaError_t cudaFree(void *) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
const char *cudaGetErrorString(cudaError_t) { return "an error of the stand-in"; }

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind) {
    memcpy(to, from, size);
    return cudaSuccess;
}
}

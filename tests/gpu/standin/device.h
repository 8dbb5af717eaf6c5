// Part of the stand-in for a GPU: lets g++ compile kernels. runtime.cpp sets these before each thread's turn.
#include <cuda_runtime.h>

extern "C" {
uint3 standInThread, standInBlock, standInBlockSize, standInGridSize;
}

// cuda-gdb disables a breakpoint in any host function that has the name of a kernel's stub. The tag makes this another.
#ifndef STAND_IN_NVRTC
#undef __global__
#define __global__ __attribute__((abi_tag("gpu")))
#endif

#define threadIdx standInThread
#define blockIdx standInBlock
#define blockDim standInBlockSize

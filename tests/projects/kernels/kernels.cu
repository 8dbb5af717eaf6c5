#include <Python.h>
#include "helpers.cuh"

__host__ __device__ int both(int v) {
    int plus = v + 1;
    return plus;  // both
}

__global__ void work(int *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int value = twice(i);  // plain
    int result = both(value);  // next
    data[i] = result;  // result
}

template <typename T> __global__ void scale(T *data, T by) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    T scaled = data[i] * by;
    data[i] = scaled;  // template
}

__global__ void mark(int *data, int with) { data[0] = with; }  // one line

template <typename T> __global__ void unused(T *data) {
    data[0] = 2;  // unused
}

__global__ void wild(int *data) {
    long far = 1L << 40;
    data[far] = 3;  // fault
}

enum Mode { PLAIN, FAULT, TOO_WIDE, NEVER };

static PyObject *run(PyObject *, PyObject *argument) {
    int mode = PyLong_AsLong(argument);
    int *data = nullptr, out[64] = {};
    int host = both(1000);
    cudaMalloc(&data, sizeof out);
    if (mode == FAULT) wild<<<1, 1>>>(data);
    work<<<2, mode == TOO_WIDE ? 4096 : 32>>>(data);  // launch
    scale<int><<<2, 32>>>(data, 3);
    mark<<<1, 1>>>(data, 7);
    if (mode == NEVER) unused<int><<<1, 1>>>(data);
    cudaMemcpy(out, data, sizeof out, cudaMemcpyDeviceToHost);
    int total = out[5] + host;
    if (mode == 99) total = 0;  // after
    return PyLong_FromLong(total);
}

static PyObject *idle(PyObject *, PyObject *) {
    Py_RETURN_NONE;  // idle
}

static PyMethodDef methods[] = {{"run", run, METH_O, nullptr}, {"idle", idle, METH_NOARGS, nullptr}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "kernels", nullptr, -1, methods};

PyMODINIT_FUNC PyInit_kernels() {
    return PyModule_Create(&definition);
}

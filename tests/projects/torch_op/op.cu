#include <Python.h>
#include <ATen/core/Tensor.h>
#include <torch/library.h>

__global__ void stretch(float *data, float by, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float scaled = by * data[i];
    data[i] = scaled;  // kernel
}

void run(const at::Tensor &tensor, double by) {
    int count = tensor.numel();
    stretch<<<(count + 63) / 64, 64>>>(tensor.data_ptr<float>(), by, count);
}

TORCH_LIBRARY(op, library) { library.def("run(Tensor(a!) tensor, float by) -> ()", &run); }

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1, nullptr};

PyMODINIT_FUNC PyInit__C() {
    return PyModule_Create(&definition);
}

// Tensors made with libc10 alone, so that neither the rest of PyTorch nor a GPU is needed.
#include <ATen/core/Tensor.h>

template <typename T> at::Tensor over(T *data, c10::IntArrayRef shape, c10::Device device = c10::kCPU) {
    c10::Storage storage({}, 4096, c10::DataPtr(data, device));
    c10::DispatchKeySet keys(device.is_cpu() ? c10::DispatchKey::CPU : c10::DispatchKey::CUDA);
    auto made = c10::make_intrusive<c10::TensorImpl, c10::UndefinedTensorImpl>(
        std::move(storage), keys, caffe2::TypeMeta::Make<T>());
    made->set_sizes_contiguous(shape);
    return at::Tensor(std::move(made));
}

int main() {
    float floats[] = {0.1f, 1, 2, 3, 4, 5, 6};
    int64_t integers[] = {7, 8};
    c10::BFloat16 halves[] = {0.1f, -2};
    at::Tensor matrix = over(floats, {2, 3}), view = over(floats, {1}), undefined;
    view.unsafeGetTensorImpl()->set_sizes_and_strides(c10::IntArrayRef{3, 2}, c10::IntArrayRef{1, 3}, 1);
    const at::Tensor &referred = matrix;
    at::Tensor scalar = over(integers, {}), deep = over(integers, {1, 1, 1, 1, 1, 2}), brain = over(halves, {2});
    at::Tensor on_gpu = over((float *)0x7f0000000000, {4, 8}, c10::Device(c10::kCUDA, 1));
    at::Tensor freed = over((float *)nullptr, {3});
    return 0;  // held
}

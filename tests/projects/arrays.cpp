// Holds arrays of each library at a line where a test reads them.
#include <Eigen/Core>
#include <nanobind/ndarray.h>
#include <numpy/ndarraytypes.h>

namespace nb = nanobind;

static int hold(nb::ndarray<> given, nb::handle handle) {
    auto *typed = reinterpret_cast<PyArrayObject *>(handle.ptr());
    Eigen::MatrixXd dynamic(2, 3);
    dynamic << 1, 2, 3, 4, 5, 6;
    Eigen::Matrix<int, Eigen::Dynamic, 2, Eigen::RowMajor> rows(2, 2);
    rows << 1, 2, 3, 4;
    Eigen::Array<long, 2, Eigen::Dynamic> columns(2, 1);
    columns << 7, 8;
    const Eigen::Vector3f fixed(0.1f, 2, 3);
    const Eigen::MatrixXd &referred = dynamic;
    Eigen::VectorXd empty;
    float numbers[2] = {};
    nb::ndarray<float> on_gpu(numbers, {2}, nb::handle(), {}, nb::dtype<float>(), nb::device::cuda::value, 1);
    return 0;  // held
}

NB_MODULE(arrays, module) {
    module.def("hold", hold);
}

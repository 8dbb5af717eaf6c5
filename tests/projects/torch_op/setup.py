from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

optimised = {"cxx": ["-O3"], "nvcc": ["-O3", "--use_fast_math", "-lineinfo"]}
setup(
    name="op",
    version="1",
    packages=["op"],
    ext_modules=[CUDAExtension("op._C", ["op.cu"], extra_compile_args=optimised)],
    cmdclass={"build_ext": BuildExtension},
)

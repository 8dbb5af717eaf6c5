"""The table of languages that kernels are written in."""

from dataclasses import dataclass

from devenv.vendors import amd, ascend, intel, nvidia


@dataclass(frozen=True)
class KernelLanguage:
    """A language, or a compiler of Python functions, whose code neither the interpreter nor a host compiler runs."""

    name: str
    # Whose device runs it. Empty if it is compiled for the host.
    vendor: str
    # A regular expression for the full name of the Python decorator that marks a kernel.
    decorator: str = ""
    # The environment variable that makes its kernels run as plain Python.
    simulator_variable: str = ""
    # Its kernels have no line information unless the decorator has `debug=True`, or `debug_variable` is set.
    needs_debug_option: bool = False
    debug_variable: str = ""
    # False if its decorator refuses `debug=True`, so that only the variable works.
    takes_debug_option: bool = True
    # The environment variables, with their values, that keep a function's variables readable.
    unoptimized_env: tuple[tuple[str, str], ...] = ()


CUDA = KernelLanguage("CUDA", nvidia.NAME)
HIP = KernelLanguage("HIP", amd.NAME)
ASCEND_C = KernelLanguage("Ascend C", ascend.NAME)
OPENCL_C = KernelLanguage("OpenCL C", intel.NAME)
SYCL = KernelLanguage("SYCL", intel.NAME)

_NUMBA_UNOPTIMIZED = (("NUMBA_OPT", "0"), ("NUMBA_EXTEND_VARIABLE_LIFETIMES", "1"))

PYTHON_COMPILERS = (
    KernelLanguage(
        "numba-dpex",
        intel.NAME,
        decorator=r"numba_dpex\..*\b(kernel|device_func|func)",
        needs_debug_option=True,
    ),
    KernelLanguage(
        "numba-cuda",
        nvidia.NAME,
        decorator=r"numba\.cuda\.jit",
        simulator_variable="NUMBA_ENABLE_CUDASIM",
        needs_debug_option=True,
        debug_variable="NUMBA_CUDA_DEBUGINFO",
    ),
    KernelLanguage("triton", nvidia.NAME, decorator=r"triton\.jit", simulator_variable="TRITON_INTERPRET"),
    KernelLanguage(
        "numba",
        vendor="",
        decorator=r"numba\.(njit|jit|cfunc)",
        simulator_variable="NUMBA_DISABLE_JIT",
        needs_debug_option=True,
        debug_variable="NUMBA_DEBUGINFO",
        unoptimized_env=_NUMBA_UNOPTIMIZED,
    ),
    KernelLanguage(
        "numba",
        vendor="",
        decorator=r"numba\.(vectorize|guvectorize)",
        needs_debug_option=True,
        debug_variable="NUMBA_DEBUGINFO",
        unoptimized_env=_NUMBA_UNOPTIMIZED,
        takes_debug_option=False,
    ),
)

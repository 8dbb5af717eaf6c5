"""Which lines of a source file are in a kernel."""

import pytest

from devenv.vendors.source import kernel_at
from tests.support import REPOSITORY


@pytest.mark.parametrize(
    ("file", "lines"),
    [
        ("cuda/vector_add.cu", range(3, 8)),
        ("rocm/add.hip", range(3, 8)),
        ("ascend/add.asc", range(4, 11)),
        ("sycl/add.cpp", range(8, 12)),
        ("dpex/demo.py", range(7, 11)),
        ("shapes/src/geometry.cpp", []),
    ],
)
def test_the_lines_of_kernels(file, lines):
    path = REPOSITORY / "examples" / file
    assert [line for line in range(1, len(path.read_text().splitlines()) + 1) if kernel_at(path, line)] == list(lines)


def test_braces_in_comments_and_arguments_do_not_mislead(empty):
    text = """// __global__ void a() {
    __host__ __device__ int both() {
        return '{';
    }
    void host(sycl::queue q) {
        q.parallel_for(sycl::range{8}, [=](auto i) {
            if (i) {
                inside();
            }
        });
        outside();
    }"""
    path = empty.write("a.cpp", text)
    assert [line for line in range(1, 13) if kernel_at(path, line)] == [7, 8, 9, 10]


@pytest.mark.parametrize(
    "head",
    [
        "__global__ void add(Options options = {}) {",
        "__device__ Point(int x) : x{x}, y{0} {",
        "TEMPLATE_HEAD\n__global__ void BOUNDS(128) add(ARGUMENTS) {",
        "__global__ void add(\n#if WIDE\nlong n\n#else\nint n\n#endif\n) {",
    ],
)
def test_initializers_and_macros_in_a_signature_do_not_hide_a_kernel(empty, head):
    path = empty.write("a.cu", f"{head}\n    inside();\n}}\nvoid host() {{\n    outside();\n}}\n")
    lines = path.read_text().splitlines()
    assert kernel_at(path, lines.index("    inside();") + 1).vendor == "nvidia"
    assert kernel_at(path, lines.index("    outside();") + 1) is None


@pytest.mark.parametrize(
    ("decorator", "env", "lacks_debug_info"),
    [
        ("cuda.jit", {}, True),
        ("cuda.jit(debug=False)", {}, True),
        ("cuda.jit(debug=True)", {}, False),
        ("cuda.jit(**options)", {}, False),
        ("cuda.jit", {"NUMBA_CUDA_DEBUGINFO": "1"}, False),
        ("triton.jit", {}, False),
    ],
)
def test_when_a_python_kernel_has_no_lines(empty, decorator, env, lacks_debug_info):
    path = empty.write("a.py", f"import triton\nfrom numba import cuda\n@{decorator}\ndef fill():\n    pass\n")
    assert kernel_at(path, 5).lacks_debug_info(env) == lacks_debug_info

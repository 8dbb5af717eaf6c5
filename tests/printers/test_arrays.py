"""Arrays of numpy, nanobind, Eigen and PyTorch, which are read from memory."""

import subprocess

import pytest

from tests.adapter.client import Editor
from tests.support import DEVENV, PROJECTS, Workspace, conda_tools

NUMPY = {
    "np.arange(6.0).reshape(2, 3).T": "ndarray(shape=(3, 2), dtype=float64) [[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]]",
    "np.array([0.1, 65504], 'float16')[::-1]": "ndarray(shape=(2,), dtype=float16) [65500.0, 0.1]",
    "np.array([1, 256], '>u2')": "ndarray(shape=(2,), dtype=uint16) [1, 256]",
    "np.array(1 + 2j, 'complex64')": "ndarray(shape=(), dtype=complex64) (1+2j)",
    "np.array([None, 'a'])": "ndarray(shape=(2,), dtype=object) [None, 'a']",
    "np.matrix([[True]])": "matrix(shape=(1, 1), dtype=bool) [[True]]",
    "np.array(['text'])": "ndarray(shape=(1,), dtype=str_)",
    "np.zeros((0, 3), 'int8')": "ndarray(shape=(0, 3), dtype=int8)",
    "np.zeros((9**6, 23), 'int8')": f"ndarray(shape=(531441, 23), dtype=int8) [{[0] * 23}, [0, ...], ...]",
}
GIVEN = "ndarray(shape=(2, 2), dtype=int64) [[0, 2], [3, 5]]"
DYNAMIC = "Matrix(shape=(2, 3), dtype=float64) [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]"
CPP = {
    "given": GIVEN,
    "handle": GIVEN,
    "typed": GIVEN,
    "on_gpu": "ndarray(shape=(2,), dtype=float32, device=cuda:1)",
    "dynamic": DYNAMIC,
    "referred": DYNAMIC,
    "rows": "Matrix(shape=(2, 2), dtype=int32) [[1, 2], [3, 4]]",
    "columns": "Array(shape=(2, 1), dtype=int64) [[7], [8]]",
    "fixed": "Matrix(shape=(3,), dtype=float32) [0.1, 2.0, 3.0]",
    "empty": "Matrix(shape=(0,), dtype=float64)",
}
MATRIX = "Tensor(shape=(2, 3), dtype=float32) [[0.1, 1.0, 2.0], [3.0, 4.0, 5.0]]"
TENSORS = {
    "matrix": MATRIX,
    "referred": MATRIX,
    "view": "Tensor(shape=(3, 2), dtype=float32) [[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]",
    "undefined": "Tensor(undefined)",
    "scalar": "Tensor(shape=(), dtype=int64) 7",
    "deep": "Tensor(shape=(1, 1, 1, 1, 1, 2), dtype=int64) [[[[[[7, 8]]]]]]",
    "brain": "Tensor(shape=(2,), dtype=bfloat16) [0.1001, -2.0]",
    "freed": "Tensor(shape=(3,), dtype=float32, device=cpu)",
    "on_gpu": "Tensor(shape=(4, 8), dtype=float32, device=cuda:1)",
}


def install(workspace, toolchain, *requirements):
    uv = [DEVENV.removesuffix("devenv") + "uv", "pip", "install", "-q", "--python", toolchain / "bin/python"]
    subprocess.run([*uv, "--target", workspace.root / "packages", *requirements], check=True)
    workspace.env["PYTHONPATH"] = str(workspace.root / "packages")


@pytest.mark.parametrize("numpy", ["numpy>=2", pytest.param("numpy<2", marks=pytest.mark.slow)])
def test_numpy_arrays(bare, toolchain, numpy):
    install(bare, toolchain, numpy)
    bare.compile("-O0", "-g")
    bare.write("main.py", f"import plain, numpy as np\nplain.scale([{', '.join(NUMPY)}])\n")
    with Editor(bare) as editor:
        editor.begin()
        editor.call("setFunctionBreakpoints", breakpoints=[{"name": "py_scale"}])
        editor.call("configurationDone")
        editor.stopped()
        shown = list(editor.children(editor.locals("py_scale")["arg"]).values())
        assert [array["value"] for array in shown] == list(NUMPY.values())

        def elements(array, **page):
            return {index: element["value"] for index, element in editor.children(array, **page).items()}

        assert elements(shown[0], start=3, count=2) == {"[1, 1]": "4.0", "[2, 0]": "2.0"}
        assert elements(shown[2]) == {"[0]": "1", "[1]": "256"}
        assert elements(shown[4]) == {"[0]": "None", "[1]": "'a'"}


@pytest.mark.slow
def test_cpp_arrays_under_both_debuggers(toolchain, llvm, tmp_path):
    path = f"{toolchain}/bin:{llvm}/bin:/usr/bin:/bin"
    workspace = Workspace(tmp_path, {"DEVENV_DEBUG_RUNTIME": "system", "PATH": path})
    install(workspace, toolchain, "numpy", "nanobind")
    eigen = conda_tools("eigen", folder=tmp_path) / "include/eigen3"
    ours = ("numpy/_core/include", "nanobind/include", "nanobind/ext/robin_map/include")
    includes = [eigen, *toolchain.glob("include/python3*"), *(f"packages/{folder}" for folder in ours)]
    workspace.write("arrays.cpp", (PROJECTS / "arrays.cpp").read_text())
    sources = ["arrays.cpp", "packages/nanobind/src/nb_combined.cpp"]
    flags = ["-g", "-shared", "-fPIC", *(f"-I{folder}" for folder in includes)]
    subprocess.run([toolchain / "bin/g++", *flags, *sources, "-o", "arrays.so"], cwd=tmp_path, check=True)
    workspace.write("main.py", "import arrays, numpy\na = numpy.arange(6).reshape(2, 3)[:, ::2]\narrays.hold(a, a)\n")
    for debugger in ("gdb", "lldb"):
        printed = [word for name in CPP for word in ("--print", name)]
        check = workspace.check("arrays.cpp:/. held/", "--debugger", debugger, *printed, "--", "python", "main.py")
        assert check["values"] == CPP, debugger


@pytest.mark.slow
@pytest.mark.parametrize(("torch", "new_abi"), [("torch==2.16.0", 1), ("torch==2.5.1", 0)])
def test_tensors(toolchain, llvm, tmp_path, torch, new_abi):
    path = f"{toolchain}/bin:{llvm}/bin:/usr/bin:/bin"
    workspace = Workspace(tmp_path, {"DEVENV_DEBUG_RUNTIME": "system", "PATH": path})
    install(workspace, toolchain, "--no-deps", torch)
    workspace.write("tensors.cpp", (PROJECTS / "tensors.cpp").read_text())
    package = tmp_path / "packages/torch"
    flags = ["-g", "-std=c++20", f"-D_GLIBCXX_USE_CXX11_ABI={new_abi}", f"-I{package}/include"]
    link = [f"-L{package}/lib", f"-Wl,-rpath,{package}/lib", "-lc10"]
    subprocess.run([toolchain / "bin/g++", *flags, "tensors.cpp", *link, "-o", "tensors"], cwd=tmp_path, check=True)
    printed = [word for name in TENSORS for word in ("--print", name)]
    for debugger in ("gdb", "lldb"):
        check = workspace.check("tensors.cpp:/. held/", "--debugger", debugger, *printed, "--", "./tensors")
        assert check["values"] == TENSORS, debugger
    with Editor(workspace) as editor:
        editor.run(("tensors.cpp", "held"), program="./tensors")
        editor.stopped()
        assert editor.children(editor.locals("main")["view"])["[2, 1]"]["value"] == "6.0"

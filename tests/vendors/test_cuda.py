"""CUDA with the real nvcc and cuda-gdb. A stop in a kernel is expected only on a machine with a GPU."""

import json
import subprocess
from pathlib import Path

import pytest

from devenv.binaries import cubin
from devenv.binaries.elf import Binary
from devenv.vendors import nvidia
from tests.support import Workspace, codes

KERNEL_VERDICT = "hit" if nvidia.has_device(Path("/")) else "unproven"
KERNEL = "vector_add.cu:6"
RUN = ("--", "python", "demo.py")

# This calls nvcc as PyTorch's CUDAExtension does, with the flags that projects often add.
SETUP = """
import os, shutil, subprocess, sysconfig
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

home = os.environ.get("CUDA_HOME") or os.path.dirname(os.path.dirname(shutil.which("nvcc")))

class Build(build_ext):
    def build_extension(self, extension):
        os.makedirs(self.build_temp, exist_ok=True)
        out = os.path.join(self.build_temp, "kernel.o")
        subprocess.run([
            f"{home}/bin/nvcc", "--generate-dependencies-with-compile", "--dependency-output", out + ".d",
            f"-I{home}/include", "-I" + sysconfig.get_path("include"), "-c", "vector_add.cu", "-o", out,
            "--compiler-options", "-fPIC", "-Xcompiler", "-O3", "-O3", "-lineinfo", "-Xptxas=-O3,-v",
        ], check=True)
        extension.extra_objects, extension.sources = [out], []
        super().build_extension(extension)

libraries = {"library_dirs": [f"{home}/lib64"], "libraries": ["cudart_static", "rt"], "language": "c++"}
extension = Extension("vector_add", ["vector_add.cu"], **libraries)
setup(name="a", py_modules=[], ext_modules=[extension], cmdclass={"build_ext": Build})
"""


@pytest.fixture(scope="module")
def cuda(tmp_path_factory):
    workspace = Workspace.of("cuda", tmp_path_factory.mktemp("cuda") / "my cuda")
    workspace.first = workspace.devenv("up", "--profile", "gpu-debug", "--json")
    return workspace


@pytest.fixture
def by_hand(cuda, tmp_path):
    """A copy that devenv has never built, with the locked tools on PATH."""
    tools = (cuda.root / ".devenv-state/toolchain").resolve()
    workspace = Workspace.of("cuda", tmp_path, env={"DEVENV_DEBUG_RUNTIME": "system", "PATH": f"{tools}/bin:/usr/bin"})

    def build(*flags):
        include = next(tools.glob("include/python3*"))
        command = ["nvcc", "-shared", "-Xcompiler=-fPIC", f"-I{include}", *flags]
        command += ["vector_add.cu", "-o", "vector_add.so"]
        subprocess.run(command, cwd=tmp_path, env=workspace.environ, check=True)

    workspace.compile = build
    return workspace


def test_up_proves_the_host_and_finds_the_kernels_device_code(cuda):
    host, kernel = json.loads(cuda.first.stdout)["checks"]
    assert "picks cuda-debug, since the project has vector_add.cu" in cuda.first.stderr
    assert (host["debugger"], host["verdict"], host["device"]) == ("cuda-gdb", "hit", None)
    assert kernel["verdict"] == KERNEL_VERDICT
    assert kernel["device"] or codes(kernel) == ["no-device"]
    assert "last `up`" not in cuda.devenv("status").stderr
    assert "device" in [finding["name"] for finding in cuda.report("doctor", status=None)["findings"]]


def test_a_kernels_condition_is_not_refused_for_being_unknown_on_the_host(cuda):
    def printed(line):
        typed = f"break vector_add.cu:{line} if i == 3\ncontinue\nquit\n"
        return cuda.devenv("debug", "--debugger", "mixed", *RUN, input=typed, status=None).stdout

    assert "breakpoint-refused" not in printed(6)
    assert "breakpoint-refused" in printed(13)


@pytest.mark.slow
@pytest.mark.parametrize(("at", "options"), [(KERNEL, []), ("vector_add.cu:3", []), ("vector_add.cu:13", ["--device"])])
@pytest.mark.parametrize("debugger", ["gdb", "cuda-gdb"])
def test_a_stop_on_the_host_is_never_a_kernels_hit(by_hand, debugger, at, options):
    # Without a GPU the example returns before the launch, and here it goes on into the host stub.
    by_hand.edit(
        "vector_add.cu", "if (status != cudaSuccess) {", "if (add<<<1, 1>>>(0, 0, 0), status != cudaSuccess) {"
    )
    by_hand.compile("-g", "-G")
    check = by_hand.check(at, "--debugger", debugger, *options, *RUN)
    if check["device"]:
        assert KERNEL_VERDICT == "hit", "a stop on a device was reported, and this machine has none"
    else:
        assert check["verdict"] in ("unproven", "missed")
        assert check["stop"] is None


@pytest.mark.parametrize(
    ("flags", "detail"),
    [
        (["-g"], "no -G"),
        pytest.param(["-g", "-lineinfo"], "only -lineinfo", marks=pytest.mark.slow),
        pytest.param([], "no -G", marks=pytest.mark.slow),
    ],
)
def test_without_capital_g_the_kernel_is_missed(by_hand, flags, detail):
    by_hand.compile(*flags)
    check = by_hand.check(KERNEL, *RUN)
    assert (check["verdict"], codes(check)) == ("missed", ["no-device-debug-info"])
    assert detail in check["causes"][0]["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [[], ["--compress-mode=speed"], ["--no-compress"], ["-arch=compute_80", "-code=compute_80"]]
)
def test_lines_are_found_in_every_form_of_device_code(by_hand, flags):
    by_hand.compile("-G", *flags)
    found = cubin.device_code(Binary(by_hand.root / "vector_add.so"), by_hand.root / "vector_add.cu")
    lines = {line for code in found if code.is_debug for line in code.lines}
    assert {4, 5, 6} <= lines <= set(range(3, 8))


@pytest.mark.slow
def test_a_function_for_both_sides_is_a_device_check_unless_the_host_is_asked_for(by_hand):
    both = "__host__ __device__ int same(int n) {\n    return n;\n}\n__global__"
    by_hand.edit("vector_add.cu", "__global__", both)
    by_hand.edit("vector_add.cu", "threadIdx.x", "same(threadIdx.x)")
    by_hand.edit("vector_add.cu", "PyLong_AsLong(argument)", "same(PyLong_AsLong(argument))")
    by_hand.compile("-g", "-G")
    assert by_hand.check("vector_add.cu:4", *RUN)["verdict"] == KERNEL_VERDICT
    assert by_hand.check("vector_add.cu:4", "--host", "--expect", "n=8", *RUN)["verdict"] == "hit"


@pytest.mark.slow
def test_the_flags_reach_nvcc_through_setuptools_and_an_edit_shows(cuda, tmp_path):
    workspace = Workspace.of("cuda", tmp_path)
    (tmp_path / "pyproject.toml").unlink()
    workspace.write("setup.py", SETUP)
    assert [check["verdict"] for check in workspace.report("up")["checks"]] == ["hit", KERNEL_VERDICT]
    workspace.edit("vector_add.cu", "a[i] + b[i]", "b[i] + a[i]")
    assert codes(workspace.check(KERNEL))[0] == "stale-binary"
    assert "compiled 1 of 1" in workspace.devenv("build").stderr


@pytest.mark.slow
def test_a_simulator_has_its_own_entry_and_is_no_device(cuda, empty):
    empty.write("pyproject.toml", "[project]\nname = 'a'\nversion = '1'\ndependencies = ['numba-cuda']")
    empty.write("devenv.toml", "targets.demo.command = 'python demo.py'")
    kernel = "@cuda.jit\ndef fill(out):\n    i = cuda.grid(1)\n    out[i] = i\n"
    empty.write("demo.py", f"import numpy\nfrom numba import cuda\n{kernel}fill[1, 4](numpy.zeros(4))\n")
    empty.devenv("up", "--profile", "gpu-debug", "--no-verify")
    simulator = ("--launch", "devenv: demo (numba-cuda simulator, not the device)")
    check = empty.check("demo.py:6", "--condition", "i == 3", "--expect", "i=3", *simulator)
    assert (check["verdict"], check["device"], check["simulator"]) == ("hit", None, "numba-cuda")
    assert codes(empty.check("demo.py:6", "--device", *simulator)) == ["no-device"]
    assert empty.check("demo.py:6")["verdict"] == KERNEL_VERDICT

"""What needs no GPU: the stand-in against a session recorded on one, cuda-gdb's messages, and its builds."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from devenv.binaries import cubin
from devenv.binaries.elf import Binary
from devenv.config.plan import load_plan
from devenv.launch import read
from devenv.target.errors import DebuggerError
from devenv.target.gdb import cuda, mi, records
from devenv.target.values import FailedCall, Frame
from devenv.vendors import nvidia
from tests.gpu.conftest import TRANSCRIPTS
from tests.mi import session
from tests.support import Workspace, codes, conda_tools, solve

RECORDED = Path(__file__).parent / "recorded"
needs_the_network = pytest.mark.skipif(bool(TRANSCRIPTS), reason="the GPU tier uses no network")


def replay(kernels, name, place, seconds):
    """Gives cuda-gdb a recorded session's settings, and runs the tests' program."""
    gdb = session(["cuda-gdb"], kernels.environ, seconds)
    python = subprocess.check_output(["python3", "-c", "import sys; print(sys.executable)"], env=kernels.environ)
    commands = [
        *re.findall(r"(?m)^\d+(-gdb-set (?!exec-wrapper).*)", (RECORDED / name).read_text()),
        f"-environment-cd {mi.quote(kernels.root)}",
        f"-file-exec-and-symbols {mi.quote(python.decode().strip())}",
        "-exec-arguments main.py",
        f"-break-insert -f {place}",
        "-exec-run",
    ]
    return gdb, commands


def test_the_thread_option_loses_the_focus_as_recorded(kernels):
    connection, commands = replay(kernels, "thread-option-loses-focus.mi", '-c "i == 3" kernels.cu:13', 90)
    with connection as (gdb, stops):
        for command in commands:
            gdb.send(command)
        stop = stops.take()
        assert (stop["CudaFocus"]["threadIdx"], stop["frame"]["arch"]) == ("(3,0,0)", "m68k")
        assert gdb.send('-data-evaluate-expression "i"')["value"] == "3"
        assert "work" not in [frame["func"] for frame in gdb.send("-stack-list-frames --thread 1 0 3")["stack"]]
        with pytest.raises(DebuggerError, match='No symbol "i"'):
            gdb.send('-data-evaluate-expression --thread 1 --frame 0 "i == 3"')


def test_following_children_hangs_as_recorded(kernels):
    connection, commands = replay(kernels, "following-children-hangs.mi", "kernels.cu:13", 90)
    with connection as (gdb, stops):
        for command in commands:
            gdb.send(command)
        stops.deadline.extend(8)
        with pytest.raises(TimeoutError):
            stops.take()


@pytest.mark.parametrize(
    ("warning", "call"),
    [
        ("Cuda API error detected: cudaLaunchKernel returned (0xd1)\n", FailedCall("cudaLaunchKernel", 209)),
        ("Cuda API error detected: cuLaunchKernel returned (CUresult=1)\n", FailedCall("cuLaunchKernel", 1)),
        (
            "warning: Cuda Driver API error detected: cuLaunchKernelEx returned CUDA_ERROR_X(CUresult=701): too many\n",
            FailedCall("cuLaunchKernelEx", 701, "CUDA_ERROR_X", "too many"),
        ),
        ('Error in re-setting breakpoint 1: No symbol "i" in current context.\n', None),
    ],
)
def test_each_documented_form_of_a_failed_call(warning, call):
    assert cuda.failed_call(warning) == call


def test_a_fault_after_its_warp_has_ended_is_never_put_on_a_line_of_the_hosts():
    """The text follows cuda-gdb's source."""
    host = [Frame("run", Path("/a/kernels.cu"), 45)]
    for text, frame in (
        ("The exception was triggered at PC 0x7f00  wild(int*)  (a.cu:30)\n", Frame("wild(int*)", Path("a.cu"), 30)),
        ("CUDA Exception: Device Illegal Address\n", Frame("")),
    ):
        event = records.stop_event({"signal-name": "CUDA_EXCEPTION_14"}, text)
        assert cuda.read_fault(None, event, host).frame == frame


def test_which_gpus_each_kind_of_device_code_runs_on(machine):
    workspace = machine.workspace()
    source = workspace.write("a.cu", "__global__ void a(int *data) { *data = 1; }\n")
    targets = {"sm_86": [86, 89], "compute_86": [86, 89, 90, 100, 103, 120], "sm_90a": [90], "sm_100f": [100, 103]}
    options = [f"-gencode=arch={name.replace('sm_', 'compute_')},code={name}" for name in targets]
    subprocess.run(["nvcc", "-c", *options, "a.cu"], cwd=workspace.root, env=workspace.environ, check=True)
    found = cubin.device_code(Binary(workspace.root / "a.o"), source)
    gpus = (80, 86, 89, 90, 100, 103, 120)
    assert {code.target: [gpu for gpu in gpus if code.runs_on(gpu)] for code in found} == targets


def test_a_cuda_profile_also_has_a_mixed_entry_for_host_code_alone(tmp_path):
    example = Workspace.of("cuda", tmp_path, env={"DEVENV_DEBUG_RUNTIME": "system"})
    for profile, debugger in (("cuda-debug", "gdb"), ("native-debug", None)):
        example.devenv("render", "--profile", profile)
        entries = read.entries(example.root)
        assert "debugger" not in entries["demo (Python + native)"]
        assert entries.get("demo (Python + native, host only)", {}).get("debugger") == debugger


@needs_the_network
def test_with_no_gpu_the_real_cuda_gdb_proves_nothing(cuda_tools, tmp_path):
    if nvidia.has_device(Path("/")):
        pytest.skip("this machine has a GPU")
    host, kernel = Workspace.of("cuda", tmp_path).report("up", "--profile", "gpu-debug")["checks"]
    assert (host["verdict"], kernel["verdict"], codes(kernel)) == ("hit", "unproven", ["no-device"])


@needs_the_network
def test_the_advice_for_older_drivers_picks_a_cuda_gdb_with_python(empty):
    advice = "\n".join(nvidia.FOR_OLDER_DRIVERS)
    assert tomllib.loads(advice)["toolchain"]["conda"]
    empty.write("devenv.toml", advice)
    lock = solve(load_plan(empty.root, "cuda-debug"))
    (package,) = (package for package in lock.packages if package.name == "cuda-gdb")
    assert (package.version[:4], package.build[:2]) == ("12.9", "py")


@needs_the_network
def test_our_entry_starts_a_cuda_gdb_that_has_no_python_and_a_failed_init_command_is_not_forgiven(bare, tmp_path):
    cuda_gdb = conda_tools("cuda-gdb 13.2.* h*", folder=tmp_path) / "bin/cuda-gdb"
    assert subprocess.run([cuda_gdb, "-batch", "-ex", "python 1"], capture_output=True, check=False).returncode
    bare.compile("-g")
    bare.env |= {"PATH": f"{bare.env['PATH']}{os.pathsep}{cuda_gdb.parent}", "DEVENV_DEBUG_PROFILE": "cuda-debug"}
    bare.write("devenv.toml", "debug.printers = ['tvm-ffi']")
    check = bare.check("src/plain.c:6", "--", "python", "main.py")
    assert (check["verdict"], check["debugger"]) == ("hit", "cuda-gdb")
    entry = {"name": "mine", "type": "cuda-gdb", "program": "python", "initCommands": ["source printers.py"]}
    bare.write("printers.py", "import gdb\n")
    bare.write(".vscode/launch.json", json.dumps({"configurations": [entry]}))
    assert codes(bare.check("src/plain.c:6", "--launch", "mine")) == ["debugger-broken"]

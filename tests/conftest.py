"""The fixtures that all tests share, the pins, and the order of the test files."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest

from tests import pins
from tests.support import PROJECTS, Workspace, profile_tools, unavailable

# A shell ignores SIGINT for a job in the background, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A worker takes a whole file at a time. A long file that started last would leave the other workers idle.
LONGEST_FILES = (
    "tests/container/test_runtime.py",
    "tests/freshness/test_old_code.py",
    "tests/verify/test_causes.py",
    "tests/adapter/test_stops.py",
    "tests/gpu/test_kernels.py",
    "tests/build/test_systems.py",
    "tests/gpu/test_mixed.py",
    # It can use the image layers that test_runtime.py has built by now.
    "tests/container/test_devcontainer.py",
    "tests/remote/test_ssh.py",
    "tests/stacks/test_process.py",
    "tests/stacks/test_command.py",
    "tests/stacks/test_attach.py",
    "tests/adapter/test_stepping.py",
    "tests/adapter/test_children.py",
    "tests/adapter/test_commands.py",
    "tests/adapter/test_vscode.py",
    "tests/build/test_fast.py",
    "tests/vendors/test_cuda.py",
    "tests/vendors/test_intel.py",
)


def pytest_addoption(parser):
    parser.addoption("--unpinned", action="store_true", help="Use today's conda and Python packages, not tests/pins.")


def pytest_configure(config):
    is_worker = hasattr(config, "workerinput")
    # xdist's workers inherit the environment variables, and so share one mirror.
    if is_worker or config.getoption("unpinned"):
        return
    if not pins.CONDA_PACKAGES.exists():
        raise pytest.UsageError("nothing is pinned for this platform; run `scripts/pin-tests`, or pass --unpinned")
    stack = contextlib.ExitStack()
    stack.enter_context(pins.applied())
    config.add_cleanup(stack.close)


def pytest_report_header(config):
    if config.getoption("unpinned"):
        return "packages: not pinned"
    return f"packages: pinned in tests/pins. If one cannot be solved, {pins.NEXT_STEP}"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    rank = {file: index for index, file in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: rank.get(item.nodeid.partition("::")[0], len(rank)))


@pytest.fixture
def empty(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def calc(tmp_path):
    return Workspace.of("calc", tmp_path / "calc")


@pytest.fixture(scope="session")
def toolchain(tmp_path_factory):
    """The default profile's prefix. The tests put it on PATH as a system's own tools, so they need none installed."""
    return profile_tools("native-debug", folder=tmp_path_factory.mktemp("plan"))


@pytest.fixture(scope="session")
def llvm(tmp_path_factory):
    """The prefix of the profile with clang and lldb."""
    return profile_tools("clang-debug", folder=tmp_path_factory.mktemp("plan"))


@pytest.fixture(params=["gdb", "lldb"])
def debugger(request, bare):
    """The name of each native debugger in turn. The debugger is put on the PATH of `bare`."""
    if request.param == "lldb":
        gcc, _, rest = bare.env["PATH"].partition(os.pathsep)
        bare.env["PATH"] = os.pathsep.join((gcc, str(request.getfixturevalue("llvm") / "bin"), rest))
    return request.param


@pytest.fixture
def bare(tmp_path, toolchain):
    """A folder with plain.c and main.py where `devenv up` has not run. Its `compile` builds without devenv."""
    path = f"{toolchain / 'bin'}{os.pathsep}{os.environ['PATH']}"
    workspace = Workspace(tmp_path / "bare", {"DEVENV_DEBUG_RUNTIME": "system", "PATH": path})
    workspace.write("src/plain.c", (PROJECTS / "plain.c").read_text())
    workspace.write("main.py", "import plain\nresult = plain.scale(21)\nprint(result)\n")

    def build(*flags, output="plain.so", compiler="gcc", source="src/plain.c"):
        include = next(toolchain.glob("include/python3*"))
        command = [compiler, "-shared", "-fPIC", f"-I{include}", *flags, workspace.root / source, "-o", output]
        (workspace.root / output).parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(command, cwd=workspace.root, env=workspace.environ, check=True)

    workspace.compile = build
    return workspace


@pytest.fixture
def chromium():
    path = shutil.which("chromium")
    if not path:
        unavailable("this test needs Chromium: apt install chromium")
    return path

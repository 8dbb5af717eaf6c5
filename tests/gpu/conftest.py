"""The tests here run on a real GPU under `scripts/test --gpu`, and otherwise against the stand-in in standin/."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from devenv.config.plan import load_plan
from devenv.toolchain import conda
from tests.gpu import standin
from tests.support import Silent, Workspace, solve

# `scripts/test --gpu` sets this to the folder for the transcripts.
TRANSCRIPTS = os.environ.get("DEVENV_TEST_GPU")


@dataclass
class GpuWorkspace(Workspace):
    """Gives `python3` by its path. gdb then leaves the interpreter's debug information unread, which saves seconds."""

    is_on_gpu = bool(TRANSCRIPTS)

    def devenv(self, *args, **options):
        python = shutil.which("python3", path=self.environ["PATH"])
        return super().devenv(*(python if arg == "python3" else arg for arg in args), **options)


class Machine:
    """The system's own GPU and tools, or the stand-in."""

    def __init__(self, folders, env):
        self.folders = folders
        self.env = {**env, "DEVENV_DEBUG_RUNTIME": "system", "DEVENV_DEBUG_PROFILE": "cuda-debug"}

    def workspace(self, project=None):
        root = self.folders.mktemp("gpu") / "my project"
        root.mkdir()
        env = {**self.env, "CUPY_CACHE_DIR": str(self.folders.mktemp("cupy"))}
        return GpuWorkspace.of(project, root, env=env) if project else GpuWorkspace(root, env)

    def load_kernels(self, workspace, source, *, has_lines=True):
        """A GPU takes them from the program. The stand-in needs a build of its own."""
        if not TRANSCRIPTS:
            standin.load_kernels(workspace, source, self.folders.mktemp("kernels"), has_lines=has_lines)

    def by_hand(self, *flags):
        """tests/projects/kernels, built by nvcc with these flags."""
        workspace = self.workspace("kernels")
        include = self.ask("python3", "-c", "import sysconfig; print(sysconfig.get_path('include'))")
        command = [
            "nvcc",
            "-g",
            "-shared",
            "-Xcompiler=-fPIC",
            f"-I{include}",
            *flags,
            "kernels.cu",
            "-o",
            "kernels.so",
        ]
        subprocess.run(command, cwd=workspace.root, env=workspace.environ, check=True)
        self.load_kernels(workspace, "kernels.cu", has_lines="-G" in flags)
        return workspace

    def ask(self, *command):
        environ = {**os.environ, **self.env}
        return subprocess.run(command, env=environ, capture_output=True, text=True, check=False).stdout.strip()

    def require(self, package):
        if self.ask("python3", "-c", f"import importlib.util as u; print(bool(u.find_spec({package!r})))") != "True":
            pytest.skip(f"{package} is not installed" if TRANSCRIPTS else f"the stand-in has no {package}")

    @property
    def architecture(self):
        capabilities = self.ask("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        return int(capabilities.split()[0].replace(".", ""))


@pytest.fixture(scope="session")
def cuda_tools(tmp_path_factory):
    """The prefix of the CUDA profile."""
    platform = conda.current_platform()
    lock = solve(load_plan(tmp_path_factory.mktemp("plan"), "cuda-debug"))
    return conda.ensure(lock, platform, Silent())


@pytest.fixture(scope="session")
def machine(request, tmp_path_factory):
    if TRANSCRIPTS:
        return Machine(tmp_path_factory, {})
    folder = tmp_path_factory.mktemp("stand-in")
    env = standin.install(folder, request.getfixturevalue("cuda_tools"))
    return Machine(tmp_path_factory, {**env, "STAND_IN_SCRATCH": str(folder)})


@pytest.fixture(scope="session")
def kernels(machine):
    return machine.by_hand("-G")


@pytest.fixture(autouse=True)
def transcript(request, tmp_path, monkeypatch):
    """The file that gets this test's GDB/MI traffic."""
    path = Path(TRANSCRIPTS or tmp_path, re.sub(r"\W+", "-", request.node.name).strip("-") + ".mi")
    path.unlink(missing_ok=True)
    monkeypatch.setenv("DEVENV_DEBUG_TRANSCRIPT", str(path))
    return path

"""tests/projects/lab, built without devenv for each supported Python."""

import contextlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.adapter.conftest import PYTHONS
from tests.support import PROJECTS, Workspace, conda_tools, python_spec

# The Pythons on which CI runs a test that takes `every_python`. For any other it is 3.12. The rest is slow.
PYTHONS_IN_CI = {
    "test_a_deadlock_between_the_gil_and_a_mutex": PYTHONS,
    "test_both_sides_stop_and_step_after_attaching": ("3.11", "3.12", "3.14"),
}


def pytest_itemcollected(item):
    python = item.callspec.params.get("every_python") if hasattr(item, "callspec") else None
    if python and python not in PYTHONS_IN_CI.get(item.originalname, ("3.12",)):
        item.add_marker(pytest.mark.slow)


@dataclass
class Lab(Workspace):
    version: str = ""
    include: Path = Path()

    def tool(self, name):
        return shutil.which(name, path=self.environ["PATH"])

    def compile(self, *flags):
        command = [self.tool("g++"), "-shared", "-fPIC", f"-I{self.include}", "-w", *flags, "lab.cpp", "-o", "lab.so"]
        (self.root / "lab.so").unlink(missing_ok=True)
        subprocess.run(command, cwd=self.root, check=True)

    def stack(self, *args, status=None):
        """The report of `devenv stack`, whose status must agree with it."""
        report = self.report("stack", *args, status=status or 0)
        assert (report["reason"] in ("signal", "sanitizer", "timeout")) == bool(status)
        return report

    def line(self, file, mark):
        (number,) = (n for n, line in enumerate(self.read(file).splitlines(), 1) if line.endswith(f" {mark}"))
        return number

    def marks(self, thread):
        """The comment that ends the line of each frame which is in the workspace."""
        own = (frame for frame in thread["frames"] if frame["file"] and not frame["file"].startswith(("/", "<")))
        lines = (self.read(frame["file"]).splitlines()[frame["line"] - 1] for frame in own)
        return [line.rpartition("// " if "// " in line else "# ")[2].strip() for line in lines]

    @contextlib.contextmanager
    def running(self, *args):
        """A Python that has printed `ready`. It is killed on the way out."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [self.tool("python3"), *args]
        with subprocess.Popen(command, cwd=self.root, env=self.environ, text=True, **pipes) as process:
            try:
                assert process.stdout.readline() == "ready\n", process.stderr.read()
                yield process
            finally:
                process.kill()

    def core_of(self, *args):
        """gdb writes it, since the kernel's `core_pattern` may send its own elsewhere."""
        steps = ("-batch", "-readnever", "-ex", "run", "-ex", "gcore core")
        command = [self.tool("gdb"), *steps, "--args", self.tool("python3"), *args]
        subprocess.run(command, cwd=self.root, env=self.environ, check=True, capture_output=True)
        (self.root / "cores").mkdir(exist_ok=True)
        return (self.root / "core").rename(self.root / "cores/the core")


@pytest.fixture(scope="session")
def make_lab(toolchain, tmp_path_factory):
    def make(version, root):
        python = toolchain
        if version != "3.12":
            python = conda_tools(python_spec(version), folder=tmp_path_factory.mktemp("plan"))
        path = os.pathsep.join((str(python / "bin"), str(toolchain / "bin"), os.environ["PATH"]))
        shutil.copytree(PROJECTS / "lab", root)
        env = {"DEVENV_DEBUG_RUNTIME": None, "PATH": path, "PYTHONWARNINGS": "ignore"}
        lab = Lab(root, env, version=version, include=python / f"include/python{version}")
        lab.compile("-g")
        return lab

    return make


@pytest.fixture
def lab(make_lab, tmp_path):
    return make_lab("3.12", tmp_path / "my lab")


@pytest.fixture(params=PYTHONS)
def every_python(request, make_lab, tmp_path):
    return make_lab(request.param, tmp_path / "my lab")

"""Runs the real `devenv` command on copies of small projects."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest

from devenv.config.model import Settings
from devenv.config.plan import Plan, load_plan
from devenv.errors import UsageError
from devenv.toolchain import conda, conda_inputs, solver
from tests import pins

REPOSITORY = Path(__file__).parent.parent
PROJECTS = Path(__file__).parent / "projects"
DEVENV = str(Path(sys.executable).with_name("devenv"))
# The exit status of `devenv verify` for a verdict. Every other verdict gives 1.
_VERDICT_STATUS = {"hit": 0, "unproven": 4}
_GENERATED_FOLDERS = {".devenv-state", "__pycache__", ".git", ".devcontainer"}
_NOT_INHERITED = (
    *("DEVENV_DEBUG_PROFILE", "DEVENV_DEBUG_PLACE", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "FORCE_COLOR"),
    # Users' Pythons write bytecode, and without it each run compiles setuptools and debugpy anew.
    "PYTHONDONTWRITEBYTECODE",
)


@dataclass
class Workspace:
    """A folder to run devenv in. None in `env` unsets an environment variable, and `prefix` starts `program`."""

    root: Path
    env: dict = field(default_factory=dict)
    program: str = DEVENV
    prefix: tuple = ()

    @classmethod
    def of(cls, project, root, **options):
        """A copy of a folder in tests/projects or examples. A project with no C file of its own gets plain.c."""
        source = PROJECTS / project
        if not source.is_dir():
            source = REPOSITORY / "examples" / project
        leftovers = shutil.ignore_patterns(".*", "*.lock", "__pycache__")
        shutil.copytree(source, root, ignore=leftovers, dirs_exist_ok=True)
        if project in ("meson", "cmake", "make", "backend"):
            shutil.copy(PROJECTS / "plain.c", root)
        return cls(root, **options)

    @property
    def environ(self):
        inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        merged = {**inherited, "DEVENV_DEBUG_RUNTIME": "local", **self.env}
        return {name: value for name, value in merged.items() if value is not None}

    def devenv(self, *args, status=0, cwd=".", **options):
        """Runs devenv to its end, and checks its exit status unless `status` is None."""
        options = {"capture_output": True, "text": True, "timeout": 1500, **options}
        if "input" not in options:
            options["stdin"] = subprocess.DEVNULL
        done = subprocess.run(
            [*self.prefix, self.program, *map(str, args)], cwd=self.root / cwd, env=self.environ, **options
        )
        assert status is None or done.returncode == status, f"{args}:\n{done.stdout}\n{done.stderr}"
        assert "this is a bug" not in done.stderr, done.stderr
        return done

    def start(self, *args, **options):
        """Starts devenv, and returns its process without waiting."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*self.prefix, self.program, *args], cwd=self.root, env=self.environ, text=True, **pipes | options
        )

    def report(self, command, *args, **options):
        """Runs a command with `--json`, and returns its parsed report."""
        return json.loads(self.devenv(command, "--json", *args, **options).stdout)

    def check(self, at, *args, **options):
        """Runs `devenv verify --break`, and returns its one check. The exit status must agree with the verdict."""
        done = self.devenv("verify", "--json", "--break", at, *args, status=None, **options)
        report = json.loads(done.stdout)
        assert report["checks"], done.stderr
        (check,) = report["checks"]
        assert done.returncode == _VERDICT_STATUS.get(check["verdict"], 1)
        assert report["ok"] == (check["verdict"] == "hit")
        return check

    def python(self, code):
        """Runs code in the workspace's Python, and returns its output."""
        return self.devenv("run", "--", "python", "-c", code).stdout.strip()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def files(self):
        """Every file outside the state and dev container folders, with its content."""
        found = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        kept = (path for path in found if _GENERATED_FOLDERS.isdisjoint(path.parts))
        return {str(path): (self.root / path).read_bytes() for path in kept}


def codes(check):
    """The codes of a check's causes."""
    return [cause["code"] for cause in check["causes"]]


def unavailable(reason):
    """Skips a test for which this machine lacks something. In CI, which installs everything, it fails the test."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def wait_until(condition, seconds=120):
    """Polls `condition`, and returns its first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return found


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Silent:
    """A `Progress` that prints nothing."""

    def __getattr__(self, name):
        return lambda *args: None


class Warnings(Silent, list):
    """A `Progress` that is the list of its warnings."""

    def warn(self, text):
        self.append(text)


def solve(plan):
    """The conda lock of a plan. Under pytest it is solved from the pinned packages."""
    try:
        return solver.solve(
            conda_inputs.wanted(plan, conda.current_platform()), conda.current_platform(), None, Silent()
        )
    except UsageError as error:
        problem = f"{error.message}\n{error.excerpt}"
    pytest.fail(f"{problem}\nIf the pins are out of date, {pins.NEXT_STEP}", pytrace=False)


def tools_plan(specs, folder):
    """A plan with only Python and these conda packages."""
    toolchain = {"channels": [pins.CHANNEL], "conda": specs}
    return Plan(folder, "tools", Settings.model_validate({"toolchain": toolchain}))


def python_spec(name):
    """The conda package of a Python such as `3.12`, or the free-threaded `3.14t`."""
    return f"python {name[:-1]}.* *_cp{name.replace('.', '')}" if name.endswith("t") else f"python={name}"


def conda_tools(*specs, folder):
    """A prefix with these conda packages, in the shared cache. tests/pins/update.py must list them."""
    return conda.ensure(solve(tools_plan(specs, folder)), conda.current_platform(), Silent())


def profile_tools(profile, *, folder):
    """The prefix of a built-in profile, in the shared cache. `folder` is an empty one."""
    return conda.ensure(solve(load_plan(folder, profile)), conda.current_platform(), Silent())

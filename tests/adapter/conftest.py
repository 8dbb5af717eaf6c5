"""An editor session on tests/projects/border, under each Python that the mixed debugger supports."""

import os
import shutil
import signal
import subprocess
from unittest import mock

import pytest

from tests.adapter.client import Editor
from tests.support import PROJECTS, Workspace, conda_tools, python_spec

PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t")
# The Pythons on which CI runs a test, by its name or else its file's. For any other it is 3.12. The rest is slow.
PYTHONS_IN_CI = {
    "test_into_native_code_and_out_again": PYTHONS,
    "test_a_callback_steps_back_into_python": PYTHONS,
    "test_where_needs_no_up": ("3.12", "3.14t"),
    "test_cpython.py": PYTHONS,
    "test_stepping.py": ("3.11", "3.12", "3.13", "3.14"),
    "test_stops.py": ("3.11", "3.12"),
}


def pytest_itemcollected(item):
    python = item.callspec.params.get("built") if hasattr(item, "callspec") else None
    if python and python not in PYTHONS_IN_CI.get(item.originalname, PYTHONS_IN_CI.get(item.path.name, ("3.12",))):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", params=PYTHONS)
def built(request, toolchain, tmp_path_factory):
    """A folder with border.so, compiled without devenv for one Python, and a PATH that starts with that Python."""
    folder = tmp_path_factory.mktemp("border")
    python = toolchain if request.param == "3.12" else conda_tools(python_spec(request.param), folder=folder)
    shutil.copy(PROJECTS / "border/border.cpp", folder)
    command = ["-g", "-shared", "-fPIC", f"-I{python}/include/python{request.param}", "border.cpp", "-o", "border.so"]
    subprocess.run([toolchain / "bin/g++", *command], cwd=folder, check=True)
    return folder, os.pathsep.join((str(python / "bin"), str(toolchain / "bin"), os.environ["PATH"]))


@pytest.fixture
def border(built):
    folder, path = built
    return Workspace(folder, {"DEVENV_DEBUG_RUNTIME": "system", "PATH": path})


@pytest.fixture
def python(request):
    """The name of the test's Python, as in `PYTHONS`."""
    return request.node.callspec.params["built"]


@pytest.fixture
def editor(border):
    """An editor whose adapter must exit with status 0, unless the test has killed it with `editor.process.kill()`."""
    with Editor(border) as opened, mock.patch.object(opened.process, "kill", wraps=opened.process.kill) as kill:
        opened.script = lambda text: border.write("main.py", text)
        yield opened
    expected = -signal.SIGKILL if kill.called else 0
    assert opened.process.returncode == expected, "the adapter's exit status"

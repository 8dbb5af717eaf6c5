"""A free-threaded Python in the lock, with the debuggers in a prefix of their own."""

import pytest

from devenv.toolchain import lockfile
from tests.support import Workspace

HAS_NO_GIL = "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED'))"


def python_builds(workspace):
    """The ends of the build strings of the toolchain's Python, and of the debuggers' own if they have one."""
    (section,) = lockfile.read(workspace.root / "devenv.toml.lock").profiles["native-debug"].values()
    return [package.build.rpartition("_")[2] for package in section.conda.all_packages if package.name == "python"]


@pytest.mark.slow
def test_up_proves_and_steps_with_printers(tmp_path):
    shapes = Workspace.of("shapes", tmp_path)
    shapes.write(".python-version", "3.14t\n")
    assert shapes.report("up")["ok"]
    assert shapes.python(HAS_NO_GIL) == "1"
    own, debuggers = python_builds(shapes)
    assert (own, debuggers.endswith("t")) == ("cp314t", False)
    check = shapes.check("src/geometry.cpp:11", "--print", "sides")
    assert check["values"]["sides"].startswith("std::vector of length 2")
    assert shapes.check("src/shapes/__init__.py:5", "--step-in", "area")["verdict"] == "hit"
    shapes.devenv("up", "--locked")

    shapes.write(".python-version", "3.14\n")
    assert "_cp314t` was removed" in shapes.devenv("up", "--locked", status=2).stderr
    shapes.write("devenv.toml", "toolchain.python = '3.14t'\n" + shapes.read("devenv.toml"))
    assert "_cp314t" not in shapes.devenv("lock").stderr
    assert python_builds(shapes) == [own, debuggers]


@pytest.mark.parametrize("version", ["3.12t", "3.14tt", "t"])
def test_a_version_without_such_a_build_is_refused(calc, version):
    calc.write("devenv.toml", f"toolchain.python = '{version}'")
    assert '"3.14t" from 3.13 on' in calc.devenv("lock", status=2).stderr


def test_such_a_version_in_the_projects_file_is_left_out(calc):
    calc.write(".python-version", "3.12t\n")
    assert "free-threaded builds begin with 3.13" in calc.devenv("lock").stderr

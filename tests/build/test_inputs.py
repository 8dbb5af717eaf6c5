"""A change to any input makes a build stale, and devenv removes only the outputs that its own build made."""

import shutil

import pytest

from tests.support import PROJECTS, Workspace

CALL = ("--", "python", "-c", "import ctypes, plain; ctypes.CDLL('./libother.so'); plain.scale(21)")
BUILD = """
set -e
sed 's/@FACTOR@/2/' factor.h.in > factor.h
cc -shared -fPIC -I"$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')" ../plain.c -o plain.so
cc -shared -fPIC other.c -o libother.so
cp other.c notes.txt
"""


@pytest.mark.slow
def test_sources_above_the_project_templates_and_other_libraries(tmp_path):
    project = Workspace(tmp_path / "project")
    shutil.copy(PROJECTS / "plain.c", tmp_path)
    project.write("devenv.toml", "build.command = 'sh build.sh'")
    project.write("build.sh", BUILD)
    project.write("factor.h.in", "#define FACTOR @FACTOR@\n")
    project.write("other.c", "int other(void) { return 1; }\n")
    project.devenv("up", "--no-verify")
    for name in ("../plain.c", "factor.h.in", "other.c", "build.sh"):
        assert project.check("../plain.c:6", *CALL)["verdict"] == "hit"
        project.write(name, project.read(name) + "\n")
        check = project.check("../plain.c:6", *CALL)
        assert (check["verdict"], name.removeprefix("..") in check["causes"][0]["detail"]) == ("stale", True)
        assert "up to date" not in project.devenv("build").stderr
    project.devenv("clean")
    assert [path.name for path in project.root.glob("*") if path.suffix in (".so", ".txt")] == ["notes.txt"]


def test_a_helper_of_setup_py_is_an_input_and_a_module_need_not_match_its_folder(empty):
    shutil.copy(PROJECTS / "plain.c", empty.root)
    empty.write("lib/__init__.py", "import os\n")
    empty.write("options.py", "MACROS = []\n")
    setup = (
        "setup(name='a', python_requires='>=3.9', packages=['pkg'], package_dir={'pkg': 'lib'}, ext_modules=[plain])"
    )
    plain = "plain = Extension('pkg.plain', ['plain.c'], define_macros=options.MACROS)"
    empty.write("setup.py", f"from setuptools import Extension, setup\nimport options\n{plain}\n{setup}\n")
    empty.write("plain.abi3.so", "the user's")
    assert empty.report("up")["ok"]
    empty.write("options.py", "MACROS = [('A', '1')]\n")
    assert "options.py changed" in empty.devenv("build").stderr
    empty.write("lib/__init__.py", "import absent\n")
    assert "No module named 'absent'" in empty.devenv("up", status=None).stderr
    assert empty.read("plain.abi3.so") == "the user's"

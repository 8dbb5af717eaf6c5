"""Each build system, on a project that strips and forces -O3, with no settings."""

import json

import pytest

from tests.support import Workspace, codes

ODD_FOLDER = "a projéct (1)"


def scale_check(workspace, module, *args):
    return workspace.check("plain.c:/return total/", *args, "--", "python", "-c", f"import {module} as m; m.scale(21)")


@pytest.mark.parametrize(
    ("project", "module", "editable"),
    [
        ("meson", "pkg.plain", ("pkg", "pkg/__init__.py")),
        ("cmake", "plain", None),
        ("make", "plain", None),
        ("backend", "plain", ("words", "words.py")),
    ],
)
def test_a_debug_build_that_follows_edits(tmp_path, project, module, editable):
    workspace = Workspace.of(project, tmp_path / ODD_FOLDER)
    before = workspace.files()
    native, python = workspace.report("up")["checks"]
    assert (native["verdict"], native["stop"]["function"], python["verdict"]) == ("hit", "PyInit_plain", "hit")
    assert before.items() <= workspace.files().items()
    (command,) = json.loads(workspace.read(".devenv-state/compile_commands.json"))
    assert command["file"] == str(workspace.root / "plain.c")

    workspace.edit("plain.c", "n * 2", "n * 3")
    assert scale_check(workspace, module)["verdict"] == "stale"
    assert workspace.python(f"import {module} as m; print(m.scale(21))") == "43"
    workspace.devenv("build")
    assert scale_check(workspace, module, "--expect", "doubled=63")["verdict"] == "hit"

    if editable:
        name, file = editable
        workspace.edit(file, "first", "the second")
        assert (
            workspace.devenv("run", "--", "python", "-Pc", f"import {name}; print({name}.WORD)").stdout
            == "the second\n"
        )
        # The project's own back end opens the module, and could have made anything from it.
        expected = f"since {file} changed" if project == "backend" else "up to date"
        assert expected in workspace.devenv("build").stderr


def test_scikit_build_core_recompiles_one_unit_and_runs_it(tmp_path):
    workspace = Workspace.of("shapes", tmp_path / ODD_FOLDER)
    workspace.edit("CMakeLists.txt", "install(", "install(FILES src/shapes/__init__.py DESTINATION shapes)\ninstall(")
    assert workspace.report("up")["ok"]
    workspace.edit("src/geometry.cpp", "box / 2", "box / 4")
    assert "compiled 1 of 2 units" in workspace.devenv("build").stderr
    workspace.edit("src/shapes/__init__.py", "{shape}: ", "{shape} = ")
    assert workspace.devenv("run", "--", "python", "demo.py").stdout == "triangle = 3\n"
    assert [check["verdict"] for check in workspace.report("verify", status=1)["checks"]] == ["wrong-value"] * 2
    (workspace.root / "devenv.toml").unlink()
    native, _ = workspace.report("up")["checks"]
    assert native["source"].strip().startswith("m.def(")


def test_cython_stops_in_the_pyx(tmp_path):
    workspace = Workspace.of("cy", tmp_path / ODD_FOLDER)
    native, _ = workspace.report("up")["checks"]
    assert (native["at"], native["verdict"]) == ("cy/fast.pyx:1", "hit")
    call = ("--", "python", "-c", "from cy.fast import scale; scale(1); scale(21)")
    check = workspace.check("cy/fast.pyx:/cdef long total/", "--condition", "n > 1", "--expect", "doubled=42", *call)
    assert (check["verdict"], check["locals"]["n"]) == ("hit", "21")
    # The arguments of this line are made at import, which must not pass for reaching it.
    assert workspace.check("cy/fast.pyx:/raise/", *call)["verdict"] == "missed"

    workspace.edit("cy/fast.pyx", "n * 2", "n * 3")
    workspace.devenv("build")
    assert workspace.check("cy/fast.pyx:/return total/", "--expect", "total=4", *call)["verdict"] == "hit"

    workspace.write("shipped", "")
    workspace.edit("cy/fast.pyx", "n * 3", "n * 4")
    assert "does not run Cython" in workspace.devenv("build").stderr
    assert codes(workspace.check("cy/fast.pyx:/return total/", *call))[0] == "stale-binary"


def test_a_cmake_program_is_checked_in_main(empty):
    empty.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.1)\nproject(a C)\nadd_executable(app app.c)")
    empty.write("app.c", "int main(int count, char **words) {\n    return count - 1;\n}\n")
    native, _ = empty.report("up")["checks"]
    assert (native["at"], native["verdict"]) == ("app.c:2", "hit")
    assert empty.check("main", "--expect", "count=2", "--", ".devenv-state/build/app", "x")["verdict"] == "hit"


def test_a_monorepo_builds_its_own_requirement_and_does_not_fetch_it(empty):
    Workspace.of("calc", empty.root / "core")
    empty.write("app/setup.py", "import setuptools\nsetuptools.setup(name='app', install_requires=['calc>=9', 'six'])")
    empty.write("app/app.py", "import calc, six\n")
    empty.write("devenv.toml", "build.editable = ['core', 'app']")
    empty.devenv("up", "--no-verify")
    assert empty.python("import sys; del sys.path[0]; import app; print(app.calc.answer(1))") == "3"
    assert 'name = "calc"' not in empty.read("devenv.toml.lock")

"""Each kind of change to a build's inputs makes `verify` report `stale`, and makes `up` rebuild."""

import json
import shutil

import pytest

from tests.adapter.client import Editor
from tests.freshness.project import Project
from tests.support import PROJECTS, Workspace, codes

WARNING = "the build is out of date"
SETUP = "from setuptools import Extension, setup\n{}\nsetup(name='a', py_modules=[], ext_modules=[plain])\n"
CALL = ("--", "python", "-c", "import plain; plain.scale(21)")


@pytest.fixture(scope="module")
def project(tmp_path_factory, toolchain):
    project = Project("setuptools", tmp_path_factory.mktemp("tree") / "site-packages/sums", toolchain)
    # A proof is not recorded if a folder that it read has changed meanwhile, as Python's first import would make it.
    (project.workspace.root / "../modules/__pycache__").mkdir(exist_ok=True)
    project.workspace.env["PYTHONPROFILEIMPORTTIME"] = "1"
    return project


def is_fast(done):
    return "typer" not in done.stderr


@pytest.mark.parametrize(
    "change", ["source", "system_header", "header_beside", "link", "static_library", "variable", "new_source"]
)
def test_a_change_is_seen_by_every_command(project, change):
    before, workspace = project.proven(), project.workspace
    assert is_fast(workspace.devenv("up"))
    getattr(project, change)(150)
    assert project.verdict() == "stale"
    assert not workspace.report("status")["stages"]["build"]["current"]
    assert workspace.devenv("run", "--", "true").stderr.count(WARNING) == 1
    assert project.proven() == before + (150 if change == "new_source" else 50)
    assert WARNING not in workspace.devenv("run", "--", "true").stderr


@pytest.mark.slow
def test_a_new_header_that_hides_another_gets_past_the_compiler_cache(project):
    before = project.proven()
    project.hiding_header(153)
    assert project.verdict() == "stale"
    assert project.proven() == before + 53
    project.hiding_header(153)
    project.workspace.devenv("build", "--clean")
    assert project.proven() == before
    project.hiding_header(156)
    project.workspace.devenv("build", "--clean")
    assert project.proven() == before + 56


def test_up_runs_again_after_an_edit_to_a_module_outside_the_tree(project):
    before = project.proven()
    assert is_fast(project.workspace.devenv("up"))
    project.module_outside(170)
    assert project.proven() == before + 70


def test_what_alters_nothing_makes_nothing_stale(project):
    workspace = project.workspace
    project.proven()
    (project.root / "inc/own.h").touch()
    workspace.write("notes.txt", "")
    workspace.write("scratch.py", "")
    workspace.write("inc/unused.h", "")
    workspace.write("pyproject.toml", workspace.read("pyproject.toml") + "[tool.ruff]\nline-length = 100\n")
    assert project.verdict() == "hit"
    assert WARNING not in workspace.devenv("run", "--", "true").stderr
    workspace.write("pyproject.toml", workspace.read("pyproject.toml") + "[tool.setuptools]\nzip-safe = false\n")
    assert project.verdict() == "stale"


@pytest.mark.parametrize("debugger", ["debugpy", "mixed"])
def test_a_python_check_is_stale_once_the_program_has_loaded_a_stale_library(project, debugger):
    project.source(100)
    project.proven()
    assert project.workspace.check("main.py:5", "--debugger", debugger)["verdict"] == "hit"
    project.source(101)
    assert codes(project.workspace.check("main.py:5", "--debugger", debugger)) == ["stale-binary"]
    assert project.workspace.check("main.py:2", "--debugger", debugger)["verdict"] == "hit"


def test_step_in_works_in_a_workspace_under_site_packages(project):
    project.proven()
    assert project.workspace.check("main.py:4", "--step-in", "src/sums.c:9")["verdict"] == "hit"


def test_debug_and_dap_warn_once(project):
    workspace = project.workspace

    def warnings():
        with Editor(workspace) as editor:
            editor.run()
            editor.event("terminated")
        return workspace.devenv("debug", input="quit\n").stderr.count(WARNING), editor.adapter.console.text.count(
            WARNING
        )

    project.proven()
    assert warnings() == (0, 0)
    project.source(102)
    assert warnings() == (1, 1)


def test_run_warns_from_the_fast_path(calc):
    def run(program="true", **options):
        done = calc.devenv("run", "--", program, **options)
        return is_fast(done), done.stderr.count(WARNING)

    calc.env["PYTHONPROFILEIMPORTTIME"] = "1"
    calc.devenv("up", "--no-verify")
    assert [run(), run()] == [(False, 0), (True, 0)]
    calc.write("src/output.txt", "")
    assert run() == (True, 0)
    calc.write("src/Python.h", "")
    assert [run(), run(), run("absent", status=127)] == [(False, 1), (True, 1), (False, 1)]
    (calc.root / "src/Python.h").unlink()
    assert run() == (False, 0)
    calc.edit("src/scale.h", "FACTOR 2", "FACTOR 3")
    assert run() == (False, 1)


@pytest.mark.slow
def test_a_requirement_that_is_a_folder(calc, tmp_path):
    folder = Workspace(tmp_path / "my helper")
    folder.write("setup.py", "from setuptools import setup\nsetup(name='helper', version='1', py_modules=['helper'])")
    folder.write("helper.py", "NUMBER = 21\n")
    calc.write("main.py", "import calc, helper\nanswer = calc.answer(helper.NUMBER)\nprint(answer)\n")
    check = "checks = [{at = 'main.py:3', print = ['answer']}]\ntargets.demo.command = 'python main.py'"
    calc.write("devenv.toml", f"toolchain.pip = ['helper @ {folder.root.as_uri()}']\n{check}")
    assert calc.report("up")["checks"][0]["values"] == {"answer": "43"}
    assert "up to date" in calc.devenv("build").stderr
    folder.write("helper.py", "NUMBER = 30\n")
    assert codes(calc.check("main.py:1")) == ["stale-binary"]
    assert calc.report("up")["checks"][0]["values"] == {"answer": "61"}


def test_a_compile_that_bypasses_the_wrapper_is_never_up_to_date(empty, toolchain):
    shutil.copy(PROJECTS / "plain.c", empty.root)
    compiler = f"import os\nos.environ['CC'] = '{toolchain}/bin/gcc'"
    empty.write(
        "setup.py",
        SETUP.format(f"{compiler}\nplain = Extension('plain', ['plain.c'], extra_compile_args=['-O0', '-g'])"),
    )
    assert empty.report("up")["ok"]
    assert "could not be recorded" in empty.report("status")["stages"]["build"]["detail"]
    assert "up to date" not in empty.devenv("build").stderr


def test_a_file_that_setup_py_reads_and_an_extension_that_it_drops(empty):
    shutil.copy(PROJECTS / "plain.c", empty.root)
    empty.write("name.txt", "plain")
    empty.write("README", "about")
    extension = "open('README').read()\nplain = Extension(open('name.txt').read(), ['plain.c'])"
    empty.write("setup.py", SETUP.format(extension))
    empty.devenv("build")
    empty.write("README", "more")
    assert empty.check("plain.c:6", *CALL)["verdict"] == "hit"
    empty.write("name.txt", "other")
    assert "name.txt changed" in empty.check("plain.c:6", *CALL)["causes"][0]["detail"]
    empty.devenv("build")
    assert [path.name.partition(".")[0] for path in empty.root.glob("*.so")] == ["other"]


def test_a_file_that_cmake_reads_and_a_target_that_it_drops(tmp_path):
    workspace = Workspace.of("cmake", tmp_path / "project")
    workspace.write("../number.txt", "#define NUMBER 1\n")
    workspace.write("tool.c", "int main(void) { return 0; }\n")
    more = "configure_file(../number.txt number.h)\nadd_executable(tool tool.c)\n"
    workspace.write("CMakeLists.txt", workspace.read("CMakeLists.txt") + more)
    workspace.devenv("up", "--no-verify")
    assert workspace.check("plain.c:6", *CALL)["verdict"] == "hit"
    workspace.write("../number.txt", "#define NUMBER 2\n")
    assert "number.txt changed" in workspace.check("plain.c:6", *CALL)["causes"][0]["detail"]
    workspace.edit("CMakeLists.txt", "add_executable(tool tool.c)", "")
    workspace.devenv("build")
    assert "2" in workspace.read(".devenv-state/build/number.h")
    assert not (workspace.root / ".devenv-state/build/tool").exists()
    assert json.loads(workspace.devenv("status", "--json").stdout)["stages"]["build"]["current"]


@pytest.mark.parametrize(
    ("folder", "flags"),
    [
        ("src", []),
        *(pytest.param("include", flags, marks=pytest.mark.slow) for flags in (["-Iinclude"], ["-isystem", "include"])),
    ],
)
def test_in_a_build_that_is_not_ours_a_header_of_macros_counts(bare, folder, flags):
    bare.write(f"{folder}/outer.h", '#include "inner.h"\n')
    bare.write(f"{folder}/inner.h", "#define UNUSED 1\n")
    bare.write("src/plain.c", bare.read("src/plain.c") + '#include "outer.h"\n')
    bare.compile("-g", *flags)
    bare.write(f"{folder}/other.h", "")
    locations = ("src/plain.c:6", "main.py:3")
    assert [bare.check(location, "--", "python", "main.py")["verdict"] for location in locations] == ["hit", "hit"]
    bare.write(f"{folder}/inner.h", "#define UNUSED 2\n")
    for location in locations:
        check = bare.check(location, "--", "python", "main.py")
        assert (check["verdict"], "inner.h" in check["causes"][0]["detail"]) == ("stale", True)

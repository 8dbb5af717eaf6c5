"""Where a project keeps its package, how it turns native code on, and the checks that devenv finds in it."""

import os

import pytest

from tests.support import PROJECTS, Workspace, codes

PLAIN = (PROJECTS / "plain.c").read_text()
MODULE = """def scale(value):
    doubled = value * 2
    return doubled + 1
try:
    from os import sep
except ImportError:
    sep = "/"
READY = True
"""


def setup(workspace, requires, code):
    workspace.write("pyproject.toml", f"[build-system]\nrequires = {['setuptools', *requires]}\n")
    workspace.write("setup.py", f"import os\nfrom setuptools import Extension, setup\n{code}\n")


def test_a_package_in_a_subfolder_that_loads_the_roots_library_with_ctypes(empty):
    cmake = "cmake_minimum_required(VERSION 3.20)\nproject(core C)\nadd_library(core SHARED core.c)\n"
    empty.write("CMakeLists.txt", cmake)
    # Its body must not run, since devenv's check cannot know the arguments.
    empty.write("core.c", '#include <stdio.h>\nvoid work(void) {\n  fclose(fopen("it-ran", "w"));\n}\n')
    empty.write("python-package/pyproject.toml", "[project]\nname = 'wrapper'\nversion = '1'\n")
    empty.write("python-package/wrapper/__init__.py", "import ctypes\n")
    checks = empty.report("up")["checks"]
    assert [(check["at"], check["verdict"]) for check in checks] == [
        ("core.c:3", "hit"),
        ("python-package/wrapper/__init__.py:1", "hit"),
    ]
    assert not (empty.root / "it-ran").exists()
    empty.edit("core.c", "it-ran", "it-has-run")
    assert empty.report("verify", status=1)["checks"][0]["verdict"] == "stale"


def test_python_that_cython_compiles_when_a_variable_asks(empty):
    code = "compiled = os.getenv('PKG_USE_CYTHON') == 'yes'\nfrom Cython.Build import cythonize\n"
    setup(empty, ["cython"], code + "setup(name='pkg', ext_modules=cythonize('pkg/fast.py') if compiled else [])")
    empty.write("pkg/__init__.py", "from pkg import fast\n")
    empty.write("pkg/fast.py", MODULE)
    assert "set PKG_USE_CYTHON=yes" in empty.devenv("up").stderr
    call = ("--", "python", "-c", "import pkg; pkg.fast.scale(21)")
    for flags, debugger in (((), "gdb"), (("--debugger", "mixed"), "mixed")):
        check = empty.check("pkg/fast.py:3", *flags, *call)
        assert (check["verdict"], check["debugger"]) == ("hit", debugger)
    assert codes(empty.check("pkg/fast.py:3", "--", "python", "-c", "import pkg")) == ["not-reached"]
    empty.edit("pkg/fast.py", "* 2", "* 3")
    assert empty.check("pkg/fast.py:3", *call)["verdict"] == "stale"


@pytest.mark.slow
def test_python_that_mypyc_compiles(empty):
    setup(
        empty,
        ["mypy"],
        "from mypyc.build import mypycify\nsetup(name='pkg', packages=['pkg'], ext_modules=mypycify(['pkg/fast.py']))",
    )
    empty.write("pkg/__init__.py", "import pkg.fast\n")
    empty.write("pkg/fast.py", MODULE)
    assert empty.report("up")["ok"]
    assert codes(empty.check("pkg/fast.py:3", "--", "python", "-c", "import pkg; pkg.fast.scale(1)")) == [
        "compiled-module"
    ]
    empty.edit("pkg/fast.py", "* 2", "* 3")
    assert empty.report("verify", status=1)["checks"][0]["verdict"] == "stale"
    empty.devenv("build")
    assert empty.python("import pkg; print(pkg.fast.scale(1))") == "4"


def test_a_new_folder_an_optional_module_and_one_line_for_each_further_hit(empty):
    names = ("pkg.new.plain", "pkg.plain", "pkg.testing.plain")
    for index in range(len(names)):
        empty.write(f"plain{index}.c", PLAIN)
    extensions = ", ".join(f"Extension('{name}', ['plain{index}.c'])" for index, name in enumerate(names))
    setup(empty, [], f"setup(name='pkg', packages=['pkg', 'pkg.testing'], ext_modules=[{extensions}])")
    empty.write("pkg/__init__.py", "import os\n")
    empty.write("pkg/testing/__init__.py", "import a_test_framework\n")
    done = empty.devenv("up")
    assert "cannot be imported without a_test_framework" in done.stderr
    assert (done.stdout.count("hit  "), done.stdout.count("#0")) == (3, 1)

    # A module of the project's own that is missing is an error.
    empty.write("pkg/testing/__init__.py", "import pkg.absent\n")
    empty.devenv("up", status=1)


def test_native_sources_with_nothing_proven_are_no_success(empty):
    setup(empty, [], "setup(name='pkg', py_modules=[])")
    empty.devenv("up")
    empty.write("speedups.c", PLAIN)
    assert "though the project has speedups.c" in empty.devenv("up", status=4).stderr


def test_a_pure_python_requirement_rebuilds_nothing_and_one_with_headers_does(calc):
    calc.devenv("build")
    calc.write("devenv.toml", "toolchain.pip = ['six']")
    assert "up to date" in calc.devenv("build").stderr
    assert calc.python("import six; print(six.PY3)") == "True"
    calc.write("devenv.toml", "toolchain.pip = ['six', 'pybind11']")
    assert "the Python packages have changed" in calc.devenv("build").stderr


def test_setuptools_compiles_two_sources_at_once(tmp_path):
    """Each compile waits for the other to begin."""
    workspace = Workspace(tmp_path)
    workspace.write("plain.c", PLAIN)
    workspace.write("other.c", "int other(void) { return 1; }\n")
    setup(workspace, [], "setup(name='pair', py_modules=[], ext_modules=[Extension('plain', ['plain.c', 'other.c'])])")
    script = (
        '#!/bin/sh\ncase "$*" in *" -c "*) touch began.$$; for try in $(seq 100); do\n'
        '  [ $(ls began.* | wc -l) -gt 1 ] && exec gcc "$@"; sleep 0.05; done; exit 1;; esac\nexec gcc "$@"\n'
    )
    workspace.write("waiting-cc", script).chmod(0o755)
    for jobs, status in ((1, 3), (2, 0)):
        for marker in tmp_path.glob("began.*"):
            os.unlink(marker)
        settings = f"[build]\njobs = {jobs}\nenv = {{ CC = '${{workspaceFolder}}/waiting-cc', CCACHE_DISABLE = '1' }}"
        workspace.write("devenv.toml", settings)
        workspace.devenv("build", "--clean", status=status)


def test_a_compiler_that_the_project_patches_runs_one_compile_at_a_time(empty):
    code = """
from setuptools.command.build_ext import build_ext
class Patching(build_ext):
    def build_extensions(self):
        original = self.compiler._compile
        def alone(*arguments):
            os.mkdir("busy")
            original(*arguments)
            os.rmdir("busy")
        self.compiler._compile = alone
        super().build_extensions()
extensions = [Extension("a.plain", ["a.c", "more.c"]), Extension("b.plain", ["b.c"])]
setup(name="pair", py_modules=[], ext_modules=extensions, cmdclass={"build_ext": Patching})"""
    setup(empty, [], code)
    for name, text in {"a.c": PLAIN, "b.c": PLAIN, "more.c": "int more;\n", "devenv.toml": "build.jobs = 2"}.items():
        empty.write(name, text)
    assert "compiled 3 of 3" in empty.devenv("build").stderr

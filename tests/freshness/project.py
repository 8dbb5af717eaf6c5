"""A project whose one value, `total`, sums a term from each kind of input. Its methods change one term each."""

import os
import re
import shutil
import subprocess
import tomllib

from tests.support import Workspace

SOURCE = """#include <Python.h>
#include "own.h"
#include <system.h>
#include "linked.h"
#include "beside.h"
long from_library(void);
long from_parts;
static PyObject *total(PyObject *self, PyObject *argument) {
    long total = PyLong_AsLong(argument) + 100 /* source */;
    total += OWN + SYSTEM + LINKED + BESIDE + OPTION + VARIABLE + SETTING + from_library() + from_parts;
    return PyLong_FromLong(total);
}
static PyMethodDef methods[] = {{"total", total, METH_O, 0}, {0}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "sums", 0, -1, methods};
PyMODINIT_FUNC PyInit_sums(void) {
    return PyModule_Create(&definition);
}
"""
PART = "extern long from_parts;\n__attribute__((constructor)) static void add(void) {{ from_parts += {}; }}\n"
MAIN = """import pathlib, sys
sys.path.append(str(pathlib.Path.cwd().parent / "modules"))
import outside, sums
total = sums.total(outside.TERM)
print(total)
"""
SETUP = """import glob, os
from setuptools import Extension, setup
macros = [("OPTION", "100"), ("VARIABLE", os.environ["TERM_VARIABLE"])]
extension = Extension(
    "sums", ["src/sums.c", *sorted(glob.glob("src/parts/*.c"))], include_dirs=["first", "inc", "link", "../BESIDE"],
    define_macros=macros, extra_compile_args=["-isystem", "sys"], extra_objects=["libterm.a"],
)
setup(py_modules=[], packages=[], ext_modules=[extension])
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(sums C)
find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
set(OPTION "100" CACHE STRING "")
file(GLOB parts src/parts/*.c)
Python_add_library(sums MODULE src/sums.c ${parts} WITH_SOABI)
target_include_directories(sums PRIVATE first inc link "../BESIDE")
target_include_directories(sums SYSTEM PRIVATE sys)
target_compile_definitions(sums PRIVATE OPTION=${OPTION} VARIABLE=${VARIABLE})
target_link_directories(sums PRIVATE .)
target_link_libraries(sums PRIVATE -lterm)
install(TARGETS sums DESTINATION .)
"""
MESON = """project('sums', 'c')
here = meson.current_source_dir()
parts = run_command('sh', '-c', 'ls src/parts/*.c', check: true).stdout().split()
import('python').find_installation(pure: false).extension_module(
  'sums', 'src/sums.c', parts, install: true, link_args: [here / 'libterm.a'],
  c_args: ['-I' + here / 'first', '-I' + here / 'inc', '-I' + here / 'link', '-I' + here / '../BESIDE',
           '-isystem' + here / 'sys', '-DOPTION=' + get_option('term'), '-DVARIABLE=' + get_option('variable')],
)
"""
MESON_OPTIONS = "option('term', type: 'string', value: '100')\noption('variable', type: 'string')\n"
BY_CMAKE = "cmake_args = ['-DVARIABLE=${env:SUMS_VARIABLE}']"
# For each system: its back end, its build files (the last has the option's default), and the setting that passes it
# an environment variable.
SYSTEMS = {
    "setuptools": (
        ("setuptools", "setuptools.build_meta"),
        {"setup.py": SETUP},
        "env.TERM_VARIABLE = '${env:SUMS_VARIABLE}'",
    ),
    "scikit-build-core": (("scikit-build-core", "scikit_build_core.build"), {"CMakeLists.txt": CMAKE}, BY_CMAKE),
    "cmake": (None, {"CMakeLists.txt": CMAKE}, BY_CMAKE),
    "meson": (
        ("meson-python", "mesonpy"),
        {"meson.build": MESON, "meson_options.txt": MESON_OPTIONS},
        "meson_args = ['-Dvariable=${env:SUMS_VARIABLE}']",
    ),
}
PYPROJECT = "[build-system]\nrequires = ['{}']\nbuild-backend = '{}'\n[project]\nname = 'sums'\nversion = '1'\n"
SETTINGS = """targets.demo.command = 'python main.py'
checks = [{{at = 'src/sums.c:/return PyLong/', print = ['total']}}]
container.devcontainer = false
[build]
cflags = ['-DSETTING=100']
{}
"""
LONG_AGO = (10**9, 10**9)


class Project:
    """The project, for one build system. Each change takes a term of three digits, so that no file changes size."""

    def __init__(self, system, root, toolchain):
        self.system, self.root, self.tools = system, root, toolchain / "bin"
        self.workspace = workspace = Workspace(root, {"SUMS_VARIABLE": "100"})
        self.beside = f"../{root.name}-common"
        self.backdates = False
        backend, files, variable = SYSTEMS[system]
        self.option_file = list(files)[-1]
        for name, text in files.items():
            workspace.write(name, text.replace("../BESIDE", self.beside))
        if backend:
            workspace.write("pyproject.toml", PYPROJECT.format(*backend))
        workspace.write("devenv.toml", SETTINGS.format(variable))
        workspace.write("src/sums.c", SOURCE)
        workspace.write("src/parts/a.c", PART.format(100))
        workspace.write("main.py", MAIN)
        workspace.write("../modules/outside.py", "TERM = 100\n")
        workspace.write("first/.keep", "")
        # These make a folder look like one that a tool made.
        workspace.write("src/CACHEDIR.TAG", "")
        workspace.write("inc/CMakeCache.txt", "")
        for change in (self.header, self.system_header, self.header_beside, self.link, self.static_library):
            change(100)

    def _write(self, name, text):
        path = self.workspace.write(name, text)
        if self.backdates:
            os.utime(path, LONG_AGO)

    def _replace(self, name, pattern, term):
        text, count = re.subn(pattern, str(term), self.workspace.read(name))
        assert count == 1
        self._write(name, text)

    def source(self, term):
        self._replace("src/sums.c", r"\d+(?= /\* source)", term)

    def header(self, term):
        self._write("inc/own.h", f"#define OWN {term}\n")

    def system_header(self, term):
        self._write("sys/system.h", f"#define SYSTEM {term}\n")

    def header_beside(self, term):
        self._write(f"{self.beside}/beside.h", f"#define BESIDE {term}\n")

    def hiding_header(self, term):
        """Add a header that an include finds before the one that it found so far, or remove that header again."""
        name, macro = [("src/own.h", "OWN"), ("first/system.h", "SYSTEM"), ("inc/linked.h", "LINKED")][term % 3]
        if (self.root / name).exists():
            (self.root / name).unlink()
        else:
            self._write(name, f"#define {macro} {term}\n")

    def renamed_header(self, term):
        self._write("inc/new.txt", f"#define OWN {term}\n")
        (self.root / "inc/new.txt").replace(self.root / "inc/own.h")

    def link(self, term):
        self._write(f"versions/{term}/linked.h", f"#define LINKED {term}\n")
        (self.root / "link").unlink(missing_ok=True)
        (self.root / "link").symlink_to(f"versions/{term}")

    def static_library(self, term):
        source, library = f"long from_library(void) {{ return {term}; }}", self.root / "libterm.a"
        member = self.root.with_name("term.o")
        subprocess.run([self.tools / "gcc", "-fPIC", "-xc", "-c", "-", "-o", member], input=source.encode(), check=True)
        library.unlink(missing_ok=True)
        subprocess.run([self.tools / "ar", "rcs", library, member], check=True)
        if self.backdates:
            os.utime(library, LONG_AGO)

    def new_source(self, term):
        self._write(f"src/parts/p{term}.c", PART.format(term))

    def removed_source(self, term):
        first, *others = sorted(self.root.glob("src/parts/*.c"))
        if others:
            first.unlink()

    def renamed_source(self, term):
        min(self.root.glob("src/parts/*.c")).rename(self.root / f"src/parts/r{term}.c")

    def option(self, term):
        self._replace(self.option_file, r"""(?<=["'])\d{3}(?=["'])""", term)

    def setting(self, term):
        self._replace("devenv.toml", r"(?<=-DSETTING=)\d+", term)

    def variable(self, term):
        self.workspace.env["SUMS_VARIABLE"] = str(term)

    def module_outside(self, term):
        self.workspace.write("../modules/outside.py", f"TERM = {term}\n")
        shutil.rmtree(self.root.parent / "modules/__pycache__", ignore_errors=True)

    def git(self, *args):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
        done = subprocess.run(["git", *identity, *args], cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.split()

    def branch(self, term):
        """Commit everything to a new branch, then switch to one of the branches."""
        if not (self.root / ".git").exists():
            self.git("init", "-q")
            self.workspace.write(".git/info/exclude", "*.so\n*.egg-info\n__pycache__\n.vscode\n*.lock\n")
        self.git("checkout", "-q", "-B", f"b{term}")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "all")
        names = self.git("branch", "--format=%(refname:short)")
        self.git("checkout", "-q", names[term % len(names)])

    def proven(self):
        """The value that `up` proves."""
        (check,) = self.workspace.report("up")["checks"]
        return int(check["values"]["total"])

    def verdict(self):
        return self.workspace.report("verify", status=None)["checks"][0]["verdict"]

    def from_a_clean_build(self, scratch):
        """The value in a fresh copy, which the project's own build system builds with no devenv and no ccache."""
        shutil.rmtree(scratch, ignore_errors=True)
        skipped = shutil.ignore_patterns(".devenv-state", ".git", "*.so", "*.egg-info", "__pycache__")
        shutil.copytree(self.root.parent, scratch, symlinks=True, ignore=skipped)
        venv = (self.root / ".devenv-state/bin").resolve()
        term = self.workspace.env["SUMS_VARIABLE"]
        by_cmake = f'cmake -GNinja -Bout -DVARIABLE={term} "-DPython_EXECUTABLE=$0/python" && ninja -Cout'
        build = {
            "setuptools": f"TERM_VARIABLE={term} python setup.py build_ext --build-lib out",
            "meson": f"meson setup out -Dvariable={term} && ninja -Cout",
        }.get(self.system, by_cmake)
        (flag,) = tomllib.loads(self.workspace.read("devenv.toml"))["build"]["cflags"]
        env = {"PATH": f"{venv}:{self.tools}:/usr/bin:/bin", "CC": "gcc", "CFLAGS": flag, "HOME": str(scratch)}
        # With -S, the workspace's own editable install is out of sight.
        script = f"({build}) >&2 && PYTHONPATH=out python -S main.py"
        done = subprocess.run(["sh", "-c", script, venv], cwd=scratch / self.root.name, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return int(done.stdout)

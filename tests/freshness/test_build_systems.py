"""Inputs and outputs that Make, CMake, Cython or setuptools would themselves overlook."""

import os
import subprocess

import pytest

from tests.support import Workspace

SOURCE = """#include <Python.h>
static PyObject *get(PyObject *self, PyObject *unused) {
    long number = NUMBER;
    return PyLong_FromLong(number);
}
static PyMethodDef methods[] = {{"get", get, METH_NOARGS, 0}, {0}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "one", 0, -1, methods};
PyMODINIT_FUNC PyInit_one(void) { return PyModule_Create(&definition); }
"""
CHECK = """targets.demo.command = "python -c 'import one; one.get()'"
checks = [{at = 'one.c:/return PyLong/', print = ['number']}]
container.devcontainer = false
"""
INCLUDE = "-I$$(python -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')"
CMAKE = """cmake_minimum_required(VERSION 3.20)
project(one C)
find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
Python_add_library(one MODULE one.c WITH_SOABI)
"""
SETUP = "from setuptools import *\n{}\nsetup(name='one', py_modules=[], ext_modules=[{}], {})\n"


@pytest.fixture
def one(tmp_path):
    workspace = Workspace(tmp_path / "one")
    workspace.write("one.c", SOURCE)
    workspace.write("devenv.toml", CHECK)
    return workspace


def proven(workspace, *options):
    number = workspace.report("up", *options)["checks"][0]["values"]["number"]
    assert workspace.report("status")["stages"]["build"]["current"]
    return int(number)


def after_edit(workspace, name, old, new):
    workspace.edit(name, old, new)
    assert workspace.report("verify", status=1)["checks"][0]["verdict"] == "stale"
    return proven(workspace)


@pytest.mark.slow
def test_make_with_a_precompiled_header_and_a_library(one, toolchain):
    def library(number):
        source = f"long more(void) {{ return {number}; }}".encode()
        subprocess.run(
            [toolchain / "bin/gcc", "-fPIC", "-xc", "-c", "-", "-o", "more.o"],
            input=source,
            cwd=one.root.parent,
            check=True,
        )
        subprocess.run([toolchain / "bin/ar", "rcs", "libmore.a", "more.o"], cwd=one.root.parent, check=True)

    library(100)
    one.write("devenv.toml", CHECK + "build.command = 'make'")
    one.write("all.h", '#include "inner.h"\nlong more(void);\n#define NUMBER (INNER + FLAG + more())\n')
    one.write("inner.h", "#define INNER 1\n")
    one.write("unused.h", "")
    one.write("one.c", '#include "all.h"\n' + SOURCE)
    one.write(
        "Makefile",
        "FLAGS = -fPIC -DFLAG=10\none.so: one.o\n\tcc -shared one.o -L.. -lmore -o one.so\n"
        f"one.o: one.c all.h.gch\n\tcc $(FLAGS) {INCLUDE} -c one.c\nall.h.gch: all.h\n\tcc $(FLAGS) all.h\n",
    )
    assert proven(one) == 111
    (one.root / "unused.h").touch()
    assert one.report("verify")["ok"]
    assert after_edit(one, "inner.h", "1", "2") == 112
    assert after_edit(one, "Makefile", "=10", "=20") == 122
    library(200)
    assert proven(one) == 222


def test_a_build_that_removes_its_own_intermediates(one):
    one.write("devenv.toml", CHECK + "build.command = 'sh build.sh'")
    one.write("more.c", "long more(void) { return 1; }\n")
    one.write("one.c", "long more(void);\n#define NUMBER more()\n" + SOURCE)
    link = f"cc -shared -fPIC {INCLUDE.replace('$$', '$')} one.c libmore.a -o one.so"
    one.write("build.sh", f"cc -fPIC -c more.c && ar rcs libmore.a more.o && {link} && rm more.o libmore.a\n")
    assert proven(one) == 1
    assert after_edit(one, "more.c", "1", "2") == 2


def test_cmake_with_a_generator_a_data_file_and_a_linked_state_folder(one, tmp_path):
    (tmp_path / "scratch").mkdir()
    (one.root / ".devenv-state").symlink_to(tmp_path / "scratch")
    one.write("generate.c", '#include <stdio.h>\nint main(void) { puts("#define NUMBER (1 + DATA)"); }\n')
    one.write("data.txt", "10\n")
    one.write("one.c", '#include "number.h"\n' + SOURCE)
    one.write(
        "CMakeLists.txt",
        CMAKE + "add_executable(generate generate.c)\nfile(STRINGS data.txt DATA)\n"
        "add_custom_command(OUTPUT number.h COMMAND generate > number.h DEPENDS generate)\n"
        "target_sources(one PRIVATE number.h)\ntarget_compile_definitions(one PRIVATE DATA=${DATA})\n"
        "target_include_directories(one PRIVATE ${CMAKE_BINARY_DIR})\n",
    )
    assert proven(one) == 11
    assert after_edit(one, "generate.c", "1 +", "2 +") == 12
    assert after_edit(one, "data.txt", "10", "20") == 22


def test_setup_py_with_a_file_that_it_executes_a_script_and_two_profiles(one):
    extension = "Extension('one', ['one.c'], define_macros=[('NUMBER', f'({VALUE} + EXTRA)')])"
    one.write("setup.py", SETUP.format("exec(open('values.py').read())", extension, "scripts=['bin/tool']"))
    one.write("values.py", "VALUE = 1\n")
    one.write("bin/tool", "#!python\nprint('old')\n")
    for extra in (10, 20):
        one.write(f"p{extra}.yaml", f"extends: native-debug\nbuild: {{cflags: [-DEXTRA={extra}]}}\n")
    assert proven(one, "--profile", "p10.yaml") == 11
    assert after_edit(one, "values.py", "1", "2") == 12
    assert after_edit(one, "bin/tool", "old", "new") == 12
    assert one.devenv("run", "--", "tool").stdout == "new\n"
    assert proven(one, "--profile", "p20.yaml") == 22
    assert one.report("verify", "--profile", "p10.yaml", status=1)["checks"][0]["verdict"] == "stale"


@pytest.mark.slow
def test_cython_runs_again_for_other_directives_and_for_an_older_file(empty):
    modules = "*cythonize('half.pyx', compiler_directives={'cdivision': False})"
    empty.write("setup.py", SETUP.format("from Cython.Build import cythonize", modules, ""))
    empty.write("pyproject.toml", "[build-system]\nrequires = ['setuptools', 'cython']\n")
    empty.write("half.pyx", "def of(long n):\n    return n // 2\n")

    def built():
        empty.devenv("build")
        return empty.python("import half; print(half.of(-7))")

    assert built() == "-4"
    empty.edit("setup.py", "False", "True")
    assert built() == "-3"
    empty.edit("half.pyx", "// 2", "// 7")
    os.utime(empty.root / "half.pyx", (10**9, 10**9))
    assert built() == "-1"

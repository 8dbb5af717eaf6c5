"""Advice on how a binary was built, in the terms of its language and its build tool."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from tests.advice.conftest import DEBUG, quoted
from tests.support import Workspace, profile_tools

PYX = "def scale(long n):\n    cdef long doubled = n * 2\n    cdef long total = doubled + 1\n    return total\n"
RUST = '#[no_mangle]\npub extern "C" fn scale(n: i64) -> i64 {\n    let doubled = n * 2;\n    doubled + 1\n}\n'
MANIFEST = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ncrate-type = ['cdylib']\n"
SETUP = "from setuptools import *\nsetup(ext_modules=[Extension('plain', ['src/plain.c'], extra_compile_args={})])\n"
CMAKE = """cmake_minimum_required(VERSION 3.18)
project(plain C)
find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
python_add_library(plain MODULE src/plain.c)
install(TARGETS plain DESTINATION .)
"""
MESON = """project('plain', 'c')
import('python').find_installation().extension_module('plain', 'src/plain.c', install: true)
"""
RUST_PYPROJECT = """[tool.setuptools]
py-modules = []
[[tool.setuptools-rust.ext-modules]]
target = 'calc'
binding = 'NoBinding'
debug = false
"""


def pyproject(requirement, backend):
    system = f"[build-system]\nrequires = ['{requirement}']\nbuild-backend = '{backend}'\n"
    return f"{system}[project]\nname = 'plain'\nversion = '1'\n"


def add_tools(user, package, folder):
    """Puts a compiler that the default profile lacks on PATH."""
    folder.mkdir()
    (folder / "devenv.toml").write_text(f"toolchain.conda = ['{package}']")
    prefix = profile_tools("native-debug", folder=folder)
    user.workspace.env["PATH"] = f"{prefix / 'bin'}{os.pathsep}{user.workspace.env['PATH']}"


@pytest.fixture
def venv(user, python):
    """Makes a virtual environment as `python -m venv` or uv does, and has the check use it."""

    def make(*, by_uv=False):
        env = user.workspace.env
        env["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"
        user.types(f"uv venv -q --python {python}" if by_uv else f"{python} -m venv .venv")
        env |= {
            "PATH": f"{user.workspace.root}/.venv/bin{os.pathsep}{env['PATH']}",
            "CC": "gcc",
            "LDSHARED": "gcc -shared",
        }

    return make


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-O0", "no-debug-info"),
        pytest.param("-O0 -g1", "no-debug-info", marks=pytest.mark.slow),
        pytest.param("-O0 -g -s", "stripped", marks=pytest.mark.slow),
        pytest.param("-g -O2 -fno-var-tracking", "optimized", marks=pytest.mark.slow),
    ],
)
def test_a_compiler_called_by_hand(user, flags, cause):
    user.compiles(flags)
    check = user.check()
    assert (check["verdict"] != "hit", check["causes"][0]["code"]) == (True, cause)
    user.compiles(quoted(check["causes"][0]["fix"])[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_split_dwarf(user):
    flags = [*DEBUG, "-gsplit-dwarf"]
    user.workspace.compile(*flags)
    user.types("rm *.dwo")
    fix = user.is_told("split-dwarf-missing")
    assert "without" in fix
    flags.remove(quoted(fix)[0])
    user.workspace.compile(*flags)
    user.gets_a_hit()


def test_a_pyx_without_line_directives(user, install):
    install("cython")
    user.workspace.write("plain.pyx", PYX)
    user.types("python -m cython -3 plain.pyx")
    user.workspace.compile(*DEBUG, source="plain.c")
    user.at = "plain.pyx:3"
    fix = user.is_told("no-debug-info", detail="`#line`")
    assert "-O0" not in fix
    user.types(f"python -m {quoted(fix)[0]} -3 -f plain.pyx")
    user.workspace.compile(*DEBUG, source="plain.c")
    user.gets_a_hit()


def test_a_header_that_was_edited_after_the_build(user):
    user.workspace.edit("src/plain.c", "<Python.h>\n\n", '<Python.h>\n#include "factor.h"\n')
    user.workspace.edit("src/plain.c", "* 2", "* FACTOR")
    user.workspace.write("src/factor.h", "#define FACTOR 2\n")
    user.workspace.compile(*DEBUG)
    user.types("touch -d '2 hours ago' src/plain.c && touch -d '1 hour ago' plain.so")
    user.workspace.write("src/factor.h", "#define FACTOR 3\n")
    user.expect = "doubled=63"
    assert "from scratch" in user.is_told("stale-binary", "stale", detail="factor.h")
    user.workspace.compile(*DEBUG)
    user.gets_a_hit()


@pytest.mark.slow
def test_rust_in_its_release_profile(user, tmp_path):
    add_tools(user, "rust", tmp_path / "plan")
    user.workspace.write("src/lib.rs", RUST)
    user.workspace.write("Cargo.toml", MANIFEST)
    user.workspace.write("main.py", "import ctypes\nctypes.CDLL('./calc.so').scale(ctypes.c_long(21))\n")
    user.types("cargo build -q --offline --release && cp target/release/libcalc.so calc.so")
    user.at = "src/lib.rs:4"
    fix = user.is_told("no-debug-info")
    assert "CFLAGS" not in fix
    user.types(f"{quoted(fix)[0]} && cp target/debug/libcalc.so calc.so")
    user.gets_a_hit()

    user.workspace.write("Cargo.toml", f"{MANIFEST}[profile.dev]\ndebug = false\n")
    user.workspace.edit("main.py", "./calc.so", "target/debug/libcalc.so")
    user.types("rm -r calc.so target && cargo build -q --offline")
    user.types(quoted(user.is_told("no-debug-info"))[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_rust_that_uv_has_installed(user, venv, tmp_path):
    add_tools(user, "rust", tmp_path / "plan")
    venv(by_uv=True)
    user.workspace.write("src/lib.rs", RUST)
    user.workspace.write("Cargo.toml", MANIFEST)
    user.workspace.write("pyproject.toml", pyproject("setuptools-rust", "setuptools.build_meta") + RUST_PYPROJECT)
    load = (
        "import ctypes, importlib.util\nctypes.CDLL(importlib.util.find_spec('calc').origin).scale(ctypes.c_long(21))\n"
    )
    user.workspace.write("main.py", load)
    user.types("uv sync -q")
    user.at = "src/lib.rs:4"
    command = quoted(user.is_told("no-debug-info"))[0]
    assert "uv sync --reinstall-package plain" in command
    user.types(command)
    user.gets_a_hit()


@pytest.mark.slow
def test_fortran(user, tmp_path):
    add_tools(user, "gfortran", tmp_path / "plan")
    lines = ["function scale(n) bind(c)", "integer, value :: n", "integer :: scale, doubled", "doubled = n * 2"]
    user.workspace.write("calc.f90", "\n".join([*lines, "scale = doubled + 1", "end function\n"]))
    user.workspace.write("main.py", "import ctypes\nctypes.CDLL('./calc.so').scale(21)\n")
    user.types("gfortran -shared -fPIC -O2 calc.f90 -o calc.so")
    user.at = "calc.f90:5"
    fix = user.is_told("no-debug-info")
    assert "CFLAGS" not in fix
    user.types(f"gfortran -shared -fPIC -O2 {quoted(fix)[0]} calc.f90 -o calc.so")
    user.gets_a_hit()


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip install -e .", "uv pip install -e .", "uv sync"])
def test_setuptools(user, venv, installer):
    venv(by_uv=installer.startswith("uv"))
    user.workspace.write("pyproject.toml", pyproject("setuptools", "setuptools.build_meta"))
    user.workspace.write("setup.py", SETUP.format([]))
    user.types(f"CFLAGS='-O2 -g0' {installer}")
    command = quoted(user.is_told("no-debug-info"))[0]
    assert f" {installer.removesuffix(' -e .')} " in command
    user.types(command)
    user.gets_a_hit()


@pytest.mark.slow
def test_a_flag_in_setup_py_is_named_and_what_is_set_is_not_advised(user, venv):
    venv()
    user.workspace.write("pyproject.toml", pyproject("setuptools", "setuptools.build_meta"))
    user.workspace.write("setup.py", SETUP.format(["-g0"]))
    user.sets("CFLAGS='-O0 -g' CXXFLAGS='-O0 -g'")
    user.types("pip install -e .")
    fix = user.is_told("no-debug-info")
    assert fix.startswith("take `-g0` out of setup.py")
    assert "CFLAGS" not in fix
    user.workspace.write("setup.py", SETUP.format([]))
    user.types("pip install -e .")
    user.gets_a_hit()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("requirement", "backend", "file", "text", "cause"),
    [
        ("scikit-build-core", "scikit_build_core.build", "CMakeLists.txt", CMAKE, "stripped"),
        ("meson-python", "mesonpy", "meson.build", MESON, "no-debug-info"),
    ],
    ids=["scikit-build-core", "meson-python"],
)
def test_other_back_ends(user, venv, requirement, backend, file, text, cause):
    venv()
    user.workspace.write("pyproject.toml", pyproject(requirement, backend))
    user.workspace.write(file, text)
    user.types(f"pip install {requirement} && pip install --no-build-isolation -e .")
    user.types(quoted(user.is_told(cause))[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_plain_cmake(user):
    user.workspace.write("CMakeLists.txt", CMAKE)
    build = "cmake -S . -B build -G Ninja {} && cmake --build build && cmake --install build --prefix ."
    user.types(build.format("-DCMAKE_BUILD_TYPE=Release"))
    user.workspace.edit("CMakeLists.txt", "find_package", "set(CMAKE_BUILD_TYPE Release)\nfind_package")
    line, option, *_ = quoted(user.is_told("no-debug-info"))
    user.workspace.edit("CMakeLists.txt", line, "")
    user.types(build.format(option))
    user.gets_a_hit()


def test_bazels_own_options_are_named(user):
    """Bazel itself needs the network, so this checks only the choice of the advice."""
    user.workspace.write("MODULE.bazel", "")
    user.compiles("-O2")
    assert quoted(user.is_told("no-debug-info"))[:2] == ["bazel build", "--compilation_mode=dbg --strip=never"]


@pytest.mark.slow
def test_the_build_that_devenv_has_just_made_is_not_advised_again(tmp_path, toolchain):
    workspace = Workspace.of("make", tmp_path)
    recipe = "plain.so: plain.c\n\t{} -shared -fPIC $$(python3-config --includes) {} plain.c -o plain.so\n"
    gcc = shutil.which("gcc", path=toolchain / "bin")
    workspace.write("Makefile", recipe.format(gcc, "-O2"))
    workspace.devenv("up", "--no-verify", status=None)
    run = ("plain.c:6", "--expect", "doubled=42", "--", "python", "-c", "import plain; plain.scale(21)")
    fix = workspace.check(*run)["causes"][0]["fix"]
    assert "`devenv " not in fix
    workspace.write("Makefile", recipe.format(gcc, quoted(fix)[0]))
    (workspace.root / "plain.so").unlink()
    workspace.devenv("up", "--no-verify")
    assert workspace.check(*run)["verdict"] == "hit"


def test_dwarf_that_the_debugger_cannot_read(user, debugger):
    user.workspace.compile(*DEBUG)
    with (user.workspace.root / "plain.so").open("r+b") as stream:
        # The unit's version follows its length. This stands for a compiler that is newer than the debugger.
        stream.seek(ELFFile(stream).get_section_by_name(".debug_info")["sh_offset"] + 4)
        stream.write(bytes([6]))
    user.passes(f"--debugger {debugger}")
    user.compiles(quoted(user.is_told("unreadable-debug-info", detail="version" if debugger == "gdb" else ""))[0])
    user.gets_a_hit()


def test_a_build_in_a_sandbox_that_is_called_proc_self_cwd(user, python, toolchain):
    root = user.workspace.root
    sandbox = root.parent / "execroot"
    (sandbox / "bin").mkdir(parents=True)
    (sandbox / "src").symlink_to(root / "src")
    include = next(toolchain.glob("include/python3*"))
    user.types(f"cd {sandbox} && PWD=/proc/self/cwd gcc -shared -fPIC -g -I{include} src/plain.c -o bin/plain.so")
    (root / "bazel-bin").symlink_to(sandbox / "bin")
    shutil.copy(root / "main.py", sandbox / "bin")
    entry = {"type": "cppdbg", "program": python, "args": ["main.py"], "cwd": "${workspaceFolder}/bazel-bin"}
    user.writes_entry(**entry)
    (command,) = quoted(user.is_told("source-path-mismatch"))
    assert shlex.split(command) == ["set", "substitute-path", "/proc/self/cwd", str(root)]
    user.writes_entry(**entry, setupCommands=[{"text": command}])
    user.gets_a_hit()


@pytest.mark.slow
def test_a_build_in_another_folder(user, debugger):
    user.workspace.compile(*DEBUG)
    user.workspace.root = user.workspace.root.rename(user.workspace.root.with_name("moved"))
    user.passes(f"--debugger {debugger}")
    user.workspace.write("devenv.toml", quoted(user.is_told("source-path-mismatch"))[0])
    user.gets_a_hit()


def test_a_printer_that_gdb_declined(user, python):
    user.workspace.edit("src/plain.c", "<Python.h>\n\n", "<Python.h>\nstruct box { long v; };\n")
    user.workspace.edit("src/plain.c", "/* nothing runs on this line */", "struct box b = {doubled};")
    user.workspace.compile(*DEBUG)
    script = """
import gdb
class Box:
    def __init__(self, value): self.value = value
    def to_string(self): return f"Box({int(self.value['v'])})"
gdb.current_objfile().pretty_printers.append(lambda value: Box(value) if value.type.tag == "box" else None)
"""
    user.workspace.write("plain.so-gdb.py", script)
    entry = {"type": "cppdbg", "program": python, "args": ["main.py"]}
    setup = [{"text": "-enable-pretty-printing"}, {"text": "set auto-load safe-path /usr"}]
    user.writes_entry(**entry, setupCommands=setup)
    user.expect = "doubled=41"
    user.is_told("value-differs", "wrong-value")
    user.expect = "b=Box(42)"
    (command,) = quoted(user.is_told("printer-not-loaded", "wrong-value", detail="plain.so-gdb.py"))
    user.writes_entry(**entry, setupCommands=[*setup, {"text": command}])
    user.gets_a_hit()

"""Advice on what the program loaded: nothing, another copy, or another library's function."""

import os
import shlex

import pytest

from tests.advice.conftest import CALL, DEBUG, quoted
from tests.support import codes, conda_tools, profile_tools

FALLBACK = "try:\n    import plain\nexcept Exception:\n    raise SystemExit\nplain.scale(21)\n"
LIBRARY = "long scale(long n) {\n    long doubled = n * 2;\n    return doubled + 1;\n}\n"
DICE = "long random(void) {\n    long doubled = 42;\n    return doubled;\n}\nlong draw(void) { return random(); }\n"


@pytest.mark.parametrize("script", [CALL, pytest.param(FALLBACK, marks=pytest.mark.slow)], ids=["plain", "hidden"])
def test_a_sanitizer_that_was_not_preloaded(user, script):
    user.workspace.write("main.py", script)
    user.workspace.compile(*DEBUG, "-fsanitize=address")
    assignments = shlex.split(quoted(user.is_told("sanitizer-not-preloaded"))[0])
    user.subject = ("--", "env", *assignments, "python", "main.py")
    user.gets_a_hit()


@pytest.mark.slow
def test_clangs_sanitizer_shows_as_an_undefined_symbol(user, tmp_path):
    (tmp_path / "devenv.toml").write_text("extends = ['asan-debug']")
    user.workspace.env["PATH"] += f"{os.pathsep}{profile_tools('clang-debug', folder=tmp_path) / 'bin'}"
    (tmp_path / "devenv.toml").unlink()
    user.workspace.write("main.py", FALLBACK)
    user.workspace.compile(*DEBUG, "-fsanitize=address", compiler="clang")
    assignments = shlex.split(quoted(user.is_told("sanitizer-not-preloaded"))[0])
    user.subject = ("--", "env", *assignments, "python", "main.py")
    user.gets_a_hit()


def test_an_undefined_symbol_that_the_program_hides(user, debugger):
    user.workspace.write("main.py", FALLBACK)
    user.workspace.write(
        "src/plain.c", user.workspace.read("src/plain.c") + "int helper(void);\nint f(void) { return helper(); }\n"
    )
    user.workspace.write("src/helper.c", "int helper(void) { return 0; }\n")
    user.workspace.compile(*DEBUG)
    user.passes(f"--debugger {debugger}")
    fix = user.is_told("import-failed", detail="undefined symbol: helper")
    user.workspace.compile(*DEBUG, *quoted(fix))
    user.gets_a_hit()


@pytest.mark.slow
def test_a_missing_library_that_the_program_hides(user):
    user.workspace.write("src/helper.c", "int helper(void) { return 0; }\n")
    user.workspace.compile(source="src/helper.c", output="lib/libhelper.so")
    user.workspace.compile(*DEBUG, "-Wl,--no-as-needed", "-Llib", "-lhelper")
    # The module cannot be imported, but this program does not try.
    user.workspace.write("main.py", "")
    user.is_told("never-loaded")
    user.workspace.write("main.py", FALLBACK)
    user.sets(quoted(user.is_told("import-failed", detail="libhelper.so"))[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_a_module_whose_initialisation_fails(user, install):
    user.workspace.write("main.py", FALLBACK)
    user.workspace.edit(
        "src/plain.c",
        "    return PyModule_Create",
        '    if (!PyImport_ImportModule("cowsay")) return NULL;\n    return PyModule_Create',
    )
    user.workspace.compile(*DEBUG)
    install(*quoted(user.is_told("import-failed", detail="No module named 'cowsay'")))
    user.gets_a_hit()


def test_a_plain_miss_runs_the_program_once(user):
    user.workspace.compile(*DEBUG)
    user.workspace.write("main.py", "open('runs', 'a').write('once')\nimport plain\n")
    user.is_told("not-reached")
    assert user.workspace.read("runs") == "once"


@pytest.mark.parametrize("at", ["src/dice.c:3", pytest.param("random", marks=pytest.mark.slow)])
def test_libc_has_a_function_of_the_same_name(user, at):
    user.workspace.write("src/dice.c", DICE)
    user.workspace.write("main.py", "import ctypes\nctypes.CDLL('./libdice.so').draw()\n")
    library = {"source": "src/dice.c", "output": "libdice.so"}
    user.workspace.compile(*DEBUG, **library)
    user.at, user.expect = at, "1=1"
    user.workspace.compile(*DEBUG, *quoted(user.is_told("shadowed-library", detail="libc.so")), **library)
    user.gets_a_hit()
    # The two functions are still there, and neither hides the other now.
    user.workspace.write("main.py", "import ctypes\nctypes.CDLL('./libdice.so')\n")
    assert codes(user.check()) == ["not-reached"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["libcalc-0a1b2c3d.so.1", "libengine.so"])
def test_a_copy_under_another_file_name(user, name):
    user.workspace.write("src/calc.c", LIBRARY)
    user.workspace.compile(*DEBUG, source="src/calc.c", output="libcalc.so")
    user.workspace.compile("-O2", "-s", source="src/calc.c", output=f"../bundled/{name}")
    user.workspace.write("main.py", f"import ctypes\nctypes.CDLL('../bundled/{name}').scale(21)\n")
    user.at = "src/calc.c:3"
    user.types(quoted(user.is_told("shadowed-library", detail=name))[0])
    user.gets_a_hit()


@pytest.mark.slow
@pytest.mark.parametrize("found_by", ["sys.path", "PYTHONPATH"])
def test_a_copy_of_the_module(user, found_by):
    user.workspace.compile(*DEBUG, output="build/plain.so")
    user.workspace.compile("-O2", "-s", output="installed/plain.so")
    if found_by == "PYTHONPATH":
        user.sets("PYTHONPATH=installed")
        user.sets(quoted(user.is_told("shadowed-library"))[0])
    else:
        user.workspace.write("main.py", "import sys\nsys.path.insert(0, 'installed')\n" + CALL)
        user.types(quoted(user.is_told("shadowed-library"))[0])
    user.gets_a_hit()


@pytest.mark.slow
def test_a_module_that_was_never_imported(user):
    user.workspace.compile(*DEBUG)
    user.at, user.expect, user.subject = "src/plain.c:/PyModule_Create/", "1=1", ("--", "python", "-c", "pass")
    user.subject = ("--", "python", "-c", *quoted(user.is_told("never-loaded")))
    user.gets_a_hit()


@pytest.mark.slow
def test_a_module_for_another_python(user, toolchain, tmp_path):
    user.workspace.write("pack/__init__.py", "")
    user.workspace.compile(*DEBUG, output="pack/plain.cpython-312-x86_64-linux-gnu.so")
    user.workspace.write("main.py", "")
    assert quoted(user.is_told("never-loaded")) == ["import pack.plain"]
    user.workspace.write("main.py", FALLBACK.replace("import plain", "from pack import plain"))
    user.subject = ("--", conda_tools("python=3.11", folder=tmp_path) / "bin/python", "main.py")
    user.subject = ("--", *quoted(user.is_told("built-for-another-python")), "main.py")
    user.gets_a_hit()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "function", "loads", "cause"),
    [
        ("two/calc.c", "other", ["two"], "never-loaded"),
        ("two/plugin.c", "scale", ["two"], "never-loaded"),
        ("two/plugin.c", "scale", ["two", "one"], "not-reached"),
    ],
)
def test_an_unrelated_library_is_no_copy(user, source, function, loads, cause):
    user.workspace.write("one/calc.c", LIBRARY)
    user.workspace.write(source, f"long {function}(long n) {{\n    return n;\n}}\n")
    user.workspace.compile(*DEBUG, source="one/calc.c", output="libone.so")
    user.workspace.compile(*DEBUG, source=source, output="libtwo.so")
    user.workspace.write("main.py", f"import ctypes\n[ctypes.CDLL(f'./lib{{name}}.so') for name in {loads}]\n")
    user.at = "one/calc.c:3"
    assert codes(user.check()) == [cause]

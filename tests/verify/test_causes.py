"""Working and broken set-ups, each with its verdict and first cause, under both native debuggers."""

import os
import shutil
import subprocess
from dataclasses import dataclass

import pytest

from tests.support import codes

DEBUG = ("-O0", "-g")
CALL = "import plain\nprint(plain.scale(21))\n"
CHILD = f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {CALL!r}], check=True)\n"
SETUPS = {}

# Where lldb does not behave as gdb does: the verdict and the first cause that it gives.
UNDER_LLDB = {
    # The line table stays in the library, and lldb needs no more than that to stop.
    "dwo_files_deleted": ("wrong-value", "split-dwarf-missing"),
    # lldb follows the first child alone, and here that is another program.
    "second_child_followed": ("missed", "never-loaded"),
}


@dataclass
class Answer:
    verdict: str
    cause: str | None = None
    detail_contains: str = ""
    at: str = "src/plain.c:6"
    expect: str = "doubled=42"
    options: tuple = ()
    python: str = "python"


def setup(make):
    SETUPS[make.__name__] = make
    return make


def debug_build(bare, script=CALL):
    bare.write("main.py", script)
    bare.compile(*DEBUG)


def tool(bare, *command):
    subprocess.run(command, cwd=bare.root, env=bare.environ, check=True)


def move(bare, name):
    bare.root = bare.root.rename(bare.root.with_name(name))


@setup
def working(bare):
    debug_build(bare)
    return Answer("hit")


@setup
def interpreter_is_a_shim(bare):
    debug_build(bare)
    shim = bare.write("shims/python", '#!/bin/sh\nreal=$(command -v python3 | cat)\nexec "$real" "$@"\n')
    shim.chmod(0o755)
    return Answer("hit", python=str(shim))


@setup
def opened_through_a_symlink(bare):
    debug_build(bare)
    bare.root.with_name("link").symlink_to(bare.root)
    bare.root = bare.root.with_name("link")
    return Answer("hit", at=f"{bare.root}/src/plain.c:6")


@setup
def built_through_a_symlink_with_an_odd_name(bare):
    move(bare, 'it\'s "é" (1): $x')
    bare.root.with_name("link").symlink_to(bare.root)
    bare.root = bare.root.with_name("link")
    debug_build(bare)
    return Answer("hit")


@setup
def threads_signals_input_and_a_flood(bare):
    script = """
import os, plain, signal, sys, threading
for number in (signal.SIGUSR1, signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGPIPE, signal.SIGRTMIN + 2):
    signal.signal(number, lambda *args: handled.append(args))
    handled = []
    os.kill(os.getpid(), number)
    assert handled
sys.stdin.read()
print("flood\\n" * 2_000_000)
threads = [threading.Thread(target=plain.scale, args=(21,)) for _ in range(4)]
[thread.start() for thread in threads]
"""
    debug_build(bare, script)
    return Answer("hit")


@setup
def separate_debug_file(bare):
    debug_build(bare)
    tool(bare, "objcopy", "--only-keep-debug", "plain.so", "plain.debug")
    tool(bare, "objcopy", "--strip-all", "--add-gnu-debuglink=plain.debug", "plain.so")
    return Answer("hit")


@setup
def separate_debug_file_deleted(bare):
    separate_debug_file(bare)
    (bare.root / "plain.debug").unlink()
    return Answer("missed", "stripped", "plain.debug")


@setup
def wrong_value(bare):
    debug_build(bare)
    return Answer("wrong-value", "value-differs", expect="doubled=43")


@setup
def built_without_g(bare):
    bare.compile("-O0")
    return Answer("missed", "no-debug-info", "plain.so")


@setup
def one_unit_built_without_g(bare):
    bare.write("src/other.c", "int other(void) { return 1; }\n")
    bare.compile("-c", *DEBUG, source="src/other.c", output="other.o")
    bare.compile("-O0", "other.o")
    return Answer("missed", "no-debug-info", "none for src/plain.c")


@setup
def function_built_without_g(bare):
    bare.compile("-O0")
    return Answer("missed", "no-debug-info", "plain.so", at="PyInit_plain")


@setup
def line_tables_only(bare):
    bare.compile("-O0", "-g1")
    return Answer("wrong-value", "no-debug-info", "line tables")


@setup
def linked_with_s(bare):
    bare.compile(*DEBUG, "-s")
    return Answer("missed", "stripped", "plain.so")


@setup
def installed_stripped_with_the_line_in_another_file(bare):
    bare.write("src/helper.c", "static int helper(int n) {\n    return n;\n}\n")
    bare.compile(*DEBUG, "-s", str(bare.root / "src/helper.c"), output="../site-packages/plain.so")
    bare.env["PYTHONPATH"] = str(bare.root.parent / "site-packages")
    return Answer("missed", "stripped", "site-packages/plain.so", at="src/helper.c:2")


@setup
def debug_sections_stripped(bare):
    debug_build(bare)
    tool(bare, "strip", "--strip-debug", "plain.so")
    return Answer("missed", "stripped", "plain.so")


@setup
def o2_comes_last(bare):
    bare.edit("src/plain.c", "doubled + 1;", 'doubled + 1; PySys_WriteStdout("");')
    bare.compile(*DEBUG, "-O2", "-fno-var-tracking-assignments")
    return Answer("wrong-value", "optimized", "-O2", expect="n=21")


@setup
def edited_after_the_build(bare):
    debug_build(bare)
    os.utime(bare.root / "plain.so", (1e9, 1e9))
    bare.edit("src/plain.c", "n * 2;", "n * 2 + 0;")
    return Answer("stale", "stale-binary", "src/plain.c")


@setup
def edited_so_that_the_line_is_past_the_old_code(bare):
    edited_after_the_build(bare)
    bare.write("src/plain.c", "\n" * 50 + bare.read("src/plain.c"))
    return Answer("missed", "stale-binary", at="src/plain.c:56")


@setup
def release_copy_loads_first(bare):
    debug_build(bare, "import sys\nsys.path.insert(0, 'installed')\n" + CALL)
    bare.compile("-O2", "-s", output="installed/plain.so")
    return Answer("missed", "shadowed-library", "loaded installed/plain.so, but your debug build is ./plain.so")


@setup
def copy_of_another_checkout_loads_first(bare):
    shutil.copytree(bare.root / "src", bare.root.parent / "other/src")
    bare.compile(*DEBUG, source="../other/src/plain.c", output="../other/plain.so")
    bare.compile(*DEBUG, output="build/lib/plain.abi3.so")
    bare.env["PYTHONPATH"] = str(bare.root.parent / "other")
    return Answer("missed", "shadowed-library", "build/lib/plain.abi3.so")


@setup
def built_in_another_folder(bare):
    debug_build(bare)
    move(bare, "checkout")
    return Answer("missed", "source-path-mismatch", "bare/src/plain.c")


@setup
def header_built_in_another_folder(bare):
    bare.write("src/inner.h", bare.read("src/plain.c"))
    bare.write("src/plain.c", '#include "inner.h"\n')
    built_in_another_folder(bare)
    return Answer("missed", "source-path-mismatch", "bare/src/inner.h", at="src/inner.h:6")


@setup
def dwo_files_deleted(bare):
    bare.compile(*DEBUG, "-gsplit-dwarf")
    for dwo in bare.root.rglob("*.dwo"):
        dwo.unlink()
    return Answer("missed", "split-dwarf-missing", ".dwo")


@setup
def comment_line(bare):
    debug_build(bare)
    return Answer("moved", "no-code-at-line", at="src/plain.c:5")


@setup
def line_that_is_not_compiled(bare):
    bare.write("src/plain.c", bare.read("src/plain.c") + "#if 0\nint absent(void) { return 1; }\n#endif\n")
    debug_build(bare)
    return Answer("missed", "no-code-at-line", at="src/plain.c:/absent/")


@setup
def never_imported(bare):
    debug_build(bare, "print('nothing native')\n")
    return Answer("missed", "never-loaded", "plain.so")


@setup
def never_imported_beside_a_stripped_library(bare):
    bare.write("src/other.c", "int other(void) { return 1; }\n")
    bare.compile("-s", source="src/other.c", output="libother.so")
    debug_build(bare, "import ctypes\nctypes.CDLL('./libother.so')\n")
    return Answer("missed", "never-loaded", "plain.so")


@setup
def never_built_and_named_like_a_file_of_python(bare):
    bare.write("src/object.c", bare.read("src/plain.c"))
    bare.write("main.py", "import json\n")
    return Answer("missed", "never-loaded", at="src/object.c:6")


@setup
def branch_not_taken(bare):
    debug_build(bare)
    return Answer("missed", "not-reached", at="src/plain.c:8")


@setup
def branch_not_taken_and_an_idle_child(bare):
    debug_build(bare, "import subprocess\nsubprocess.run(['true'])\n" + CALL)
    return Answer("missed", "not-reached", at="src/plain.c:8")


@setup
def called_in_a_child(bare):
    debug_build(bare, CHILD)
    return Answer("missed", "child-process")


@setup
def called_in_a_fork(bare):
    debug_build(bare, "import os, plain\nos.wait() if os.fork() else plain.scale(21)\n")
    return Answer("missed", "child-process")


@setup
def child_followed(bare):
    debug_build(bare, CHILD)
    return Answer("hit", options=("--follow-children",))


@setup
def fork_followed(bare):
    called_in_a_fork(bare)
    return Answer("hit", options=("--follow-children",))


@setup
def second_child_followed(bare):
    debug_build(bare, "import subprocess\nsubprocess.run(['true'])\n" + CHILD)
    return Answer("hit", options=("--follow-children",))


@setup
def fails_first(bare):
    debug_build(bare, "import not_installed\n" + CALL)
    return Answer("missed", "program-failed", "No module named 'not_installed'")


@setup
def crashes_first(bare):
    debug_build(bare, "import ctypes, plain\nctypes.string_at(0)\n" + CALL)
    return Answer("missed", "program-failed", "SIGSEGV")


@setup
def hangs_first(bare):
    debug_build(bare, "import plain, time\ntime.sleep(600)\n" + CALL)
    return Answer("missed", "timeout", options=("--timeout", "5"))


@pytest.mark.parametrize("name", SETUPS)
def test_the_verdict_and_the_first_cause(bare, debugger, name):
    answer = SETUPS[name](bare)
    options = ("--debugger", debugger, "--expect", answer.expect, *answer.options)
    check = bare.check(answer.at, *options, "--", answer.python, "main.py")
    expected = (UNDER_LLDB if debugger == "lldb" else {}).get(name, (answer.verdict, answer.cause))
    assert (check["verdict"], next(iter(codes(check)), None)) == expected, check
    assert all(cause["detail"] and cause["fix"] for cause in check["causes"])
    assert not answer.detail_contains or answer.detail_contains in check["causes"][0]["detail"]


POOL = """
import multiprocessing, plain
if __name__ == "__main__":
    with multiprocessing.get_context({!r}).Pool(3) as pool:
        pool.map(plain.scale, [21] * 6)
"""
THREADS = f"""
import subprocess, sys, threading
threads = [threading.Thread(target=subprocess.run, args=([sys.executable, "-c", {CALL!r}],)) for _ in range(3)]
[thread.start() for thread in threads]
"""


@pytest.mark.parametrize(
    "script", [*map(POOL.format, ("fork", "spawn", "forkserver")), THREADS], ids=["fork", "spawn", "server", "threads"]
)
@pytest.mark.slow
def test_gdb_follows_many_children(bare, script):
    debug_build(bare, script)
    run = ("--follow-children", "--timeout", "60", "--", "python", "main.py")
    assert bare.check("src/plain.c:6", "--expect", "doubled=42", *run)["verdict"] == "hit"
    assert codes(bare.check("src/plain.c:8", *run)) == ["not-reached"]

"""`devenv stack -- COMMAND`, where no `up` has run."""

import re
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.adapter.client import Editor
from tests.support import is_running, wait_until

SEGFAULT = ["read", "crash", "calls crash", "calls back", "calls apply"]


def case(lab, name, number, *options, python=("python3",)):
    return lab.stack("--locals", *options, "--", *python, "main.py", name, number, status=1 if number else 0)


def values(thread, function):
    return next(frame["locals"] for frame in thread["frames"] if frame["function"].rpartition(".")[2] == function)


def assert_is_harmless(report):
    assert (report["reason"], report["detail"], report["threads"]) == ("exited", "status 0", [])


def test_a_segfault(every_python):
    lab = every_python
    report = case(lab, "segfault", 2)
    (thread,) = report["threads"]
    assert (report["reason"], report["detail"]) == ("signal", "SIGSEGV at 0x10")
    assert lab.marks(thread) == [*SEGFAULT, "runs the case"]
    assert [frame["language"] for frame in thread["frames"]] == ["native"] * 2 + ["python", "native"] + ["python"] * 2
    assert (thread["name"], thread["holds_gil"]) == ("MainThread", True)
    assert values(thread, "read_at") == {"where": "0x0", "offset": "2"}
    assert values(thread, "callback")["secret"] == "{'twice': 40}"
    assert_is_harmless(case(lab, "segfault", 0))


def test_an_abort(every_python):
    lab = every_python
    report = case(lab, "abort", 7)
    (thread,) = report["threads"]
    assert (report["detail"], thread["frames"][0]["function"]) == ("SIGABRT", "abort")
    assert lab.marks(thread) == ["abort", "calls give_up", "runs the case"]
    assert values(thread, "give_up")["code"] == "7"
    assert_is_harmless(case(lab, "abort", 0))


def test_a_crash_in_a_worker(every_python):
    lab = every_python
    report = case(lab, "worker", 3)
    thread = report["threads"][0]
    assert (report["detail"], thread["at_fault"]) == ("SIGSEGV at 0x18", True)
    assert lab.marks(thread)[:5] == SEGFAULT
    assert "mapstar" in [frame["function"] for frame in thread["frames"]]
    assert values(thread, "segfault")["number"] == "3"
    assert_is_harmless(case(lab, "worker", 0))


def sanitized(lab):
    lab.compile("-g", "-fsanitize=address,undefined")
    libraries = Path(lab.tool("g++")).parent.parent / "lib"
    return ("env", f"LD_PRELOAD={libraries}/libasan.so {libraries}/libstdc++.so.6", "python3")


def test_a_heap_overflow_under_asan(every_python):
    lab, python = every_python, sanitized(every_python)
    report = case(lab, "overflow", 1, python=python)
    (thread,) = report["threads"]
    assert (report["reason"], report["detail"]) == ("sanitizer", "AddressSanitizer: heap-buffer-overflow")
    assert thread["frames"][0]["function"] == "fill"
    assert lab.marks(thread) == ["overflow", "calls fill", "runs the case"]
    assert values(thread, "fill")["index"] == "4"
    assert_is_harmless(case(lab, "overflow", 0, python=python))


def test_undefined_behaviour_in_a_child_that_has_faulthandler(lab):
    python = sanitized(lab)
    child = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *python, "-Xfaulthandler"]
    report = lab.stack("--", *child, "-c", "import lab; lab.add(2**31 - 1)", status=1)
    assert report["reason"] == "sanitizer"
    assert report["detail"].startswith("UndefinedBehaviorSanitizer: signed integer overflow")
    assert report["threads"][0]["frames"][0]["line"] == lab.line("lab.cpp", "sum")


def test_a_timeout_shows_every_process_and_leaves_none(lab):
    lab.write("pool.py", "import multiprocessing, time\nmultiprocessing.Pool(3).map(time.sleep, [99] * 3)\n")
    done = lab.devenv("stack", "--timeout", "3", "--", "sh", "-c", "python3 pool.py; true", status=1)
    assert done.stdout.startswith("Stopped: still running after 3 s")
    (workers,) = re.findall(r"3 threads \((.*?)\) of processes", done.stdout)
    assert done.stdout.count("Python  mapstar") == 1
    assert "Python  Pool.map" in done.stdout
    for pid in map(int, workers.split(", ")):
        wait_until(lambda pid=pid: not psutil.pid_exists(pid) or not is_running(psutil.Process(pid)), 10)


UNUSUAL = """\
import ctypes, os, signal, sys, threading, time
def descend(depth):
    return descend(depth - 1) if depth else time.sleep(99)
if os.fork() == 0:
    os.kill(os.getpid(), signal.SIGSTOP)
sys.setrecursionlimit(10_000)
threading.Thread(target=descend, args=(7000,)).start()
ctypes.CDLL(None).pthread_exit(0)
"""


def test_a_suspended_child_a_deep_stack_and_a_main_thread_that_has_ended(lab):
    lab.write("main.py", UNUSUAL)
    report = lab.stack("--timeout", "3", "--", "python3", "main.py", status=1)
    stacks = [[(each["function"], each["line"]) for each in thread["frames"]] for thread in report["threads"]]
    assert (max(stack.count(("descend", 3)) for stack in stacks), report["warnings"]) == (7001, [])
    assert any(("<module>", 5) in stack for stack in stacks)


def test_ctrl_c_prints_the_stacks(lab):
    with lab.start("stack", "--", "python3", "main.py", "deadlock", "1") as started:
        assert started.stderr.readline() == "ready\n"
        started.send_signal(signal.SIGINT)
        printed = started.communicate()[0]
    assert (started.returncode, printed.splitlines()[0]) == (1, "Stopped: interrupted by SIGINT")
    assert "deadlock  main.py:" in printed


def test_pytest_under_github_actions(lab):
    lab.write("test_it.py", "import lab\ndef test_it():\n    lab.give_up(5)\n")
    lab.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(lab.root / "summary")}
    # pytest is pure Python, so the tests' own copy serves.
    lab.env |= {"PYTHONPATH": str(Path(pytest.__file__).parent.parent), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = lab.devenv("stack", "--", "python3", "-B", "-m", "pytest", "test_it.py", status=1)
    assert f"::error file=lab.cpp,line={lab.line('lab.cpp', 'abort')},title=devenv::Crashed: SIGABRT" in done.stderr
    # pytest has captured this, and faulthandler has raised the signal again.
    assert "giving up with code 5" in done.stderr
    assert done.stdout.splitlines()[3:5] == ["  native  abort  in libc.so.6", "  native  give_up  lab.cpp:27"]
    assert "### devenv: stack" in lab.read("summary")


def test_a_handled_signal_is_a_crash_only_if_the_handler_ends_the_program(lab):
    report = lab.stack("--", "python3", "-c", "import lab; lab.probe(False)", status=1)
    assert lab.marks(report["threads"][0]) == ["read", "probe"]
    report = lab.stack("--", "python3", "-c", "import lab, os; lab.probe(True); os._exit(3)")
    assert (report["reason"], report["detail"]) == ("exited", "status 3")


def test_a_runaway_recursion_is_shown_once(lab):
    printed = lab.devenv("stack", "--", "python3", "-c", "import lab; lab.recurse()", status=1).stdout
    assert re.search(r"\(this frame comes \d{3,} times\)", printed)
    assert "Python  <module>" in printed
    assert len(printed.splitlines()) < 15


@pytest.mark.parametrize(("flags", "function"), [(["-O2"], "crash"), (["-O2", "-s"], "+0x")])
def test_a_release_build_shows_what_symbols_it_has(lab, flags, function):
    lab.compile(*flags)
    report = lab.stack("--", "python3", "-c", "import lab\nlab.apply(lambda n: lab.crash(n))", status=1)
    first, caller, *_ = report["threads"][0]["frames"]
    assert (function in first["function"], first["library"], first["file"]) == (True, "lab.so", None)
    assert (caller["function"], caller["line"]) == ("<lambda>", 2)
    assert report["warnings"] == ["lab.so has no debug information; `devenv up` builds a project with it"]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "give one of"),
        (["--pid", "1", "--", "true"], "give one of"),
        (["--pid", "1", "--timeout", "1"], "only for a command"),
        (["--timeout", "nan", "--", "true"], "above 0"),
        (["--pid", "999999999"], "devenv processes"),
        (["--core", "main.py"], "not a core file"),
        (["--core", "lab.so"], "a program or a library"),
        (["--", "no-such-program"], "there is no program"),
        (["--compute-sanitizer", "--", "true"], "cuda-sanitizer-api"),
    ],
)
def test_bad_input(empty, args, words):
    empty.write("main.py", "")
    empty.write("lab.so", Path("/bin/sh").read_bytes())
    empty.env["PATH"] = "/usr/bin:/bin"
    assert words in empty.devenv("stack", *args, status=2).stderr


@pytest.mark.slow
def test_the_profile_for_sanitizers_with_stack_and_in_the_editor(lab):
    lab.write(
        "setup.py",
        "from setuptools import *\nsetup(name='lab', py_modules=[], ext_modules=[Extension('lab', ['lab.cpp'])])",
    )
    (lab.root / "lab.so").unlink()
    lab.devenv("up", "--profile", "asan-debug", "--runtime", "local")
    report = case(lab, "overflow", 1, python=("python",))
    assert (report["reason"], lab.marks(report["threads"][0])[0]) == ("sanitizer", "overflow")
    assert_is_harmless(case(lab, "overflow", 0, python=("python",)))
    with Editor(lab) as editor:
        editor.run(args=["overflow", "1"])
        assert (editor.stopped(), editor.stop["text"][:9]) == ("overflow", "Sanitizer")
        assert (editor.names(), editor.evaluate("fill", "index")) == (["fill", "overflow", "<module>"], "4")


@pytest.mark.slow
def test_a_crash_in_a_wheel_names_the_setting(calc):
    calc.write("devenv.toml", "toolchain.pip = ['numpy']")
    calc.devenv("up", "--no-verify")
    crash = "import numpy as n; n.lib.stride_tricks.as_strided(n.ones(1), (9,), (1 << 40,)).sum()"
    assert "--debug-dependency numpy" in calc.devenv("stack", "--", "python", "-c", crash, status=1).stderr

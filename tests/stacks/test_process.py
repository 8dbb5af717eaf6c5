"""`devenv stack --pid` and `--core`."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.stacks.test_command import SEGFAULT, values
from tests.support import wait_until

PYSTACK = Path(sys.executable).with_name("pystack")


def python_frames(thread):
    frames = (frame for frame in thread["frames"] if frame["language"] == "python")
    return [(Path(frame["file"]).name, frame["line"], frame["function"].rpartition(".")[2]) for frame in frames]


def by_pystack(lab, *args):
    """Each thread's Python frames, innermost first, by its id."""
    printed = subprocess.run([PYSTACK, "--no-color", *args], cwd=lab.root, capture_output=True, text=True, check=True)
    threads = {}
    for section in printed.stdout.split("Traceback for thread ")[1:]:
        frames = re.findall(r'\(Python\) File "(.*)", line (\d+), in (.*)', section)
        listed = [(Path(file).name, int(line), name.rpartition(".")[2]) for file, line, name in reversed(frames)]
        threads[int(section.split()[0])] = listed
    return threads


def when_stuck(lab, process):
    def stuck():
        report = lab.stack("--locals", "--pid", process.pid)
        return report if report["threads"][0]["waits_for_mutex_of"] and report["threads"][1]["waits_for_gil"] else None

    return wait_until(stuck, 20)


def test_a_deadlock_between_the_gil_and_a_mutex(every_python):
    lab = every_python
    with lab.running("main.py", "deadlock", "1") as process:
        report = when_stuck(lab, process)
        main, worker = report["threads"]
        assert report["reason"] == "attached"
        assert lab.marks(main) == ["wants the mutex", "in the main thread", "runs the case"]
        assert lab.marks(worker) == ["wants the GIL", "in the worker"]
        assert (main["holds_gil"], main["waits_for_gil"], main["waits_for_mutex_of"]) == (True, False, worker["id"])
        assert (worker["holds_gil"], worker["waits_for_mutex_of"]) == (False, None)
        # One is static, and one is on the heap.
        wanted = {"calls": "1", "label": '"a label that is kept on the heap"', "is_careful": "False"}
        assert wanted.items() <= values(main, "gil_then_mutex").items()
        assert values(main, "deadlock")["number"] == "1"
        assert {each["id"]: python_frames(each) for each in (main, worker)} == by_pystack(
            lab, "remote", str(process.pid)
        )
    with lab.running("main.py", "deadlock", "0") as process:
        assert process.wait(20) == 0


@pytest.mark.slow
def test_a_deadlock_under_a_timeout(every_python):
    lab = every_python
    main, worker = lab.stack("--timeout", "4", "--", "python3", "main.py", "deadlock", "1", status=1)["threads"]
    assert (lab.marks(main)[0], lab.marks(worker)[0]) == ("wants the mutex", "wants the GIL")
    assert (main["holds_gil"], main["waits_for_mutex_of"], worker["waits_for_gil"]) == (True, worker["id"], True)
    assert lab.stack("--timeout", "60", "--", "python3", "main.py", "deadlock", "0")["reason"] == "exited"


WAITING = """\
import threading
def wait(event):
    event.wait()
for _ in range(20):
    threading.Thread(target=wait, args=(threading.Event(),), daemon=True).start()
print("ready", flush=True)
print(input())
"""


def test_equal_stacks_are_shown_once_and_a_stopped_process_stays_stopped(lab):
    with lab.running("-c", WAITING) as process:
        watched = psutil.Process(process.pid)
        wait_until(lambda: "20 threads" in lab.devenv("stack", "--pid", process.pid).stdout, 20)
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: watched.status() == psutil.STATUS_STOPPED)
        printed = lab.devenv("stack", "--pid", process.pid).stdout
        assert (printed.count("Python  wait "), "GIL" in printed) == (1, False)
        assert watched.status() == psutil.STATUS_STOPPED
        process.send_signal(signal.SIGCONT)
        assert process.communicate("done\n")[0] == "done\n"


def test_a_thread_that_cannot_be_stopped(lab):
    with lab.running("-c", "import lab\nlab.stall()\nprint('done')") as process:
        report = lab.stack("--pid", process.pid)
        assert python_frames(report["threads"][0]) == [("<string>", 2, "<module>")]
        assert "waits in the kernel" in report["warnings"][0]
        assert process.communicate("\n")[0] == "done\n"


def test_a_library_that_was_rebuilt_meanwhile_gives_no_wrong_frames(lab):
    with lab.running("main.py", "deadlock", "1") as process:
        when_stuck(lab, process)
        lab.edit(
            "lab.cpp", "static long read_at", "\n" * 50 + "long padding() { return time(0); }\nstatic long read_at"
        )
        lab.compile("-g")
        report = lab.stack("--pid", process.pid)
    lines = [frame["line"] for frame in report["threads"][0]["frames"] if frame["file"] == "lab.cpp"]
    assert "lab.cpp has changed since the process started" in report["warnings"][-1] or not lines
    # Root can still read the file that was loaded.
    assert lines == [60] or (not lines and "deleted or rebuilt" in report["warnings"][0])


def test_without_gdb_there_are_pythons_frames(lab):
    with lab.running("-c", WAITING) as process:
        lab.env["PATH"] = str(lab.root)
        report = lab.stack("--pid", process.pid)
    assert python_frames(report["threads"][0])[-1][2] == "<module>"
    assert "gdb is not installed" in report["warnings"][0]


def test_a_process_that_may_not_be_traced(lab):
    traced = "import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0); print('ready', flush=True); input()"
    with lab.running("-c", traced) as process:
        for command in ("stack", "debug"):
            refusal = lab.devenv(command, "--pid", process.pid, status=3).stderr
            assert f"(process {os.getpid()}) traces it already" in refusal
    closed = "import ctypes; ctypes.CDLL(None).prctl(4, 0); print('ready', flush=True); input()"
    with lab.running("-c", closed) as process:
        if os.getuid() == 0:
            lab.prefix = ("setpriv", "--bounding-set=-sys_ptrace")
        assert "may not attach" in lab.devenv("stack", "--pid", process.pid, status=3).stderr


def test_a_core_file(every_python):
    lab = every_python
    core = lab.core_of("main.py", "segfault", "2")
    report = lab.stack("--locals", "--core", core)
    (thread,) = report["threads"]
    assert (report["reason"], report["detail"], report["warnings"]) == ("core", "SIGSEGV at 0x10", [])
    assert lab.marks(thread) == [*SEGFAULT, "runs the case"]
    assert values(thread, "crash").items() >= {"argument": "2", "calls": "1"}.items()
    assert values(thread, "callback")["secret"] == "{'twice': 40}"
    other = lab.stack("--core", lab.core_of("main.py", "abort", "1"))
    assert (other["detail"], lab.marks(other["threads"][0])[0]) == ("SIGABRT", "abort")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_core_whose_library_is_missing_or_rebuilt(lab, build_id):
    lab.compile("-g", f"-Wl,--build-id={build_id}")
    core = lab.core_of("main.py", "segfault", "2")
    kept = shutil.move(lab.root / "lab.so", lab.root / "kept")

    def read():
        report = lab.stack("--core", core)
        return lab.marks(report["threads"][0]), " ".join(report["warnings"])

    only_python = ["calls crash", "calls apply", "runs the case"]
    marks, warning = read()
    assert (marks, "lab.so is missing" in warning) == (only_python, True)
    lab.edit("lab.cpp", "given = 20", "given = 21")
    lab.compile("-g", f"-Wl,--build-id={build_id}")
    marks, warning = read()
    assert (marks, "beside the core file" in warning) == (only_python, True)
    shutil.copy(kept, core.with_name("lab.so"))
    marks, warning = read()
    assert (marks, "lab.so" in warning, "lab.cpp has changed" in warning) == ([*SEGFAULT, "runs the case"], False, True)


def test_a_core_that_was_cut_short(lab):
    core = lab.core_of("main.py", "segfault", "2")
    os.truncate(core, core.stat().st_size // 2)
    assert "cut short" in lab.devenv("stack", "--core", core, status=2).stderr

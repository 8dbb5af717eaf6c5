"""The mixed debugger on a running process and on a core file, in an editor and at the prompt."""

import contextlib
import os
import random
import signal
import threading
import time

import psutil
import pytest

from devenv.binaries.elf import Binary
from devenv.target import mappings, procfs
from devenv.target.errors import CommandRefused, DebuggerError
from tests.adapter.client import Editor
from tests.support import wait_until

SERVER = """\
import sys, threading, lab
def answer(number):
    result = lab.add(number)  # asks
    return result  # answers
print("ready", flush=True)
for line in sys.stdin:
    print(answer(int(line)), flush=True)
tools = [sys.monitoring.get_tool(n) for n in range(6)] if hasattr(sys, "monitoring") else [sys.gettrace()]
print(any(tools), sys.excepthook is sys.__excepthook__, len(sys._current_frames()), "load" in globals())
"""


def ask(process, number):
    print(number, file=process.stdin, flush=True)


def code_is_intact(process, library):
    binary, base = Binary(library), mappings.load_addresses(procfs.mappings(process.pid))[library]
    memory = procfs.ProcessMemory(process.pid)
    functions = binary.function_symbols.items()
    return all(memory.read(base + address, size) == binary.code(address, size) for address, (_, size) in functions)


def is_free(process):
    return not any(map(procfs.is_traced, procfs.thread_ids(process.pid)))


def test_both_sides_stop_and_step_after_attaching(every_python):
    lab = every_python
    lab.write("main.py", SERVER)
    with lab.running("main.py") as process:
        for number in (20, 30):
            with Editor(lab) as editor:
                editor.attach("asks", processId=str(process.pid))
                ask(process, number)
                assert editor.stopped() == "asks"
                assert editor.evaluate("answer", "number * 2") == str(number * 2)
                assert editor.step("stepIn") == "add"
                assert editor.names() == ["add", "answer", "<module>"]
                assert editor.step("next") == "sum"
                assert editor.evaluate("add", "number") == str(number)
                if number == 30:
                    assert editor.step("stepOut") == "asks"
                editor.set("lab.cpp", "add")
                assert not code_is_intact(process, lab.root / "lab.so")
            assert process.stdout.readline() == f"{number + 1}\n"
            assert is_free(process)
            assert code_is_intact(process, lab.root / "lab.so")
        wait_until(lambda: len(procfs.thread_ids(process.pid)) == 1)
        ask(process, 1)
        assert process.communicate() == ("2\nFalse True 1 False\n", "")


def test_a_process_that_loads_the_agent_only_after_devenv_has_gone(every_python):
    lab = every_python
    lab.write("main.py", SERVER)
    with lab.running("main.py") as process:
        with Editor(lab) as editor:
            editor.adapter.reply(editor.adapter.begin("attach", {"processId": process.pid}))
            (point,) = editor.set("main.py", "asks")
            assert (point["verified"], "next runs Python" in point["message"]) == (False, True)
        assert process.communicate("1\n") == ("2\nFalse True 1 False\n", "")


def test_where_the_agent_cannot_load_native_code_still_stops(make_lab, tmp_path):
    lab = make_lab("3.14", tmp_path / "lab")
    lab.write("main.py", SERVER)
    with lab.running("-X", "disable-remote-debug", "main.py") as process, Editor(lab) as editor:
        editor.attach(("lab.cpp", "sum"), processId=process.pid)
        (point,) = editor.set("main.py", "asks")
        assert (point["verified"], "Python refuses" in point["message"]) == (False, True)
        ask(process, 4)
        assert editor.stopped() == "sum"
        assert editor.locals("answer")["number"]["value"] == "4"


def test_a_core_file_in_the_editor_and_at_the_prompt(lab):
    core = lab.core_of("main.py", "segfault", "2")
    with Editor(lab) as editor:
        for wrong, words in (({}, "either"), ({"processId": 999999999}, "no process"), ({"coreFile": "x"}, "no core")):
            with pytest.raises(CommandRefused, match=words):
                editor.call("attach", **wrong)
        editor.attach(coreFile="cores/the core")
        assert (editor.stopped(), editor.stop["text"]) == ("read", "SIGSEGV: Segmentation fault")
        assert editor.names() == ["read_at", "crash", "segfault.<locals>.callback", "apply", "segfault", "<module>"]
        assert editor.evaluate("crash", "offset + calls") == "3"
        with pytest.raises(CommandRefused, match="cannot run"):
            editor.call("next", threadId=editor.thread)
        assert editor.evaluate("segfault.<locals>.callback", "secret") == "{'twice': 40}"
    printed = lab.devenv("debug", "--core", core, input="up 2\nprint secret\ncontinue\n").stdout
    assert ("{'twice': 40}" in printed, "a core file cannot run" in printed) == (True, True)


def test_the_prompt_on_a_deadlock(lab):
    with lab.running("main.py", "deadlock", "1") as process:
        assert process.pid in [each["pid"] for each in lab.report("processes")["processes"]]
        wait_until(
            lambda: "gil_then_mutex  lab.cpp:60" in lab.devenv("debug", "--pid", process.pid, input="bt\n").stdout, 20
        )
        assert (process.poll(), is_free(process)) == (None, True)


def test_a_process_with_an_older_build_is_left_alone(lab):
    lab.write("main.py", SERVER)
    with lab.running("main.py") as process:
        lab.edit("lab.cpp", "static long read_at", "long padding() { return time(0); }\nstatic long read_at")
        lab.compile("-g")
        assert "an older build of" in lab.devenv("debug", "--pid", process.pid, "--break", "add", status=2).stderr
        assert process.communicate("1\n")[0].startswith("2\n")


def test_a_suspended_process_is_suspended_again_afterwards(lab):
    lab.write("main.py", SERVER)
    with lab.running("main.py") as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: procfs.is_suspended(process.pid))
        printed = lab.devenv("debug", "--pid", process.pid, input="bt\n").stdout
        assert ("<module>  main.py" in printed, "warning" in printed) == (True, False)
        wait_until(lambda: procfs.is_suspended(process.pid), 5)
        process.send_signal(signal.SIGCONT)
        assert process.communicate("1\n")[0].startswith("2\n")


BUSY = """\
import os, signal, sys, threading, time, lab
signals, totals, is_over = [], [], threading.Event()
def turn(number):
    result = lab.add(number)  # asks
    return result  # answers
def work():
    turns = total = 0
    while not is_over.is_set():
        total += turn(turns % 1000) - turns % 1000
        turns += 1
        time.sleep(0.002)
        if os.path.exists("over"):
            is_over.set()
    totals.append(total == turns > 0)
threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads:
    thread.start()
print("ready", flush=True)
work()
for thread in threads:
    thread.join()
print(totals)
"""


def keep_stepping(editor, pid, chance):
    with contextlib.suppress(DebuggerError, OSError):
        editor.attach(*chance.choice([["asks"], [("lab.cpp", "add")], ["asks", ("lab.cpp", "sum")]]), processId=pid)
        while editor.stopped() != "exited":
            editor.call(chance.choice(["stepIn", "stepIn", "next", "continue"]), threadId=editor.thread)


def kill_while_it_attaches(lab, process, chance):
    """Half of the kills come before or as devenv attaches, and the others some time after."""
    stepping = None
    if chance.random() < 0.4:
        devenv, longest = lab.start("stack", "--locals", "--pid", str(process.pid)), 0.02
    else:
        editor = Editor(lab)
        devenv, longest = editor.process, chance.choice([0.5, 2])
        stepping = threading.Thread(target=keep_stepping, args=(editor, process.pid, random.Random(chance.random())))
        stepping.start()
    while not procfs.is_traced(process.pid) and devenv.poll() is None:
        time.sleep(0.001)
    time.sleep(chance.uniform(0, longest))
    devenv.kill()
    devenv.wait()
    if stepping:
        stepping.join()


def survives(lab, times):
    seed = int(os.environ.get("DEVENV_TEST_SEED", time.time()))
    print("DEVENV_TEST_SEED", seed)
    chance = random.Random(seed)
    lab.write("main.py", BUSY)
    with lab.running("main.py") as process:
        for _ in range(times):
            kill_while_it_attaches(lab, process, chance)
            wait_until(lambda: is_free(process), 30)
            assert process.poll() is None, process.stderr.read()
            assert psutil.Process(process.pid).status() != psutil.STATUS_STOPPED
            assert code_is_intact(process, lab.root / "lab.so")
        lab.write("over", "")
        assert process.communicate(timeout=60) == ("[True, True, True, True]\n", "")


def test_a_process_outlives_a_devenv_that_is_killed(every_python):
    survives(every_python, 6)


@pytest.mark.slow
def test_a_process_outlives_a_hundred_of_those(lab):
    survives(lab, 100)


@pytest.mark.parametrize("kills_the_detacher", [False, True])
def test_the_traps_of_a_step_in_are_taken_out_after_a_kill(lab, kills_the_detacher):
    lab.write(
        "main.py", "import sys, lab\nprint('ready', flush=True)\ninput()\nprint(lab.add(int(input())))  # waits\n"
    )
    with lab.running("main.py") as process, Editor(lab) as editor:
        editor.attach("waits", processId=process.pid)
        ask(process, 0)
        assert editor.stopped() == "waits"
        editor.call("stepIn", threadId=editor.thread)
        wait_until(lambda: not code_is_intact(process, lab.root / "lab.so") and procfs.is_executing(process.pid))
        if kills_the_detacher:
            for child in psutil.Process(editor.process.pid).children():
                child.kill()
        editor.process.kill()
        wait_until(lambda: is_free(process))
        process.send_signal(signal.SIGCONT)
        printed = process.communicate("4\n")[0]
        assert (printed, process.returncode) == (("", -signal.SIGTRAP) if kills_the_detacher else ("5\n", 0))

"""The program's signals and limits are what they are without a debugger."""

import os
import signal

import pexpect
import pytest

from devenv.dap import framing
from tests.support import wait_until

CPP = "border.cpp"
WATCHDOG = """
import border, signal, threading, time
def on_alarm(number, frame):
    raise TimeoutError("watchdog")  # handler
signal.signal(signal.SIGALRM, on_alarm)
threading.Thread(target=time.sleep, args=[600], daemon=True).start()
def work():
    border.scale(1)  # call
    while True:
        time.sleep(0.01)
try:
    work()
except TimeoutError:
    print("timed out")  # caught
"""


def pid_of(editor):
    return editor.event("process")["body"]["systemProcessId"]


@pytest.mark.parametrize("place", ["call", (CPP, "twice")], ids=["python", "native"])
def test_a_handlers_exception_during_a_stop_reaches_the_program(editor, place):
    editor.script(WATCHDOG)
    editor.run(place, "handler", "caught")
    editor.stopped()
    os.kill(pid_of(editor), signal.SIGALRM)
    assert editor.evaluate("work", "1 + 1") == "2"
    assert (editor.step("continue"), editor.names()) == ("handler", ["on_alarm", "work", "<module>"])
    assert [editor.step("continue"), editor.step("continue")] == ["caught", "exited"]
    assert editor.output.text == "timed out\n"


def test_a_handlers_exception_during_a_condition_reaches_the_program(editor):
    editor.script(WATCHDOG)
    editor.begin()
    editor.set("main.py", "call", condition="signal.raise_signal(signal.SIGALRM)")
    editor.call("configurationDone")
    assert (editor.stopped(), editor.output.text, editor.adapter.console.text) == ("exited", "timed out\n", "")


@pytest.mark.parametrize("has_handler", [True, False])
def test_the_programs_own_sigtrap(editor, has_handler):
    handler = "signal.signal(signal.SIGTRAP, lambda *_: print('trapped'))" if has_handler else ""
    editor.script(f"import signal\n{handler}\nsignal.raise_signal(signal.SIGTRAP)  # trap\n")
    editor.run()
    assert (editor.stopped(), editor.output.text) == (("exited", "trapped\n") if has_handler else ("trap", ""))


def test_a_breakpoint_near_the_recursion_limit(editor):
    editor.script(
        "import sys\nsys.setrecursionlimit(100)\n"
        "def down(n):\n    if n:\n        return down(n - 1)\n    return n  # bottom\n"
        "print(down(90), sys.getrecursionlimit())\n"
    )
    editor.run("bottom")
    assert (editor.stopped(), editor.evaluate("down", "down(30)")) == ("bottom", "0")
    assert (editor.step("continue"), editor.output.text) == ("exited", "0 100\n")


def test_the_program_has_no_descriptor_of_the_debuggers(editor):
    editor.script("import os\nos.execvp('ls', ['ls', '-1', '/proc/self/fd'])\n")
    editor.run()
    # `ls` opens the last one itself.
    assert (editor.stopped(), editor.output.text.split()) == ("exited", ["0", "1", "2", "3"])


@pytest.mark.parametrize("place", ["wait", (CPP, "twice"), None], ids=["python", "native", "running"])
def test_terminate_runs_the_programs_cleanup(editor, python, place):
    body = "    print('ready')\n    while True:\n        time.sleep(border.scale(0) / 100)  # wait\n"
    editor.script(f"import border, time\ntry:\n{body}finally:\n    print('cleaned up')  # cleanup\n")
    editor.run(*filter(None, [place]), "cleanup")
    wait_until(lambda: "ready" in editor.output.text)
    if place:
        editor.stopped()
    editor.call("terminate")
    assert editor.event("stopped", "terminated")["event"] == "terminated"
    assert "cleaned up" in editor.output.text
    if place and python != "3.10":
        assert "_devenv_agent" not in editor.output.text


def test_terminate_kills_a_program_that_does_not_end(editor):
    editor.script("import border\nprint('ready')\nborder.spin()\n")
    editor.run()
    wait_until(lambda: "ready" in editor.output.text)
    editor.call("terminate")
    editor.event("terminated")
    pid = pid_of(editor)
    wait_until(lambda: not os.path.exists(f"/proc/{pid}/cwd"), 10)


def test_ctrl_c_in_the_editors_terminal(editor):
    wait = "    try:\n        print('ready', flush=True)\n        time.sleep(600)\n"
    editor.script(f"import time\nfor n in range(2):\n{wait}    except KeyboardInterrupt:\n        print('caught', n)\n")
    editor.call("initialize", supportsRunInTerminalRequest=True)
    launched = editor.adapter.send("launch", {"program": "main.py", "console": "integratedTerminal"})
    asked = editor.adapter.inbox.take(lambda message: message.get("command") == "runInTerminal")
    program, *arguments = asked["arguments"]["args"]
    with pexpect.spawn(program, arguments, timeout=60) as terminal:
        framing.write_message(editor.process.stdin, {"type": "response", "request_seq": asked["seq"], "success": True})
        editor.adapter.reply(launched)
        editor.call("configurationDone")
        for turn in range(2):
            terminal.expect("ready")
            terminal.sendintr()
            terminal.expect(f"caught {turn}")
        assert (editor.stopped(), editor.stop["exitCode"]) == ("exited", 0)
        editor.call("disconnect")
        terminal.expect(pexpect.EOF)


def test_the_status_of_a_program_that_ends_while_gdb_still_resumes_its_threads(editor):
    # gdb shares one processor with the program, and gets it only when the program does not want it.
    editor.script("""
import border, os, threading, time
for _ in range(50):
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
gdb, processor = os.getppid(), {min(os.sched_getaffinity(0))}
os.sched_setaffinity(gdb, processor), os.sched_setaffinity(0, processor)
os.sched_setscheduler(gdb, os.SCHED_IDLE, os.sched_param(0))
os._exit(border.scale(3))  # exit
""")
    editor.run("exit")
    assert (editor.stopped(), editor.step("stepIn"), editor.evaluate("scale", "argument")) == ("exit", "scale", "3")
    assert (editor.step("continue"), editor.stop["exitCode"], editor.adapter.console.text) == ("exited", 7, "")

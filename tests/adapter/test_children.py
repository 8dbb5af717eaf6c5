"""Child processes: each one that needs a debugger gets its own, and a session of its own where the editor can."""

import subprocess

import psutil
import pytest

from devenv.dap import framing
from devenv.target.errors import DebuggerError
from tests.adapter.client import Editor
from tests.support import is_running, wait_until

CPP = "border.cpp"
ONE_CHILD = """
import border, multiprocessing
def work(n):
    print(border.scale(n))  # call
if __name__ == "__main__":
    child = multiprocessing.get_context({method!r}).Process(target=work, args=[4])
    child.start()
    child.join()
    print("joined", child.exitcode)  # joined
"""


def gdbs(editor):
    return [child for child in psutil.Process(editor.process.pid).children() if child.name() == "gdb"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_in_the_parents_session(editor, method):
    editor.script(ONE_CHILD.format(method=method))
    editor.run("call")
    assert (editor.stopped(), editor.step("stepIn"), editor.names()[:2]) == ("call", "scale", ["scale", "work"])
    assert editor.evaluate("work", "n") == "4"
    assert len(gdbs(editor)) == 2
    names = [thread["name"] for thread in editor.call("threads")["threads"]]
    assert [name.rstrip("0123456789") for name in names] == ["Main thread", "Main thread of process "]
    assert (editor.step("continue"), editor.output.text) == ("exited", "9\njoined 0\n")


def offer(editor, script=None):
    """Runs a script in an editor that supports `startDebugging`, and returns the adapter's request."""
    editor.script(script or ONE_CHILD.format(method="fork"))
    editor.adapter.reply(editor.adapter.begin("launch", {"program": "main.py"}, supportsStartDebuggingRequest=True))
    editor.set(CPP, "twice")
    editor.call("configurationDone")
    return editor.adapter.inbox.take(lambda message: message.get("command") == "startDebugging")


def respond(editor, request, success):
    framing.write_message(editor.process.stdin, {"type": "response", "request_seq": request["seq"], "success": success})


def accept(child, request):
    child.adapter.reply(child.adapter.begin(request["arguments"]["request"], request["arguments"]["configuration"]))
    child.set(CPP, "twice")
    child.call("configurationDone")


@pytest.mark.parametrize("ending", ["continue", "disconnect"])
def test_a_child_in_a_session_of_its_own(editor, border, ending):
    request = offer(editor)
    with Editor(border) as child:
        accept(child, request)
        respond(editor, request, True)
        assert (child.stopped(), child.names()[:3]) == ("twice", ["twice", "scale", "work"])
        assert child.evaluate("work", "n + 1") == "5"
        assert [thread["name"] for thread in editor.call("threads")["threads"]] == ["Main thread"]
        if ending == "continue":
            assert child.step("continue") == "exited"
            child.event("terminated")
        child.call("disconnect")
    assert (editor.stopped(), editor.output.text) == ("exited", "9\njoined 0\n")


def test_a_breakpoint_that_binds_only_in_a_child_is_verified_in_the_parents_session_too(editor, border):
    request = offer(editor, "import os\nos.system('python3 -c \"import border; border.scale(1)\"')\n")
    with Editor(border) as child:
        accept(child, request)
        assert child.stopped() == "twice"
    assert editor.stopped() == "exited"
    assert editor.event("breakpoint")["body"]["breakpoint"]["verified"]
    assert editor.adapter.inbox.poll(lambda message: message.get("event") == "breakpoint", 0) is None


def test_a_childs_session_ends_with_its_parents(editor, border):
    request = offer(editor)
    with Editor(border) as child:
        accept(child, request)
        assert child.stopped() == "twice"
        family = psutil.Process(editor.process.pid).children(recursive=True)
        editor.call("disconnect")
        child.event("terminated")
    wait_until(lambda: not any(map(is_running, family)), 15)
    with Editor(border) as late, pytest.raises(DebuggerError, match="has ended"):
        accept(late, request)


def test_a_child_whose_session_is_declined_joins_its_parents(editor):
    respond(editor, offer(editor), False)
    assert (editor.stopped(), editor.evaluate("twice", "n")) == ("twice", "4")


def test_an_editor_that_knows_the_adapter_by_another_type_is_offered_no_session(editor):
    editor.script(ONE_CHILD.format(method="fork"))
    launch = {"type": "devenv-1a2b", "program": "main.py"}
    editor.adapter.reply(editor.adapter.begin("launch", launch, supportsStartDebuggingRequest=True))
    editor.set(CPP, "twice")
    editor.call("configurationDone")
    assert editor.stopped() == "twice"
    assert editor.adapter.inbox.poll(lambda message: message.get("command") == "startDebugging", 0) is None


def test_the_program_goes_on_when_a_childs_gdb_dies(editor):
    editor.script(ONE_CHILD.format(method="fork"))
    editor.run("call", "joined")
    assert editor.stopped() == "call"
    max(gdbs(editor), key=psutil.Process.create_time).kill()
    wait_until(lambda: "ended" in editor.adapter.console.text)
    assert editor.step("continue") == "joined"


def test_a_child_that_needs_no_debugger_gets_none(border, tmp_path):
    transcript = tmp_path / "transcript"
    border.write(
        "main.py",
        "import subprocess, sys\n"
        "for code in ['pass', 'import json', 'import border; border.scale(1)']:\n"
        "    subprocess.run(['sh', '-c', '\"$0\" -c \"$1\"; true', sys.executable, code], check=True)\n",
    )
    border.env["DEVENV_DEBUG_TRANSCRIPT"] = str(transcript)
    with Editor(border) as editor:
        editor.run((CPP, "twice"))
        assert (editor.stopped(), editor.names()) == ("twice", ["twice", "scale"])
        assert editor.step("continue") == "exited"
    assert transcript.read_text().count("-target-attach") == 1
    assert "non-stop" not in transcript.read_text()


def test_a_crash_in_a_child_is_shown(editor):
    editor.script("import border, os\nif os.fork() == 0:\n    border.crash()\nprint(os.wait()[1] & 127)\n")
    editor.run()
    assert (editor.stopped(), editor.stop["reason"], editor.names()) == ("crash", "exception", ["crash", "<module>"])
    assert (editor.step("continue"), editor.output.text) == ("exited", "11\n")


THREADS = """
#include <pthread.h>
static _Atomic int missing;
// They spin, since a thread that sleeps at a barrier wakes too late.
static void meet(void) {
    for (missing--; missing;) {}
}
static void *first(void *pointer) {
    meet();
    return *(void **)pointer;  // first
}
static void *second(void *pointer) {
    meet();
    return *(void **)pointer;  // second
}
void together(int count, void *pointer) {
    pthread_t other;
    missing = count;
    for (int n = 1; n < count; n++) pthread_create(&other, 0, second, pointer);
    first(pointer);
    pthread_join(other, 0);
}
void call(void (*function)(void)) {
    function();  // calls
}
"""


def run_with_threads(editor, border, script, *marks):
    """Launches a script in which `library` is THREADS."""
    border.write("threads.c", THREADS)
    command = ["gcc", "-g", "-shared", "-fPIC", "threads.c", "-o", "threads.so"]
    subprocess.run(command, cwd=border.root, env=border.environ, check=True)
    editor.script(f"import ctypes, os\nlibrary = ctypes.CDLL('./threads.so')\n{script}")
    editor.run(*(("threads.c", mark) for mark in marks))


def stops_in_a_fork(editor, border, call, *marks):
    """Each stop of a forked child that makes a call into THREADS, and how the child ends."""
    fork = f"if os.fork() == 0:\n    library.{call}\n    os._exit(0)\nprint(os.wait()[1] & 127)\n"
    run_with_threads(editor, border, fork, *marks)
    stops = [editor.stopped()]
    while stops[-1] != "exited":
        stops.append(editor.step("continue"))
    return sorted(stops[:-1]), int(editor.output.text)


def test_two_threads_of_a_fork_at_two_breakpoints_at_once(editor, border):
    assert stops_in_a_fork(editor, border, "together(2, bytes(8))", "first", "second") == (["first", "second"], 0)


# In some of the attempts, gdb has another crash waiting when the first one kills the process.
@pytest.mark.parametrize("attempt", range(3))
def test_threads_of_a_child_that_crash_at_once(editor, border, attempt):
    assert stops_in_a_fork(editor, border, "together(8, None)") in ((["first"], 11), (["second"], 11))


@pytest.mark.parametrize("attempt", range(3))
def test_threads_of_the_program_that_crash_at_once(editor, border, attempt):
    run_with_threads(editor, border, "library.together(8, None)")
    assert editor.stopped() in ("first", "second")
    assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 139)


def test_a_call_through_a_null_pointer_in_a_child(editor, border):
    assert stops_in_a_fork(editor, border, "call(None)") == (["calls"], 11)


@pytest.mark.parametrize("start", ["subprocess.call(['true'])", "os.waitpid(os.fork() or os._exit(0), 0)"])
def test_a_thread_keeps_starting_children_while_its_process_gets_a_debugger(editor, start):
    editor.script(f"""
import border, os, subprocess, threading, time
def start_children():
    while not done:
        {start}
if os.fork() == 0:
    done = False
    thread = threading.Thread(target=start_children)
    thread.start()
    border.unlocked()
    done = True
    thread.join()
    os._exit(0)
print(os.wait()[1])
""")
    editor.run((CPP, "without the GIL"), env={"PYTHONWARNINGS": "ignore"})
    assert editor.stopped() == "without the GIL"
    assert (editor.step("continue"), editor.output.text) == ("exited", "0\n")


@pytest.mark.parametrize("start", ["python3 main.py; echo after", "echo before; exec python3 main.py"])
def test_a_shell_script_that_starts_python(editor, border, start):
    editor.script("import border\nborder.scale(2)  # call\n")
    border.write("start", f"#!/bin/sh\n{start}\n").chmod(0o755)
    editor.run("call", program="./start")
    assert (editor.stopped(), editor.step("stepIn"), editor.evaluate("scale", "argument")) == ("call", "scale", "2")
    assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 0)


def test_a_native_child(editor, border):
    border.write("tool.c", "int main(int count, char **words) {\n    return count;  // tool\n}\n")
    subprocess.run(["gcc", "-g", "tool.c", "-o", "tool"], cwd=border.root, env=border.environ, check=True)
    editor.script("import subprocess\nprint(subprocess.call(['./tool', 'a', 'b']))\n")
    editor.run(("tool.c", "tool"))
    assert (editor.stopped(), editor.evaluate("main", "count")) == ("tool", "3")
    assert (editor.step("continue"), editor.output.text) == ("exited", "3\n")


def test_children_are_left_alone_if_asked(editor):
    editor.script(ONE_CHILD.format(method="fork"))
    editor.run("call", (CPP, "twice"), "joined", followChildren=False)
    assert (editor.stopped(), editor.output.text, len(gdbs(editor))) == ("joined", "9\n", 1)

"""Breakpoints, values, exceptions, input and output, and the end of a session."""

import os
import subprocess

import psutil
import pytest

from devenv.dap import framing
from devenv.target.errors import DebuggerError
from tests.support import is_running, wait_until

CPP = "border.cpp"
VALUES = """
import border, threading
class Point:
    def __init__(self):
        self.x = 3
def work(call):
    table = {"a": [1, 2.5, None], "é": (True, b"x", -2**70)}
    point, many, lock = Point(), list(range(100_000)), threading.Lock()
    lock.acquire()
    call()  # call
    print(point.x, len(many))
"""


def test_values_on_both_sides_of_a_native_stop(editor):
    editor.script(VALUES + "work(lambda: border.scale(21))")
    editor.run((CPP, "total"))
    editor.stopped()
    native = editor.locals("scale")
    assert list(native) == ["argument", "n", "steps", "named"]
    assert [child["value"] for child in editor.children(native["steps"]).values()] == ["21", "22"]
    assert editor.children(native["named"])['["first"]']["value"] == "21"
    assert editor.evaluate("scale", "n * 2") == "42"
    assert native["argument"]["value"] == "21"

    python = editor.locals("work")
    assert editor.children(python["point"])["x"]["value"] == "3"
    assert python["many"]["indexedVariables"] == 100_000
    assert list(editor.children(python["many"], start=99_998, count=5)) == ["[99998]", "[99999]"]
    assert editor.evaluate("work", "[border.scale(n) + point.x for n in many[:2]]") == "[4, 6]"
    editor.evaluate("work", "many = []")
    with pytest.raises(DebuggerError, match="NameError"):
        editor.evaluate("work", "absent")
    assert (editor.step("next"), editor.evaluate("scale", "total")) == ("result", "43")
    assert (editor.step("continue"), editor.output.text) == ("exited", "3 0\n")


def test_a_repr_may_be_a_subclass_of_str(editor):
    editor.script(
        "class Text(str):\n"
        "    def __repr__(self): return self\n"
        "    __str__ = __repr__\n"
        "word = Text('odd')\n"
        "holder = Text('holder')\n"
        "vars(holder)[word] = {word: 1}\n"
        "print('done')  # end\n"
    )
    editor.run("end")
    editor.stopped()
    shown = editor.locals("<module>")
    assert (shown["word"]["value"], editor.evaluate("<module>", "word")) == ("odd", "odd")
    assert list(editor.children(editor.children(shown["holder"])["odd"])) == ["odd"]
    assert (editor.step("continue"), editor.output.text) == ("exited", "done\n")


def test_an_expression_that_never_ends_is_given_up(editor):
    editor.script(VALUES + "work(lambda: border.scale(21))")
    editor.run((CPP, "total"))
    editor.stopped()
    with pytest.raises(DebuggerError, match="given up"):
        editor.evaluate("work", "lock.acquire()")
    assert editor.evaluate("work", "point.x") == "3"
    assert editor.step("continue") == "exited"


def test_a_crash_has_the_merged_stack_and_values_that_are_only_read(editor, python):
    editor.script(VALUES + "work(lambda: border.apply(lambda n: border.crash()))")
    editor.run()
    assert (editor.stopped(), editor.stop["reason"], "SIGSEGV" in editor.stop["text"]) == ("crash", "exception", True)
    inner = "<lambda>" if python == "3.10" else "<lambda>.<locals>.<lambda>"
    assert editor.names() == ["crash", inner, "apply", "<lambda>", "work", "<module>"]
    table = editor.locals("work")["table"]
    assert table["value"] == repr({"a": [1, 2.5, None], "é": (True, b"x", -(2**70))})
    assert editor.children(editor.children(table)["'a'"])["[1]"]["value"] == "2.5"
    assert editor.evaluate("work", "point").startswith("<Point at")
    with pytest.raises(DebuggerError, match=r"cannot safely run.*crashed"):
        editor.evaluate("work", "point.x")
    assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 139)


@pytest.mark.parametrize("rival", [False, True])
def test_without_the_gil_python_runs_only_if_nobody_else_has_it(editor, python, rival):
    # Summing a range never leaves C, and so keeps the GIL. A free-threaded Python could not even collect garbage then.
    numbers = "(n for n in range(10**12))" if python.endswith("t") else "range(10**12)"
    busy = f"threading.Thread(target=sum, args=[{numbers}], daemon=True).start()" if rival else "None"
    later = f"threading.Timer(0.02, lambda: {busy}).start()"
    editor.script(f"{VALUES}work(lambda: ({later}, border.unlocked()))")
    editor.run((CPP, "without the GIL"))
    editor.stopped()
    assert editor.evaluate("work", "table").startswith("{'a': [1, 2.5")
    if rival and not python.endswith("t"):
        with pytest.raises(DebuggerError, match="holds the GIL"):
            editor.evaluate("work", "point.x")
    else:
        assert editor.evaluate("work", "point.x") == "3"


def test_a_throw_if_asked_and_an_uncaught_exception(editor):
    editor.script("import border\ndef work(n):\n    border.fail()  # call\nwork(5)\n")
    editor.begin()
    editor.call("setExceptionBreakpoints", filters=["uncaught", "throw"])
    editor.call("configurationDone")
    assert (editor.stopped(), editor.names()) == ("throw", ["fail", "work", "<module>"])
    assert (editor.step("continue"), editor.names()) == ("call", ["work", "<module>"])
    assert editor.call("exceptionInfo", threadId=editor.thread)["exceptionId"] == "ValueError"
    assert editor.evaluate("work", "n + 1") == "6"
    assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 1)
    assert "ValueError: thrown" in editor.output.text


def test_conditions_log_points_and_a_line_without_code(editor):
    editor.script("import border\nfor n in range(5):\n    # blank\n    border.scale(n)  # call\n    m = n  # log\n")
    editor.begin()
    asked = [
        {"line": 3, "condition": "n == 1"},
        {"line": 5, "logMessage": "at {n * 10}"},
        {"line": 5, "condition": "("},
    ]
    points = editor.call("setBreakpoints", source={"path": str(editor.root / "main.py")}, breakpoints=asked)
    assert [(point["verified"], point["line"]) for point in points["breakpoints"]] == [(True, 4), (True, 5), (False, 5)]
    assert not editor.set(CPP, "twice", condition="n == 3")[0]["verified"]
    editor.call("configurationDone")
    assert (editor.stopped(), editor.evaluate("<module>", "n")) == ("call", "1")
    assert editor.event("breakpoint")["body"]["breakpoint"]["verified"]
    assert (editor.step("continue"), editor.evaluate("twice", "n")) == ("twice", "3")
    assert editor.step("continue") == "exited"
    assert editor.adapter.console.text.split("\n")[:5] == [f"at {n}" for n in range(0, 50, 10)]


def test_two_breakpoints_that_bind_to_one_line_both_count(editor):
    editor.script("for n in range(5):\n    # blank\n    m = n  # body\n")
    editor.begin()
    asked = [{"line": 2, "condition": "n == 1"}, {"line": 3, "condition": "n == 3"}]
    editor.call("setBreakpoints", source={"path": str(editor.root / "main.py")}, breakpoints=asked)
    editor.call("configurationDone")
    assert (editor.stopped(), editor.evaluate("<module>", "n")) == ("body", "1")
    assert (editor.step("continue"), editor.evaluate("<module>", "n")) == ("body", "3")
    assert editor.step("continue") == "exited"


def test_a_breakpoint_that_cannot_bind_says_why(editor, border):
    border.write("bare.c", "int one(void) {\n    return 1;  // one\n}\n")
    subprocess.run(["gcc", "-shared", "bare.c", "-o", "bare.so"], cwd=border.root, env=border.environ, check=True)
    editor.script("import ctypes\nctypes.CDLL('./bare.so').one()\n")
    editor.run(("bare.c", "one"))
    assert editor.stopped() == "exited"
    assert editor.event("breakpoint")["body"]["breakpoint"]["message"].startswith("no-debug-info: bare.so")


def test_breakpoints_and_pause_while_it_runs(editor):
    editor.script(
        "import border\nprint('ready')\ngo = False\nwhile not go:\n    border.scale(1)  # loop\nborder.spin()\n"
    )
    editor.run()
    wait_until(lambda: "ready" in editor.output.text)
    for file, mark in (("main.py", "loop"), (CPP, "twice")):
        editor.set(file, mark)
        assert editor.stopped() == mark
        editor.set(file)
        editor.call("continue", threadId=editor.thread)
    editor.step("pause")
    assert editor.stop["reason"] == "pause"
    editor.set("main.py", "loop")
    editor.step("continue")
    editor.set("main.py")
    editor.evaluate("<module>", "go = True")
    editor.call("continue", threadId=editor.thread)
    while editor.step("pause") != "spin":
        editor.call("continue", threadId=editor.thread)
    assert (editor.names(), editor.evaluate("<module>", "go")) == (["spin", "<module>"], "True")
    assert [thread["name"] for thread in editor.call("threads")["threads"]] == ["Main thread"]
    editor.evaluate("spin", "spinning = false")
    assert editor.step("continue") == "exited"


def test_the_thread_that_evaluates_is_gone_with_its_answer(editor):
    editor.script(
        "import border, threading, time\n"
        "class Slow:\n"
        "    def __del__(self):\n"
        "        end = time.monotonic() + 0.2\n"
        "        while time.monotonic() < end: pass\n"
        "local = threading.local()\n"
        "border.unlocked()\n"
    )
    editor.run((CPP, "without the GIL"))
    assert editor.stopped() == "without the GIL"
    # The thread holds the GIL while it ends.
    editor.evaluate("<module>", "local.value = Slow()")
    assert [thread["name"] for thread in editor.call("threads")["threads"]] == ["Main thread"]
    assert editor.evaluate("<module>", "1 + 1") == "2"


def test_a_module_with_its_arguments_folder_variables_and_input(editor, border):
    code = "import os, sys\nprint(sys.argv[1:], os.path.basename(os.getcwd()), os.environ['A'], input())\nexit(3)"
    border.write("sub/tool.py", code)
    editor.run(program="", module="tool", args=["a b", "${file}"], cwd="sub", env={"A": "it's"})
    editor.call("evaluate", expression="typed", context="repl")
    assert (editor.stopped(), editor.stop["exitCode"]) == ("exited", 3)
    assert editor.output.text == "['a b', '${file}'] sub it's typed\n"


def test_the_editors_terminal(editor):
    editor.script("print('got', input())\n")
    editor.call("initialize", supportsRunInTerminalRequest=True)
    launched = editor.adapter.send("launch", {"program": "main.py", "console": "integratedTerminal"})
    asked = editor.adapter.inbox.take(lambda message: message.get("command") == "runInTerminal")
    ours, theirs = os.openpty()
    helper = subprocess.Popen(asked["arguments"]["args"], stdin=theirs, stdout=theirs)
    framing.write_message(editor.process.stdin, {"type": "response", "request_seq": asked["seq"], "success": True})
    editor.adapter.reply(launched)
    editor.call("configurationDone")
    os.write(ours, b"typed\n")
    assert editor.stopped() == "exited"
    assert b"got typed" in os.read(ours, 1000)
    editor.call("disconnect")
    helper.wait(10)


@pytest.mark.parametrize("ending", ["disconnect", "kill"])
def test_nothing_outlives_the_session(editor, ending):
    child = "subprocess.Popen(['sleep', '600'], start_new_session=True)"
    editor.script(f"import subprocess, time\n{child}\ntime.sleep(0.1)\ntime.sleep(600)  # wait\n")
    editor.run("wait")
    editor.stopped()
    family = psutil.Process(editor.process.pid).children(recursive=True)
    assert {"gdb", "sleep"} <= {member.name() for member in family}
    editor.call("continue", threadId=editor.thread)
    editor.call("disconnect") if ending == "disconnect" else editor.process.kill()
    wait_until(lambda: not any(map(is_running, family)), 15)


def test_a_wrong_launch_request_says_what_is_wrong(editor):
    for arguments, said in (({"program": "absent.py"}, "absent.py"), ({"module": "a"}, "exactly one")):
        with pytest.raises(DebuggerError, match=said):
            editor.begin(**arguments)


def test_a_python_object_in_a_native_frame_expands_a_page_at_a_time(editor):
    editor.script("import border\nborder.scale([{'a': (1, 'x')}, *range(10**6)])\n")
    editor.run((CPP, "scale"))
    editor.stopped()
    listed = editor.locals("scale")["argument"]
    assert [child["value"] for child in editor.children(listed, start=7, count=2).values()] == ["6", "7"]
    inner = editor.children(editor.children(listed, start=0, count=1)["[0]"])["'a'"]
    assert (inner["value"], editor.children(inner)["[1]"]["value"]) == ("(1, 'x')", "'x'")

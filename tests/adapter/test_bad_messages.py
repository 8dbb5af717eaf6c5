"""What the adapter does with a wrong message, and with an error of its own."""

import json
import sys

import psutil
import pytest

from devenv.target.errors import DebuggerError
from tests.adapter.client import Editor
from tests.adapter.test_framing import framed
from tests.support import is_running, wait_until

SCRIPT = "import time\nanswer = 42\ntime.sleep(0.01)  # wait\ntime.sleep(600)  # sleep\n"
THREADS = {"seq": 900, "type": "request", "command": "threads"}
BODY = json.dumps(THREADS).encode()


def without(name):
    return framed({key: value for key, value in THREADS.items() if key != name})


def nested(levels):
    return framed(BODY[:-1] + b', "arguments": {"a": ' + b"[" * levels + b"]" * levels + b"}}")


# The bytes, the request number of the response, and what the response says.
MESSAGES = [
    *((framed(body), 0, "not a JSON object") for body in (b"[]", b"null", b"7", b'"text"')),
    *((framed(body), 0, "not valid JSON") for body in (b"", b"{", b"\xff\xfe", b"9" * 5000)),
    (framed(BODY[:-1]), 900, "not valid JSON"),
    (nested(99), 900, "more than 100 levels"),
    (nested(100_000), 900, "more than 100 levels"),
    *(
        (b"Content-Length: %b\r\n\r\n%b" % (length, BODY), 0, "`Content-Length` must be a number")
        for length in (b"many", b"", b"-5", b"1.5", b"9" * 30)
    ),
    (BODY, 900, "no `Content-Length`"),
    (b"Content-Type: text\r\n\r\n", 0, "no `Content-Length`"),
    (b"x" * 200_000, 0, "no `Content-Length`"),
    (without("seq"), 0, "`seq` is missing"),
    (without("type"), 900, "`type` is missing"),
    (without("command"), 900, "`command` is missing"),
    (framed(THREADS | {"seq": "1"}), 0, "`seq` must be a whole number"),
    (framed(THREADS | {"seq": True}), 0, "`seq` must be a whole number"),
    (framed(THREADS | {"type": "event"}), 900, "`type` is wrong"),
    (framed(THREADS | {"type": ["request"]}), 900, "`type` is wrong"),
    (framed(THREADS | {"command": 5}), 900, "`command` must be a string"),
    (framed(THREADS | {"command": "fly"}), 900, "does not support `fly`"),
    (framed(THREADS | {"arguments": [1]}), 900, "`arguments` must be an object"),
    (framed(THREADS | {"arguments": "a"}), 900, "`arguments` must be an object"),
]
SOURCE = {"source": {"path": "main.py"}}
REQUESTS = [
    ("setBreakpoints", {}, "`source` is missing"),
    ("setBreakpoints", {"source": "main.py"}, "`source` must be an object"),
    ("setBreakpoints", {"source": {"path": 1}}, "`source.path` must be a string"),
    ("setBreakpoints", {"source": {"path": "a\0"}}, "`source` holds a NUL"),
    ("setBreakpoints", {"source": {"path": "a" * 5000}, "breakpoints": [{"line": 1}]}, "name too long"),
    ("setBreakpoints", SOURCE | {"breakpoints": 3}, "`breakpoints` must be a list"),
    ("setBreakpoints", SOURCE | {"breakpoints": [{}]}, "`breakpoints[0].line` is missing"),
    ("setBreakpoints", SOURCE | {"breakpoints": [{"line": "3"}]}, "`breakpoints[0].line` must be a whole"),
    ("setBreakpoints", SOURCE | {"breakpoints": [{"line": 3, "condition": 1}]}, "`breakpoints[0].condition`"),
    ("setFunctionBreakpoints", {"breakpoints": ["f"]}, "`breakpoints[0]` must be an object"),
    ("setExceptionBreakpoints", {"filters": 1}, "`filters` must be a list"),
    ("stackTrace", {}, "`threadId` is missing"),
    ("stackTrace", {"threadId": 1, "levels": "all"}, "`levels` must be a whole number"),
    ("scopes", {"frameId": [1]}, "`frameId` must be a whole number"),
    ("variables", {}, "`variablesReference` is missing"),
    ("variables", {"variablesReference": 1, "count": -1}, "`count` is wrong"),
    ("evaluate", {}, "`expression` is missing"),
    ("evaluate", {"expression": "\ud800"}, "`expression` holds a NUL or a lone surrogate"),
    ("next", {"threadId": "1"}, "`threadId` must be a whole number"),
    ("initialize", {}, "cannot follow a launch"),
    ("launch", {"program": "main.py"}, "cannot follow a launch"),
    ("configurationDone", {}, "already sent"),
]


@pytest.fixture
def project(bare):
    bare.write("main.py", SCRIPT)
    return bare


def send(editor, content):
    editor.process.stdin.write(content)
    editor.process.stdin.flush()


def response(editor):
    return editor.adapter.inbox.take(lambda message: message["type"] == "response")


def refusal(editor, command, arguments):
    with pytest.raises(DebuggerError) as raised:
        editor.call(command, **arguments)
    return str(raised.value)


def gdb_and_program(editor):
    (gdb,) = (child for child in psutil.Process(editor.process.pid).children() if child.name() == "gdb")
    assert gdb.children()
    return [gdb, *gdb.children(recursive=True)]


def test_each_malformed_message_gets_an_error_and_the_session_goes_on(project):
    with Editor(project) as editor:
        editor.run("wait")
        assert editor.stopped() == "wait"
        family = gdb_and_program(editor)
        for content, number, problem in MESSAGES:
            send(editor, content)
            answer = response(editor)
            assert (answer["success"], answer["request_seq"]) == (False, number), content[:80]
            assert problem in answer["message"], content[:80]
            assert "body" in answer
            assert editor.call("threads")["threads"]
        for command, arguments, problem in REQUESTS:
            assert problem in refusal(editor, command, arguments)
        assert editor.evaluate("<module>", "answer") == "42"
        assert editor.step("next") == "sleep"
    wait_until(lambda: not any(map(is_running, family)), 15)


def test_what_the_adapter_relies_on_or_serves_is_claimed(project):
    with Editor(project) as editor:
        claimed = editor.call("initialize", adapterID="devenv")
    assert (claimed["supportsModulesRequest"], claimed["supportsANSIStyling"]) == (True, True)


@pytest.mark.parametrize("error", [-5, 5, 5000])
def test_a_wrong_length_does_not_cost_the_next_request(project, error):
    with Editor(project) as editor:
        send(editor, b"Content-Length: %d\r\n\r\n%b" % (len(BODY) + error, BODY))
        assert editor.call("threads") == {"threads": []}
        answer = response(editor)
        assert (answer["success"], answer["request_seq"]) == (False, 900)


def test_input_that_ends_within_a_message_ends_the_session(project):
    with Editor(project) as editor:
        editor.run("wait")
        editor.stopped()
        family = gdb_and_program(editor)
        send(editor, framed(THREADS)[:-3])
    assert "but the body has" in response(editor)["message"]
    wait_until(lambda: not any(map(is_running, family)), 15)


def test_a_response_from_the_editor_gets_no_answer(project):
    with Editor(project) as editor:
        send(editor, framed({"seq": 1, "type": "response", "request_seq": 7, "success": False}) + nested(98))
        answer = response(editor)
        assert (answer["success"], answer["request_seq"]) == (True, 900)


def test_requests_out_of_order_and_wrong_launches_leave_a_launch_possible(project):
    with Editor(project) as editor:
        for command in ("configurationDone", "continue", "next", "pause", "stackTrace", "scopes", "exceptionInfo"):
            assert "send `launch` or `attach` first" in refusal(editor, command, {"threadId": 1})
        wrong = {"program": [], "args": 1, "env": [{"name": []}], "cwd": {}, "followChildren": "no", "console": 1}
        for key, value in wrong.items():
            assert f"`{key}`" in refusal(editor, "launch", {"program": "main.py", key: value})
        editor.begin(program="", code="print('ran')")
        assert "not stopped" in refusal(editor, "next", {"threadId": 1})
        editor.call("configurationDone")
        editor.event("terminated")
        assert editor.output.text == "ran\n"
        assert "cannot follow a launch" in refusal(editor, "launch", {"program": "main.py"})


def broken(project, method):
    """An editor whose adapter has a bug in this method of `Session`."""
    code = (
        "from devenv.mixed.session import Session; from devenv.entry import main\n"
        f"Session.{method} = lambda *arguments: 1 / 0; main()"
    )
    return Editor(project, [sys.executable, "-c", code, "dap"])


@pytest.mark.parametrize(("method", "commands"), [("resume", ["continue"]), ("pause_now", ["continue", "pause"])])
def test_a_bug_outside_a_request_ends_the_session_and_its_processes(project, method, commands):
    editor = broken(project, method)
    editor.run("sleep")
    editor.stopped()
    family = gdb_and_program(editor)
    for command in commands:
        editor.call(command, threadId=editor.thread)
    editor.event("terminated")
    wait_until(lambda: not any(map(is_running, family)), 15)
    editor.call("disconnect")
    with pytest.raises(AssertionError, match="ZeroDivisionError"), editor:
        pass


def test_a_bug_in_an_event_handler_ends_the_session(project):
    editor = broken(project, "agent_config")
    editor.run()
    editor.event("terminated")
    assert "gdb" not in {child.name() for child in psutil.Process(editor.process.pid).children()}
    with pytest.raises(AssertionError, match="ZeroDivisionError"), editor:
        pass


def test_the_test_editor_notices_a_bug_in_a_response_that_nobody_read(project):
    editor = broken(project, "pause")
    editor.begin()
    editor.adapter.send("pause", {})
    with pytest.raises(AssertionError, match="bug in devenv"), editor:
        pass

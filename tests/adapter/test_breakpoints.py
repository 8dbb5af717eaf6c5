"""Hit counts, conditions, function breakpoints, watchpoints, the stop on entry, and when a breakpoint is verified."""

import pytest

from devenv.mixed import hit_counts
from tests.adapter.client import Editor
from tests.support import Workspace, conda_tools, python_spec

CPP = "border.cpp"
LOOP = "import border\nfor n in range(1, 10):\n    border.scale(n)  # call\n"


def values_at_stops(editor, function, expression):
    found = []
    place = editor.stopped()
    while place != "exited":
        found.append(editor.evaluate(function, expression))
        place = editor.step("continue")
    return " ".join(found)


@pytest.mark.parametrize(
    ("text", "hits"),
    [("3", [3]), ("== 3", [3]), (">7", [8, 9]), (">= 8", [8, 9]), ("<3", [1, 2]), ("%4", [4, 8]), ("%4 == 0", [4, 8])],
)
def test_the_hits_of_a_hit_count(text, hits):
    reached, so_far = [], 0
    while (so_far := so_far + hit_counts.to_skip(hit_counts.parse(text), so_far) + 1) < 10:
        reached.append(so_far)
    assert reached == hits


@pytest.mark.parametrize(("file", "mark", "function"), [("main.py", "call", "<module>"), (CPP, "twice", "twice")])
def test_a_hit_count_counts_where_the_condition_holds(editor, file, mark, function):
    editor.script(LOOP)
    editor.begin()
    for wrong in ("often", "0", "%0"):
        (refused,) = editor.set(file, mark, hitCondition=wrong)
        assert (refused["verified"], "hit" in refused["message"]) == (False, True)
    editor.set(file, mark, hitCondition="%3", condition="n != 2")
    editor.call("configurationDone")
    assert values_at_stops(editor, function, "n") == "4 7"


@pytest.mark.parametrize(
    ("condition", "stops_at"),
    [('shape.name == "square"', '"square"'), ('"square" != pointer->name && shape.unit == "cm"', '"box" "squares"')],
)
def test_a_string_is_compared_with_a_literal(editor, condition, stops_at):
    editor.script("import border\nfor name in ('box', 'square', 'squares'):\n    border.measure(name)\n")
    editor.begin()
    editor.set(CPP, "measured", condition=condition)
    editor.call("configurationDone")
    assert values_at_stops(editor, "measure", "shape.name") == stops_at
    assert editor.adapter.console.text == ""


def test_a_class_with_no_printer_is_compared_by_its_own_operator(editor):
    editor.script("import border\nfor name in ('inch', 'metre'):\n    border.count(name)\n")
    editor.begin()
    editor.set(CPP, "counted", condition='unit == "m"')
    editor.call("configurationDone")
    assert (values_at_stops(editor, "<module>", "name"), editor.adapter.console.text) == ("'metre'", "")


def test_a_condition_that_cannot_be_evaluated_says_so(editor):
    editor.script("import border\nborder.measure('box')  # call\n")
    editor.begin()
    editor.set("main.py", "call", condition="absent")
    editor.set(CPP, "measured", condition='area == "box"')
    editor.call("configurationDone")
    assert [editor.stopped(), editor.step("continue")] == ["call", "measured"]
    python, native = editor.adapter.console.text.splitlines()
    assert python.startswith("The condition `absent` failed: NameError")
    assert native == 'The condition `area == "box"` failed: a `long` cannot be compared with a string'


FUNCTIONS = """
import border, json
def count(n):
    while n:  # count
        n -= 1
def items():
    yield 1  # items
    yield 2
def scale(n):
    return border.scale(n)  # wrapper
def loads():
    pass
count(2), list(items()), count(0), json.loads("1"), scale(1), json.dumps(1)
"""


def test_function_breakpoints_in_both_languages(editor):
    editor.script(FUNCTIONS)
    editor.begin()
    names = [{"name": name} for name in ("count", "__main__.items", "scale", "loads", "json.dumps")]
    points = editor.call("setFunctionBreakpoints", breakpoints=names)["breakpoints"]
    assert not any(point["verified"] for point in points)
    editor.call("configurationDone")
    assert (editor.stopped(), editor.stop["reason"]) == ("count", "function breakpoint")
    assert editor.stop["hitBreakpointIds"] == [points[0]["id"]]
    assert [editor.step("continue") for _ in range(4)] == ["items", "count", "wrapper", "scale"]
    editor.step("continue")
    assert (editor.frames()[0]["name"], editor.step("continue")) == ("dumps", "exited")


@pytest.mark.parametrize(
    ("function", "condition"),
    [
        ("main", ""),
        ("main", "len(__name__) > 1"),
        # The agent calls libc's function of this name.
        ("connect", ""),
        ("twice", "n > 1 && n < 3"),
        ("twice", "n == 2"),
    ],
)
def test_a_function_breakpoint_passes_the_namesakes_that_are_not_meant(editor, function, condition):
    definitions = "".join(f"def {name}():\n    pass\n" for name in ("main", "connect", "twice"))
    editor.script(f"import border\n{definitions}main(), connect(), twice(), border.scale(1), border.scale(2)\n")
    editor.begin()
    editor.call("setFunctionBreakpoints", breakpoints=[{"name": function, "condition": condition}])
    editor.call("configurationDone")
    assert editor.stopped() == ("twice" if function == "twice" else "pass")
    assert (editor.names()[:1], editor.step("continue")) == ([function], "exited")


def test_a_check_of_a_native_function_does_not_stop_in_its_python_namesake(border):
    border.write("main.py", "import border\ndef scale(): pass\nscale()\n")
    assert border.check("scale", "--debugger", "mixed", "--", "python", "main.py")["verdict"] == "missed"


def watch(editor, *points, **keys):
    asked = [{"dataId": point["dataId"], **keys} for point in points]
    return editor.call("setDataBreakpoints", breakpoints=asked)["breakpoints"]


def test_a_watchpoint_on_a_local_ends_with_its_function(editor):
    editor.script("import border\nborder.measure('box')\nborder.measure('box')\n")
    editor.run((CPP, "turns"))
    editor.stopped()
    editor.set(CPP)

    def describe(frame, name):
        return editor.call(
            "dataBreakpointInfo", variablesReference=editor.scope(frame)["variablesReference"], name=name
        )

    assert "too many to watch" in describe("measure", "shape")["description"]
    assert editor.call("dataBreakpointInfo", frameId=editor.frame("<module>"), name="border")["dataId"] is None
    assert watch(editor, describe("measure", "area"), condition="area > 12")[0]["verified"]
    editor.step("continue")
    assert (editor.stop["reason"], editor.stop["text"]) == ("data breakpoint", "`area` changed from 12 to 24")
    editor.step("continue")
    assert (editor.names(), editor.evaluate("measure", "area")) == (["measure", "<module>"], "36")
    assert editor.step("continue") == "exited"
    assert "The function that had `area` has returned" in editor.adapter.console.text


def test_a_breakpoint_where_two_watchpoints_end(editor):
    editor.script("import border\nborder.count('m')\n")
    editor.run((CPP, "counts"), (CPP, "counted"))
    editor.stopped()
    frame = editor.frame("count_twice")
    watch(editor, *(editor.call("dataBreakpointInfo", frameId=frame, name=name) for name in ("first", "second")))
    assert [editor.step("continue") for _ in range(3)][-1] == "counted"
    assert editor.adapter.console.text.count("has returned") == 2


def test_a_watchpoint_on_a_global_lasts_until_it_is_removed(editor):
    editor.script("import border\nfor n in range(4):\n    border.measure('box')\n")
    editor.run((CPP, "measured"))
    editor.stopped()
    editor.set(CPP)
    visits = editor.call("dataBreakpointInfo", frameId=editor.frame("measure"), name="visits")
    stale = {"dataId": "from an earlier session"}
    assert [point["verified"] for point in watch(editor, visits, stale, hitCondition=">1")] == [True, False]
    editor.step("continue")
    assert (editor.names()[0], editor.stop["text"]) == ("visit", "`visits` changed from 1 to 2")
    watch(editor)
    assert editor.step("continue") == "exited"


@pytest.mark.parametrize("is_asked", [True, False])
def test_stop_on_entry(editor, is_asked):
    editor.script("import json  # first\nprint('done')\n")
    editor.run(stopOnEntry=is_asked)
    if is_asked:
        assert (editor.stopped(), editor.stop["reason"]) == ("first", "entry")
        editor.call("continue", threadId=editor.thread)
    assert editor.stopped() == "exited"


def test_lines_from_zero(editor):
    editor.script("a = 1\nb = 2\nc = 3\n")
    editor.call("initialize", linesStartAt1=False, columnsStartAt1=False)
    editor.call("launch", program="main.py")
    assert editor.set("main.py", 1)[0]["line"] == 1
    editor.call("configurationDone")
    editor.stopped()
    assert (editor.frames()[0]["line"], editor.frames()[0]["column"], list(editor.locals("<module>"))) == (1, 0, ["a"])


@pytest.mark.parametrize("folder", ["installed", "source"])
def test_a_breakpoint_in_a_copy_that_is_not_imported_is_not_verified(editor, border, folder):
    for copy in ("installed", "source"):
        border.write(f"{copy}/pack/__init__.py", "")
        border.write(f"{copy}/pack/tool.py", "value = 1  # value\n")
    editor.script("import pack.tool\nprint()  # end\n")
    editor.run((f"{folder}/pack/tool.py", "value"), "end", env={"PYTHONPATH": "installed"})
    if folder == "installed":
        assert editor.stopped() == "value"
        assert editor.adapter.inbox.poll(lambda message: message.get("event") == "breakpoint", 0) is None
    else:
        assert editor.stopped() == "end"
        point = editor.event("breakpoint")["body"]["breakpoint"]
        other = border.root / "installed/pack/tool.py"
        assert point["message"] == f"shadowed-library: the program has imported `pack.tool` from {other}"
        assert not point["verified"]


def test_a_python_breakpoint_without_the_agent_is_not_verified(editor):
    editor.script("print()  # line\n")
    editor.begin(pythonArgs=["-uI"])
    (point,) = editor.set("main.py", "line")
    assert (point["verified"], "`python -uI`" in point["message"]) == (False, True)


@pytest.mark.slow
def test_an_older_python_is_refused_by_name_and_native_code_still_stops(toolchain, tmp_path):
    path = f"{conda_tools(python_spec('3.9'), folder=tmp_path)}/bin:{toolchain}/bin:/usr/bin:/bin"
    workspace = Workspace(tmp_path, {"DEVENV_DEBUG_RUNTIME": "system", "PATH": path})
    workspace.write("one.c", "int one(void) {\n    return 1;  // one\n}\n")
    workspace.write("main.py", "import ctypes\nctypes.CDLL('./one.so').one()  # call\n")
    workspace.devenv("run", "--", "gcc", "-g", "-shared", "one.c", "-o", "one.so")
    with Editor(workspace) as editor:
        editor.run("call", ("one.c", "one"))
        assert editor.stopped() == "one"
        refusal = editor.adapter.inbox.take(lambda message: "cannot debug" in str(message.get("body")))
        assert not refusal["body"]["breakpoint"]["verified"]
        assert "cannot debug cpython 3.9" in editor.adapter.console.text


@pytest.mark.parametrize(("program", "callers"), [("broken.py", []), ("main.py", ["<module>"])])
def test_a_syntax_error_stops_at_its_line(editor, border, program, callers):
    border.write("broken.py", "a = 1\nb = = 2  # wrong\n")
    editor.script("import broken\n")
    editor.run(program=program)
    assert (editor.stopped(), editor.names()) == ("wrong", ["<syntax error>", *callers])
    assert editor.stop["text"].startswith("SyntaxError: ")
    assert editor.call("scopes", frameId=editor.frame("<syntax error>"))["scopes"] == []
    assert (editor.step("next"), editor.stop["exitCode"]) == ("exited", 1)

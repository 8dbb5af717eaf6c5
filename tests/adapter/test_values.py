"""Changing values, naming them for a watch, hovers, whole values and completions."""

import pytest

from devenv.target.errors import DebuggerError

CPP = "border.cpp"
SCRIPT = """
import border, collections
class Point:
    def __init__(self):
        self.x = 3
    @property
    def counted(self):
        calls.append(1)
calls, limit, shadowed = [], 1, "global"
def work(n):
    point, table, fixed, shadowed = Point(), {"a": [1, 2], Point: 0}, (1, 2), "local"
    lazy, text = collections.defaultdict(list), "x" * 5000 + "end"
    measured = border.measure("square" + "!" * 900 + "end")  # call
    print(n, point.x, list(table.values()), limit, globals()["shadowed"], measured, calls, dict(lazy))
work(1)
"""
UNCHANGED = "1 3 [[1, 2], 0] 1 global 73 [] {}\n"


@pytest.fixture
def stopped(editor):
    """Stopped in C++, under the Python function `work`."""
    editor.script(SCRIPT)
    editor.run((CPP, "turns"))
    assert editor.stopped() == "turns"
    editor.set(CPP)
    return editor


def output(editor):
    assert editor.step("continue") == "exited"
    return editor.output.text


def change(editor, holder, name, value):
    return editor.call("setVariable", variablesReference=holder["variablesReference"], name=name, value=value)["value"]


def test_set_value_on_both_sides(stopped):
    python = stopped.locals("work")
    assert change(stopped, stopped.scope("work"), "n", "n + 6") == "7"
    change(stopped, python["point"], "x", "'three'")
    change(stopped, stopped.children(python["table"])["'a'"], "[1]", "20")
    change(stopped, python["table"], "<class '__main__.Point'>", "5")
    change(stopped, stopped.scope("work", 1), "shadowed", "'changed'")
    with pytest.raises(DebuggerError, match="cannot be changed"):
        change(stopped, python["fixed"], "[0]", "2")
    with pytest.raises(DebuggerError, match="NameError"):
        change(stopped, stopped.scope("work"), "n", "absent")

    assert change(stopped, stopped.scope("measure"), "area", "50 * 2") == "100"
    change(stopped, stopped.children(stopped.locals("measure")["pointer"])["sides"], "0", "10")
    # This would set the pointer to 5.
    with pytest.raises(DebuggerError, match="shown by a printer"):
        change(stopped, stopped.scope("measure"), "argument", "5")
    assert output(stopped) == "7 three [[1, 20], 5] 1 changed 441 [] {}\n"


def test_set_expression_on_both_sides(stopped):
    for frame, target, value in [
        ("work", "n", "8"),
        ("work", "limit", "9"),
        ("work", "table['a'][0]", "10"),
        ("measure", "shape.sides[1]", "1"),
    ]:
        assert (
            stopped.call("setExpression", frameId=stopped.frame(frame), expression=target, value=value)["value"]
            == value
        )
    assert output(stopped) == "8 3 [[10, 2], 0] 9 global 19 [] {}\n"


def test_each_name_for_a_watch_gives_its_value(stopped):
    def named(frame, holder, depth):
        for child in stopped.children(holder).values():
            if "evaluateName" in child:
                yield child["evaluateName"]
                if not child["variablesReference"]:
                    assert stopped.evaluate(frame, child["evaluateName"], "watch") == child["value"]
            if depth and child["variablesReference"]:
                yield from named(frame, child, depth - 1)

    assert {"n", "point.x", "table['a'][1]", "fixed[0]"} <= set(named("work", stopped.scope("work"), 2))
    assert {"area", "shape.sides[1]", "pointer.name"} <= set(named("measure", stopped.scope("measure"), 2))
    assert "evaluateName" not in stopped.children(stopped.scope("work", 1))["shadowed"]


def test_an_item_of_a_vector_can_be_watched_and_changed(editor):
    editor.script("import border\nprint(border.scale(21))")
    editor.run((CPP, "total"))
    editor.stopped()
    steps = editor.locals("scale")["steps"]
    assert editor.evaluate("scale", editor.children(steps)["[1]"]["evaluateName"], "watch") == "22"
    change(editor, steps, "[0]", "100")
    assert output(editor) == "201\n"


def test_a_hover_changes_nothing(stopped):
    harmless = [("work", "point.x + 1", "4"), ("work", "table['a'][1:]", "[2]"), ("measure", "area == 0", "true")]
    for frame, text, value in harmless:
        assert stopped.evaluate(frame, text, "hover") == value
    for text in ("n=7", "(n := 7)", "calls.append(1)", "point.counted", "lazy['key']", "point.x.real.bit_length()"):
        with pytest.raises(DebuggerError, match="a hover does not"):
            stopped.evaluate("work", text, "hover")
    for text in ("area=7", "area++", "area <<= 1", "visit()", "-exec set var area = 7"):
        with pytest.raises(DebuggerError, match=r"a hover does not|may-call-functions"):
            stopped.evaluate("measure", text, "hover")
    assert stopped.evaluate("measure", "twice(4)") == "8"
    assert output(stopped) == UNCHANGED


def test_a_copied_value_is_whole(stopped):
    assert stopped.evaluate("work", "text", "clipboard") == repr("x" * 5000 + "end")
    assert stopped.evaluate("measure", "shape.name", "clipboard") == '"square' + "!" * 900 + 'end"'
    assert "end" not in stopped.evaluate("work", "text", "watch")
    assert "!" * 900 not in stopped.evaluate("measure", "shape.name", "watch")


def test_completions(stopped):
    def offered(frame, text, column=None):
        listed = stopped.call("completions", frameId=stopped.frame(frame), text=text, column=column or len(text) + 1)
        return [target["label"] for target in listed["targets"]]

    assert offered("work", "1 + poi") == ["point"]
    assert offered("work", "point.") == ["counted", "x"]
    assert offered("work", "table['a'].app + 1", column=15) == ["append"]
    assert offered("work", "point.counted.") == offered("work", "calls.append(1).") == []
    assert offered("measure", "ar") == ["area", "argument"]
    assert offered("measure", "pointer->si") == offered("measure", "shape.s") == ["sides"]
    assert output(stopped) == UNCHANGED


def test_children_without_a_count_and_by_filter(editor):
    editor.script("some, many = list(range(2000)), list(range(20_000))\nprint()  # end")
    editor.run("end")
    editor.stopped()
    scope, names = editor.scope("<module>"), editor.locals("<module>")
    assert len(editor.children(names["some"])) == len(editor.children(names["some"], filter="indexed")) == 2000
    assert editor.children(names["some"], filter="named") == editor.children(scope, filter="indexed") == {}
    assert list(editor.children(scope, filter="named")) == ["some", "many"]
    assert editor.children(names["many"])["..."]["value"] == "only the first 10,000 are listed"


def test_a_source_that_only_the_program_has(editor):
    cell = "def cell():\n    return border.scale(1)\n"
    editor.script(
        f"import border, linecache\ncell, name = {cell!r}, '/absent/ipykernel_1/2.py'\n"
        "linecache.cache[name] = (len(cell), None, cell.splitlines(True), name)\n"
        "exec(compile(cell, name, 'exec'))\nexec(compile('cell()', '/absent/unknown.py', 'exec'))\n"
    )
    editor.run((CPP, "scale"))
    editor.stopped()
    _, known, unknown, _ = editor.frames()
    assert editor.call("source", sourceReference=known["source"]["sourceReference"])["content"] == cell
    assert (known["line"], "source" in unknown) == (2, False)

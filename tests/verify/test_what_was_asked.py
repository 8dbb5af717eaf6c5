"""A check proves the function, the values and the entry that it names, and shows only what is real."""

import json

import pytest

from devenv.target import uninitialised
from tests.adapter.client import Editor
from tests.support import codes

RUN = ("--", "python", "main.py")
SAME_NAME_AS_IN_PYTHON = "int list_append(int x) {\n    return x + 1;\n}\n"
LATE = """
long late(long given) {
    long unset, set, filled;
    char text[8];
    static long kept;
    set = given + 1;
    sscanf("7", "%ld", &filled);
    long after = set + filled + kept;  // stop
    unset = after;
    return unset + sizeof text;
}
"""


def test_another_librarys_function_of_the_same_name_is_no_hit(bare, debugger):
    bare.write("src/plain.c", bare.read("src/plain.c") + SAME_NAME_AS_IN_PYTHON)
    bare.compile("-g")
    bare.write("main.py", "import plain\n[].append(1)\n")
    check = bare.check("list_append", "--debugger", debugger, *RUN)
    assert (check["verdict"], codes(check)) == ("missed", ["not-reached"])
    assert "has a `list_append` of its own" in check["causes"][0]["detail"]
    bare.write("main.py", "import ctypes\n[].append(1)\nctypes.CDLL('./plain.so').list_append(4)\n")
    check = bare.check("list_append", "--debugger", debugger, "--expect", "x=4", *RUN)
    assert (check["verdict"], check["stop"]["file"]) == ("hit", "src/plain.c")


def test_a_function_that_only_a_dependency_has_is_a_hit(bare):
    bare.compile("-g")
    assert bare.check("PyLong_AsLong", *RUN)["verdict"] == "hit"


def test_each_of_two_expectations_of_one_expression_is_judged(bare):
    bare.compile("-g")
    for values, verdict in ((("1", "42"), "wrong-value"), (("42", "1"), "wrong-value"), (("/^4/", "42"), "hit")):
        options = [word for value in values for word in ("--expect", f"doubled={value}")]
        assert bare.check("src/plain.c:6", *options, *RUN)["verdict"] == verdict
    assert "--break is given 2 times" in bare.devenv("verify", "--break", "a", "--break", "b", *RUN, status=2).stderr


def test_an_entry_whose_program_is_a_script_is_not_proven_until_the_advice_is_followed(bare):
    bare.compile("-g")
    script = bare.write("run.sh", "#!/bin/sh\nexec python main.py\n")
    script.chmod(0o755)

    def check(program, *args):
        entry = {"name": "mine", "type": "cppdbg", "request": "launch", "program": program, "args": args}
        entry["cwd"] = "${workspaceFolder}"
        bare.write(".vscode/launch.json", json.dumps({"configurations": [entry]}))
        return bare.check("src/plain.c:6", "--launch", "mine")

    assert codes(check(str(script))) == ["program-not-binary"]
    assert check("/usr/bin/env", str(script))["verdict"] == "hit"
    assert bare.check("src/plain.c:6", "--", "./run.sh")["verdict"] == "hit"


def test_a_stack_has_only_frames_that_gdb_finds_with_all_debug_information(bare, toolchain):
    bare.compile("-g")
    stop = ("src/plain.c:/PyModule_Create/", "--", toolchain / "bin/python", "main.py")
    shown = bare.check(*stop)["stack"]
    # An expression with a cast makes gdb read the interpreter's own debug information, which adds inlined calls.
    real = [frame["function"] for frame in bare.check(stop[0], "--print", "(int) 1", *stop[1:])["stack"]]
    names = [frame["function"].partition(".")[0] for frame in shown]
    assert shown[1]["file"] is None
    assert [name for name in real if name in names][:4] == names[:4]
    assert not any(name.startswith(("??", "<")) for name in names)


def test_locals_that_hold_garbage_are_left_out(bare, debugger):
    bare.write("src/plain.c", bare.read("src/plain.c") + LATE)
    bare.compile("-g")
    bare.write("main.py", "import ctypes\nctypes.CDLL('./plain.so').late(ctypes.c_long(2))\n")
    check = bare.check("src/plain.c:/stop$/", "--debugger", debugger, *RUN)
    assert {"given": "2", "set": "3", "filled": "7"}.items() <= check["locals"].items()
    assert {"unset", "text", "after"}.isdisjoint(check["locals"])
    if debugger == "gdb":
        with Editor(bare) as editor:
            editor.run(("src/plain.c", "stop"))
            editor.stopped()
            assert set(editor.locals("late")) == {"given", "set", "filled", "kept"}


@pytest.mark.parametrize(
    ("code", "is_plain", "is_garbage"),
    [
        ("int x;\nf(); // x\nSTOP", True, True),
        ("int x;\nother.x = 1;\nSTOP", True, True),
        ("int x = f(1,\nSTOP 2);", True, True),
        ("int x;\nf(&x);\nSTOP", True, False),
        ("Name x;\nSTOP", False, False),
        ("int x(1);\nSTOP", True, False),
        ("int x;\nwhile (a) {\nSTOP\nx = 1; }", True, False),
        ("int x;\nagain:\nSTOP\nx = 1; goto again;", True, False),
        ("for (int x : all)\nSTOP", True, False),
    ],
)
def test_what_counts_as_unassigned(empty, code, is_plain, is_garbage):
    line = code[: code.index("STOP")].count("\n") + 1
    assert bool(uninitialised.in_c(empty.write("a.cpp", code), line, {"x": (1, is_plain)})) == is_garbage


def test_a_cython_variable_before_its_first_use(empty):
    source = empty.write("a.pyx", "def f(n):\n    cdef long a, b\n    a = n\n    b = a\n    return b\n")
    assert uninitialised.in_cython(source, 4, ["n", "a", "b"]) == {"b"}

"""`verify --debugger mixed` and `trace`, with each binding system."""

import json
import shutil
import signal
import time
from pathlib import Path

import pytest

from tests.adapter.client import Editor
from tests.support import PROJECTS, Workspace, codes

RUN = ("--", "python", "main.py")


def test_a_check_proves_where_step_in_lands(border):
    border.write(
        "main.py", "import border, sys\nn = len(sys.stdin.read()) + 21\nborder.scale(n)\nif not n:\n    print()\n"
    )
    assert border.check("main.py:3", "--step-in", "scale", "--expect", "n=21", *RUN)["verdict"] == "hit"
    assert codes(border.check("main.py:3", "--step-in", "twice", *RUN)) == ["step-elsewhere"]
    mixed = ("--debugger", "mixed", *RUN)
    check = border.check("border.cpp:/return doubled/", "--expect", "doubled=42", *mixed)
    assert (check["verdict"], [frame["function"] for frame in check["stack"]]) == (
        "hit",
        ["twice", "scale", "<module>"],
    )
    assert (
        codes(border.check("main.py:5", *mixed))
        == codes(border.check("border.cpp:/. throw/", *mixed))
        == ["not-reached"]
    )


def test_trace_lists_each_call_site_once(border):
    lines = [
        "import border",
        "for n in range(100_000):",
        "    border.scale(n)",
        "def callback(n):",
        "    border.scale(n)",
    ]
    border.write("main.py", "\n".join([*lines, "border.apply(callback)", "print(input())", "exit(5)"]))
    done = border.devenv("trace", "--json", *RUN, status=5, input="typed\n")
    calls = [(call["python"]["line"], call["native"]["function"]) for call in json.loads(done.stdout)["calls"]]
    assert (calls, done.stderr) == ([(1, "PyInit_border"), (3, "scale"), (6, "apply"), (5, "scale")], "typed\n")


def test_trace_stops_looking_at_calls_that_no_line_makes(border, tmp_path):
    border.write("main.py", "import atexit, border\nfor n in range(300):\n    atexit.register(border.scale, n)\n")
    border.env["DEVENV_DEBUG_TRANSCRIPT"] = str(tmp_path / "transcript")
    border.devenv("trace", *RUN)
    assert 10 <= (tmp_path / "transcript").read_text().count('signal-name="SIGTRAP"') < 20


@pytest.mark.parametrize(
    ("options", "listed"),
    [
        (["--skip-imports"], [(1, "scale"), (3, "measure"), (5, "scale")]),
        (["--only", "work", "--only", "lib.py"], [(2, "PyInit_border"), (3, "scale"), (3, "measure")]),
        (["--only", "scale", "--skip-imports"], [(1, "scale"), (5, "scale")]),
    ],
)
def test_trace_lists_what_is_selected(border, options, listed):
    border.write("lib.py", "import json\nimport border\nborder.scale(1)\n")
    border.write(
        "main.py",
        "import lib; lib.border.scale(2)\ndef work():\n    lib.border.measure('a')\nwork()\nlib.border.scale(3)",
    )
    calls = border.report("trace", *options, *RUN)["calls"]
    assert [(call["python"]["line"], call["native"]["function"]) for call in calls] == listed


def test_trace_refuses_a_file_that_does_not_exist(border):
    assert "no file absent.py" in border.devenv("trace", "--only", "absent.py", *RUN, status=2).stderr


@pytest.mark.parametrize(("waits", "cleans_up"), [("time.sleep(600)", True), ("border.spin()", False)])
def test_an_interrupted_trace_prints_what_it_has(border, waits, cleans_up):
    body = f"    border.scale(1)\n    print('ready', flush=True); {waits}\n"
    border.write("main.py", f"import border, time\ntry:\n{body}finally:\n    print('cleaned' + ' up')\n")
    with border.start("trace", *RUN) as tracing:
        assert tracing.stderr.readline() == "ready\n"
        time.sleep(0.5)
        tracing.send_signal(signal.SIGINT)
        listed, said = tracing.communicate(timeout=60)
    assert (tracing.returncode, "cleaned up" in said) == (130, cleans_up)
    assert "main.py:3  border.scale(1)\n    scale  border.cpp:" in listed


def test_pybind11(tmp_path):
    shapes = Workspace.of("shapes", tmp_path / "my shapes")
    shapes.devenv("up", "--no-verify")
    assert json.loads(shapes.read(".vscode/launch.json"))["configurations"][0]["type"] == "devenv"
    check = shapes.check("src/shapes/__init__.py:5", "--step-in", "area")
    assert (check["verdict"], check["launch"]) == ("hit", "devenv: demo (Python + native)")
    stack = shapes.check("src/geometry.cpp:11", "--debugger", "mixed")["stack"]
    assert [frame["function"] for frame in stack] == ["area", "describe", "<module>"]
    assert "area(shape, sides)\n    area  src/geometry.cpp:5" in shapes.devenv("trace", "python", "demo.py").stdout
    assert shapes.devenv("where", "shapes.area").stdout == "src/geometry.cpp:5\n"
    assert shapes.report("where", "--from", "src/shapes/__init__.py", "area")["name"] == "shapes._core.area"
    assert "neither" in shapes.devenv("where", "shapes.absent", status=1).stderr
    assert shapes.check("src/bindings.cpp:7", "--print", "m")["values"]["m"].startswith("<module at")
    shapes.edit("src/geometry.cpp", "box / 2", "box / 4")
    assert shapes.check("src/shapes/__init__.py:5", "--step-in", "area")["verdict"] == "stale"


def test_where_needs_no_up(border):
    assert border.devenv("where", "border.scale").stdout.startswith("border.cpp:")


def test_where_finds_a_method_and_a_slot(border, python):
    include = f"-I{Path(shutil.which('python', path=border.env['PATH'])).parents[1]}/include/python{python}"
    shutil.copy(PROJECTS / "border/box.cpp", border.root)
    border.devenv("run", "--", "g++", "-g", "-shared", "-fPIC", include, "box.cpp", "-o", "box.so")
    found = [border.devenv("where", f"box.Box.{name}").stdout.strip() for name in ("size", "__neg__")]
    assert found == ["box.cpp:4", "box.cpp:6"]


def test_cython(tmp_path):
    workspace = Workspace.of("cy", tmp_path)
    workspace.devenv("up", "--no-verify")
    assert workspace.devenv("where", "cy.fast.scale").stdout.startswith("cy/fast.pyx:")
    workspace.write("main.py", "from cy.fast import scale\nscale(21)  # call\n")
    with Editor(workspace) as editor:
        editor.run("call")
        assert editor.stopped() == "call"
        assert (editor.step("stepIn"), editor.names()) == ("cdef long doubled = n * 2", ["scale", "<module>"])
        assert [editor.step("next"), editor.step("next")] == ["if n < 0:", "cdef long total = doubled + 1"]
        assert (editor.evaluate("scale", "doubled"), editor.locals("scale")["n"]["value"]) == ("42", "21")
        assert editor.step("stepOut") == "call"
    assert editor.process.returncode == 0


@pytest.mark.slow
def test_step_in_reaches_the_host_code_of_a_cuda_extension(tmp_path):
    workspace = Workspace.of("cuda", tmp_path)
    workspace.devenv("up", "--no-verify")
    assert workspace.check("demo.py:3", "--step-in", "last_sum")["verdict"] == "hit"


@pytest.mark.slow
def test_an_opencl_kernels_breakpoint_in_the_same_session(tmp_path):
    workspace = Workspace.of("opencl", tmp_path)
    workspace.devenv("up", "--no-verify")
    with Editor(workspace) as editor:
        editor.begin(program="demo.py")
        editor.set("demo.py", 16)
        editor.set("add.cl", 4, condition="i == 3")
        editor.call("configurationDone")
        assert editor.stopped().startswith("program.add(")
        assert (editor.step("continue"), editor.evaluate(editor.names()[0], "sum")) == ("sums[i] = sum;", "33")
        assert editor.step("continue") == "exited"
    assert editor.process.returncode == 0
    assert workspace.report("verify", "--debugger", "mixed")["checks"][0]["device"]["name"] == "OpenCL CPU device"

"""Real kernel stops on the OpenCL CPU device."""

import pytest

from tests.adapter.client import Editor
from tests.support import Workspace, codes


def assert_on_the_device(check):
    assert check["verdict"] == "hit"
    assert check["device"]["name"] in ("OpenCL CPU device", "Intel GPU")


def step_and_fault_in_the_mixed_debugger(opencl):
    source = opencl.read("add.cl")
    with Editor(opencl) as editor:
        editor.begin(program="demo.py")
        editor.set("add.cl", 3, condition="i == 3")
        editor.call("configurationDone")
        assert editor.stopped() == "int sum = a[i] + b[i];"
        assert (editor.step("next"), editor.evaluate(editor.names()[0], "sum")) == ("sums[i] = sum;", "33")
        stacks = [editor.frames(thread["id"]) for thread in editor.call("threads")["threads"]]
        assert "<module>" in [frame["name"] for stack in stacks for frame in stack]
        assert editor.step("continue") == "exited"
    opencl.edit("add.cl", "sums[i] =", "sums[i + (1L << 44)] =")
    with Editor(opencl) as editor:
        editor.run(program="demo.py")
        assert (editor.stopped(), editor.stop["reason"]) == ("sums[i + (1L << 44)] = sum;", "exception")
    opencl.write("add.cl", source)


def test_opencl(tmp_path):
    opencl = Workspace.of("opencl", tmp_path / "my opencl")
    (check,) = opencl.report("up", "--profile", "gpu-debug")["checks"]
    assert_on_the_device(check)
    assert check["values"] == {"sum": "33"}
    assert codes(opencl.check("add.cl:4", "--condition", "i == 99")) == ["not-reached"]
    assert opencl.check("demo.py:/^print/", "--device")["verdict"] == "missed"

    step_and_fault_in_the_mixed_debugger(opencl)

    hidden = ("--", "env", f"OCL_ICD_VENDORS={tmp_path}", "python", "demo.py")
    assert codes(opencl.check("add.cl:4", *hidden))[0] == "no-device"
    opencl.edit("demo.py", """["-s", f'"{source}"']""", "[]")
    assert codes(opencl.check("add.cl:4")) == ["no-device-debug-info"]


@pytest.mark.slow
def test_sycl(tmp_path):
    sycl = Workspace.of("sycl", tmp_path)
    assert_on_the_device(*sycl.report("up", "--profile", "gpu-debug")["checks"])
    host = sycl.check("add.cpp:/sycl::free/", "--expect", "last=77")
    assert (host["verdict"], host["device"]) == ("hit", None)
    sycl.edit("add.cpp", "i + 10 * i", "11 * i")
    assert sycl.check("add.cpp:/= sum;/")["verdict"] == "stale"


@pytest.mark.slow
def test_numba_dpex_and_plain_numba(tmp_path):
    dpex = Workspace.of("dpex", tmp_path)
    done = dpex.devenv("up", "--profile", "gpu-debug", "--no-verify")
    assert "memory" in done.stderr
    (check,) = dpex.report("verify")["checks"]
    assert_on_the_device(check)
    assert check["values"] == {"i": "3", "left": "3"}
    dpex.edit("demo.py", "(debug=True)", "")
    assert codes(dpex.check("demo.py:/right = b/")) == ["no-device-debug-info"]

    dpex.write("plain.py", "import numba\n@numba.njit(debug=True)\ndef f(n):\n    m = n * 2\n    return m + 1\nf(21)\n")
    at = ("plain.py:5", "--expect", "m=42", "--", "python", "plain.py")
    assert dpex.check(*at)["verdict"] == "hit"
    dpex.edit("plain.py", "(debug=True)", "")
    assert codes(dpex.check(*at)) == ["no-debug-info"]

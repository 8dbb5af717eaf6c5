"""The apache-tvm-ffi sdist, with no settings: its objects, Step In, and `where`."""

import pytest

from tests.adapter.client import Editor
from tests.test_real_packages import unpack

pytestmark = pytest.mark.slow
SUM = "src/ffi/testing/testing.cc:68"
IMPORTS = "import tvm_ffi, tvm_ffi.testing\n"


@pytest.fixture(scope="module")
def ffi(tmp_path_factory):
    workspace = unpack("apache_tvm_ffi-0.1.13.post2", tmp_path_factory.mktemp("ffi"))
    assert workspace.report("status")["profile"] == "tvm-debug"
    assert workspace.report("up", "--profile", "tvm-debug")["ok"]
    workspace.write("main.py", f"{IMPORTS}tvm_ffi.testing.TestIntPair(1, 2).sum()  # call\n")
    return workspace


@pytest.fixture(params=["gdb", "lldb"])
def under(request, ffi, llvm):
    ffi.env["PATH"] = f"{ffi.environ['PATH']}:{llvm}/bin"
    ffi.devenv("build")
    return ("--debugger", request.param)


def test_an_object_prints_its_type_and_fields(ffi, under):
    check = ffi.check(SUM, *under, "--print", "*this", "--", "python", "main.py")
    assert (check["verdict"], check["values"]) == ("hit", {"*this": "testing.TestIntPair(a=1, b=2)"})


def test_any_strings_containers_and_tensors(ffi, under):
    script = f"""{IMPORTS}
values = [None, 1, 2.5, True, "short", "a string on the heap", {{"a": 1}}, {{n: n for n in range(40)}}]
values += [tvm_ffi.dtype("float16"), tvm_ffi.device("cuda:1"), tvm_ffi.Shape((2, 3))]
import numpy
values.append(tvm_ffi.from_dlpack(numpy.zeros((2, 3), "float32")))
tvm_ffi.get_global_func("testing.apply")(len, values)
"""
    ffi.write("echo.py", script)
    ffi.devenv("run", "python", "-m", "pip", "install", "--quiet", "numpy")
    line = ffi.devenv("where", "testing.apply").stdout.strip()
    check = ffi.check(line, *under, "--print", "args.data_[1]", "--", "python", "echo.py")
    dense = ", ".join(f"{n}: {n}" for n in range(12))
    expected = f'[None, 1, 2.5, True, "short", "a string on the heap", {{"a": 1}}, {{{dense}, ... 40 in all}}, '
    assert (
        check["values"]["args.data_[1]"]
        == f"{expected}float16, cuda:1, (2, 3), Tensor(shape=(2, 3), dtype=float32, device=cpu:0)]"
    )


def test_step_in_children_and_the_objects_own_repr(ffi):
    with Editor(ffi) as editor:
        editor.run("call")
        editor.stopped()
        assert editor.step("stepIn").startswith("int64_t Sum() const")
        top = editor.frames()[0]
        assert (top["line"], editor.names()[1:]) == (68, ["<module>"])
        fields = editor.children(editor.call("evaluate", frameId=top["id"], expression="*this"))
        assert {name: field["value"] for name, field in fields.items()} == {"a": "1", "b": "2"}
        assert "TestIntPair(a=1, b=2)" in editor.evaluate(top["name"], "-exec devenv-repr *this")


def test_where(ffi):
    lines = ffi.read("src/ffi/testing/testing.cc").splitlines()
    for name, text in (("testing.add_one", '"testing.add_one"'), ("tvm_ffi.testing.TestIntPair.sum", "Sum() const")):
        found = ffi.report("where", name)
        assert (found["file"], text in lines[found["line"] - 1]) == ("src/ffi/testing/testing.cc", True)
    assert "did you mean `testing.add_one`" in ffi.devenv("where", "testing.add_on", status=1).stderr

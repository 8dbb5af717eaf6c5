"""CUDA kernels under the mixed debugger. Without a GPU, these run against a stand-in."""

import shutil
import subprocess

import pytest

from devenv.target.errors import CommandRefused
from tests.adapter.client import Editor
from tests.gpu.test_kernels import RUN, at, settings_that_hang
from tests.support import codes


def stop_in_kernel(editor, file, mark, condition, **arguments):
    editor.begin(**arguments)
    (point,) = editor.set(file, mark, condition=condition)
    assert not point["verified"]
    editor.call("configurationDone")
    assert editor.stopped() == mark


def thread_names(editor):
    return {thread["id"]: thread["name"] for thread in editor.call("threads")["threads"]}


def test_one_stack_goes_from_the_kernel_to_python(kernels, transcript):
    with Editor(kernels) as editor:
        stop_in_kernel(editor, "helpers.cuh", "header", "v == 6")
        assert editor.names() == ["twice", "work", "run", "<module>"]
        assert editor.frames()[2]["line"] == editor.line("kernels.cu", "launch")
        # The host's frames come between two readings on the GPU, since they move cuda-gdb's focus.
        asked = [("twice", "doubled"), ("run", "host"), ("work", "i"), ("<module>", "mode"), ("twice", "v")]
        assert [editor.evaluate(*each) for each in asked] == ["12", "1001", "6", "0", "6"]
        assert editor.locals("work")["i"]["value"] == "6"
        with pytest.raises(CommandRefused, match="the kernel would run on too"):
            editor.evaluate("<module>", "mode + 1")
        editor.set("helpers.cuh")
        assert (editor.step("continue"), editor.stop["exitCode"]) == ("exited", 0)
    assert not settings_that_hang(transcript.read_text())


def test_without_blocking_launches_the_stack_ends_at_the_kernel(kernels):
    with Editor(kernels) as editor:
        stop_in_kernel(editor, "helpers.cuh", "header", "v == 6", env={"CUDA_LAUNCH_BLOCKING": "0"})
        assert editor.names() == ["twice", "work"]
        editor.set("helpers.cuh")
        editor.set("kernels.cu", "template")
        assert [editor.step("stepOut"), editor.step("stepOut")] == ["plain", "template"]


def test_stepping_from_python_into_a_kernel_and_back(kernels):
    with Editor(kernels) as editor:
        editor.run("call", ("kernels.cu", "launch"))
        assert (editor.stopped(), editor.evaluate("<module>", "mode + 1")) == ("call", "1")
        assert editor.step("continue") == "launch"
        editor.step("stepIn")
        assert editor.names() == ["work", "run", "<module>"]
        # On a GPU the entry's stop may be at the line of the kernel's head.
        assert "plain" in (editor.step("next") for _ in range(2))
        editor.step("stepIn")
        assert editor.names()[:2] == ["twice", "work"]
        assert (editor.step("stepOut"), editor.names()[0]) == ("plain", "work")
        editor.set("kernels.cu", "result", "after")
        editor.step("stepOut")
        assert (editor.names(), editor.stop["reason"]) == (["run", "<module>"], "step")
        assert not any("GPU" in name for name in thread_names(editor).values())
        # Step Over stays on the host.
        editor.step("next")
        assert editor.names() == ["run", "<module>"]
        assert (editor.step("continue"), editor.step("stepOut")) == ("after", "call")


def test_a_kernels_breakpoint_is_back_after_step_out(kernels):
    kernels.write("twice.py", "import kernels\nkernels.run(0)\nkernels.run(0)\n")
    with Editor(kernels) as editor:
        stop_in_kernel(editor, "kernels.cu", "result", "", program="twice.py")
        editor.step("stepOut")
        assert editor.names() == ["run", "<module>"]
        assert (editor.step("continue"), editor.frames()[-1]["line"]) == ("result", 3)


def test_steps_go_through_a_log_point(kernels):
    with Editor(kernels) as editor:
        stop_in_kernel(editor, "kernels.cu", "plain", "i == 0")
        editor.set("helpers.cuh", "header", logMessage="logged {v}", condition="v == 0 || v == 40")
        assert (editor.step("next"), editor.evaluate("work", "i")) == ("next", "0")
        editor.step("stepOut")
        assert editor.names() == ["run", "<module>"]
        assert editor.adapter.console.text.count("logged") == 2


def test_a_python_breakpoint_that_is_set_in_a_kernel_is_hit(kernels):
    with Editor(kernels) as editor:
        stop_in_kernel(editor, "kernels.cu", "result", "i == 3")
        editor.set("main.py", "done")
        assert editor.step("continue") == "done"


def test_step_out_to_python_where_the_launch_has_no_source(machine):
    workspace = machine.by_hand("-G")
    subprocess.run(["objcopy", "--strip-debug", "kernels.so"], cwd=workspace.root, env=workspace.environ, check=True)
    with Editor(workspace) as editor:
        stop_in_kernel(editor, "kernels.cu", "result", "i == 3")
        assert editor.names() == ["work", "<module>"]
        assert editor.step("stepOut") == "call"


def test_python_is_evaluated_where_the_gil_is_released(kernels):
    kernels.write("nogil.c", "int twice(int n) {\n    return 2 * n;  // inside\n}\n")
    subprocess.run(
        ["gcc", "-g", "-shared", "nogil.c", "-o", "nogil.so"], cwd=kernels.root, env=kernels.environ, check=True
    )
    kernels.write("released.py", "import ctypes\ncuda = 3\nctypes.CDLL('./nogil.so').twice(cuda)  # call\n")
    with Editor(kernels) as editor:
        editor.run(("nogil.c", "inside"), program="released.py")
        assert (editor.stopped(), editor.evaluate("<module>", "cuda in (1, 3)")) == ("inside", "True")
        assert (editor.evaluate("twice", "n"), editor.step("stepOut")) == ("3", "call")


def test_a_step_past_the_kernels_end_returns_to_the_host(kernels):
    with Editor(kernels) as editor:
        stop_in_kernel(editor, "kernels.cu", "one line", "")
        editor.set("kernels.cu")
        editor.step("next")
        assert editor.names() == ["run", "<module>"]


def test_the_gpu_thread_is_listed_and_can_be_changed(kernels):
    with Editor(kernels) as editor:
        stop_in_kernel(editor, "kernels.cu", "result", "i == 3")
        names = thread_names(editor)
        assert (names[editor.thread], "Main thread" in names.values()) == ("GPU block (0,0,0) thread (3,0,0)", True)
        main = next(number for number, name in names.items() if name == "Main thread")
        assert "work" not in [frame["name"] for frame in editor.frames(main)]
        assert editor.evaluate("run", "cuda thread 5") == "GPU block (0,0,0) thread (5,0,0)"
        assert (editor.stopped(), editor.evaluate("work", "result")) == ("result", "11")
        for wrong, message in (("cuda block 99", "focus unchanged"), ("cuda block 1; quit", "name a block")):
            with pytest.raises(CommandRefused, match=message):
                editor.evaluate("work", wrong)
        assert editor.evaluate("work", "i") == "5"
        editor.evaluate("work", "cuda block 1 thread (6,0,0)")
        editor.stopped()
        assert thread_names(editor)[editor.thread] == "GPU block (1,0,0) thread (6,0,0)"
        assert editor.evaluate("work", "threadIdx.x" if kernels.is_on_gpu else "i - 32") == "6"


def test_a_gpu_fault_stops_at_its_line(kernels):
    with Editor(kernels) as editor:
        editor.run(args=["fault"])
        assert (editor.stopped(), editor.stop["reason"]) == ("fault", "exception")
        assert editor.stop["text"].startswith("CUDA_EXCEPTION_")
        assert editor.names()[-2:] == ["run", "<module>"]


def test_stack_explains_a_gpu_fault(kernels):
    report = kernels.report("stack", "--", "python3", "main.py", "fault", status=1)
    frames = report["threads"][0]["frames"]
    assert (report["reason"], frames[0]["language"]) == ("gpu-fault", "gpu")
    assert kernels.read("kernels.cu").splitlines()[frames[0]["line"] - 1].endswith("// fault")
    assert (frames[-1]["language"], frames[-1]["file"]) == ("python", "main.py")
    assert kernels.report("stack", "--", "python3", "main.py")["reason"] == "exited"


def test_stack_under_compute_sanitizer(kernels):
    if not kernels.is_on_gpu:
        pytest.skip("compute-sanitizer needs a GPU")
    report = kernels.report("stack", "--compute-sanitizer", "--", "python3", "main.py", "fault", status=1)
    first = report["threads"][0]["frames"][0]
    assert (report["reason"], first["language"]) == ("sanitizer", "gpu")
    assert kernels.read("kernels.cu").splitlines()[first["line"] - 1].endswith("// fault")
    assert kernels.report("stack", "--compute-sanitizer", "--", "python3", "main.py")["reason"] == "exited"


def test_the_prompt_in_a_kernel(kernels):
    typed = f"break {at('result')} if i == 3\ncontinue\nthreads\ncuda thread 5\nprint result\nbt\nquit\n"
    printed = kernels.devenv("debug", "--debugger", "mixed", "--", "python3", "main.py", input=typed).stdout
    wanted = (
        "GPU block (0,0,0) thread (3,0,0)  work",
        "GPU block (0,0,0) thread (5,0,0)",
        " 11\n",
        "<module>  main.py",
    )
    assert [text for text in wanted if text not in printed] == [], printed


def test_checks_under_the_mixed_debugger(kernels):
    stop = (at("result"), "--debugger", "mixed", "--condition", "i == 37")
    check = kernels.check(*stop, "--expect", "result=75", *RUN)
    assert (check["verdict"], check["device"]["threadIdx"]) == ("hit", "(5,0,0)")
    assert codes(kernels.check(*stop, "--expect", "result=-1", *RUN)) == ["value-differs"]
    assert kernels.check(at("unused"), "--debugger", "mixed", *RUN)["verdict"] == "missed"
    check = kernels.check(at("launch"), "--step-in", "work", *RUN)
    assert check["verdict"] == "hit", check["causes"]
    assert kernels.check(at("launch"), "--step-in", "scale", *RUN)["verdict"] != "hit"


def test_host_code_alone(kernels):
    assert "kernels.cu:" in kernels.devenv("trace", "--", "python3", "main.py", timeout=120).stdout
    if not shutil.which("gdb", path=kernels.environ["PATH"]):
        return
    with Editor(kernels) as editor:
        editor.begin(debugger="gdb")
        (point,) = editor.set("kernels.cu", "unused")
        assert (point["verified"], "gdb cannot stop in a CUDA kernel" in point["message"]) == (False, True)
        editor.set("main.py", "done")
        editor.call("configurationDone")
        assert (editor.stopped(), editor.evaluate("<module>", "total")) == ("done", "1034")

"""Stops in CUDA kernels, and the causes of misses. Without a GPU, these run against a stand-in."""

import re
from pathlib import Path

import pytest

from devenv.launch import read
from tests.support import codes

RUN = ("--timeout", "90", "--", "python3", "main.py")


def at(mark, file="kernels.cu"):
    return f"{file}:/\\/\\/ {mark}$/"


def functions(check):
    return [frame["function"].partition("<")[0].partition("(")[0].split()[-1] for frame in check["stack"]]


def test_up_proves_the_examples_kernel(machine):
    example = machine.workspace("cuda")
    machine.load_kernels(example, "vector_add.cu")
    host, kernel = example.report("up", "--profile", "gpu-debug")["checks"]
    assert (host["verdict"], host["device"]) == ("hit", None)
    assert (kernel["verdict"], kernel["values"], kernel["device"]["threadIdx"]) == ("hit", {"sum": "33"}, "(3,0,0)")
    native = read.entries(example.root)["demo (native)"]
    assert (native["type"], [command.split()[0] for command in native["initCommands"]]) == ("cuda-gdb", ["handle"])
    assert "devenv-repr" in example.devenv("run", "--", "cuda-gdb", "-batch", "-ex", "apropos devenv").stdout
    example.edit("devenv.toml", '"33"', '"34"')
    assert [check["verdict"] for check in example.report("verify", status=1)["checks"]] == ["hit", "wrong-value"]
    example.edit("vector_add.cu", "a[i] + b[i]", "b[i] + a[i]")
    assert [check["verdict"] for check in example.report("verify", status=1)["checks"]] == ["stale", "stale"]


STOPS = {
    "plain": (at("result"), "i == 37", "result", "75", ["work"]),
    "in a header": (at("header", "helpers.cuh"), "v == 6", "doubled", "12", ["twice", "work"]),
    "template": (at("template"), "i == 5", "scaled", "33", ["scale"]),
    "one line": (at("one line"), None, "with", "7", ["mark"]),
    "host and device": (at("both"), "v == 10", "plus", "11", ["both", "work"]),
    "by name": ("mark", None, "with", "7", ["mark"]),
    "a template by name": ("scale<int>", None, "by", "3", ["scale"]),
}


@pytest.mark.parametrize("kind", STOPS)
def test_a_device_stop_has_the_kernels_stack_and_values(kernels, kind):
    place, condition, name, value, stack = STOPS[kind]
    options = ("--condition", condition) if condition else ()
    check = kernels.check(place, *options, "--expect", f"{name}={value}", *RUN)
    assert (check["verdict"], check["device"]["vendor"], functions(check)) == ("hit", "nvidia", stack)
    assert check["locals"][name] == value
    assert codes(kernels.check(place, *options, "--expect", f"{name}=-1", *RUN)) == ["value-differs"]


def test_each_side_of_a_function_for_both(kernels):
    host = kernels.check(at("both"), "--host", "--print", "v", *RUN)
    assert (host["verdict"], host["device"], host["values"]) == ("hit", None, {"v": "1000"})
    device = kernels.check(at("both"), "--print", "v", *RUN)
    assert (device["device"]["vendor"], int(device["values"]["v"]) < 1000) == ("nvidia", True)


def test_next_stays_in_the_kernel(kernels):
    stop = (at("plain"), "--condition", "i == 3", "--then-next")
    assert kernels.check(*stop, at("next"), *RUN)["verdict"] == "hit"
    assert codes(kernels.check(*stop, at("result"), *RUN)) == ["step-elsewhere"]


def test_several_checks_share_one_run(machine, transcript):
    workspace = machine.by_hand("-G")
    checks = [
        f"{{at = '{place}', expect = {{{name} = {value}}}" + (f", condition = '{condition}'}}" if condition else "}")
        for place, condition, name, value, _ in STOPS.values()
        if ":" in place
    ]
    checks.append(f"{{at = '{at('after')}', expect = {{total = 1034}}}}")
    workspace.write("devenv.toml", f"targets.demo.command = 'python3 main.py'\nchecks = [{', '.join(checks)}]")
    report = workspace.report("verify")
    assert [bool(check["device"]) for check in report["checks"]] == [True] * 5 + [False]
    assert transcript.read_text().count("-exec-run") == 1
    workspace.edit("devenv.toml", "scaled = 33", "scaled = 34")
    verdicts = [check["verdict"] for check in workspace.report("verify", status=1)["checks"]]
    assert verdicts == ["hit", "hit", "wrong-value", "hit", "hit", "hit"]

    # Only the device code names this header.
    workspace.edit("helpers.cuh", "v * 2", "v + v")
    assert workspace.check(at("header", "helpers.cuh"), *RUN)["verdict"] == "stale"


@pytest.mark.parametrize("place", [at("unused"), "unused<int>", at("idle")])
def test_what_never_runs_is_not_reached(kernels, place):
    check = kernels.check(place, *RUN)
    assert (check["verdict"], codes(check)) == ("missed", ["not-reached"])


def test_a_kernel_in_a_child_is_reached_by_the_childs_own_cuda_gdb(kernels, transcript):
    parent = ("--timeout", "90", "--", "python3", "parent.py")
    (cause,) = kernels.check(at("result"), *parent)["causes"]
    assert (cause["code"], "`--follow-children`" in cause["fix"]) == ("never-loaded", True)
    transcript.unlink()

    stop = (at("result"), "--follow-children", "--condition", "i == 37")
    check = kernels.check(*stop, "--expect", "result=75", *parent)
    assert (check["verdict"], check["debugger"], check["device"]["vendor"]) == ("hit", "cuda-gdb", "nvidia")
    assert transcript.read_text().count("-target-attach") == 1
    assert not settings_that_hang(transcript.read_text())
    assert codes(kernels.check(*stop, "--expect", "result=-1", *parent)) == ["value-differs"]


def settings_that_hang(transcript):
    """Each setting that turns on non-stop mode or keeps a forked child."""
    return re.findall(r"(?m)^\d+-.*(non-stop on|detach-on-fork off|follow-fork-mode child)", transcript)


def test_the_recorded_hang_has_the_settings_that_are_looked_for():
    recorded = Path(__file__).parent / "recorded/following-children-hangs.mi"
    assert set(settings_that_hang(recorded.read_text())) == {"non-stop on", "detach-on-fork off"}


def test_host_code_after_a_cuda_call_is_reached_with_children_followed(kernels, transcript):
    for program in ("main.py", "parent.py"):
        check = kernels.check(at("after"), "--follow-children", "--timeout", "90", "--", "python3", program)
        assert (check["verdict"], check["debugger"]) == ("hit", "cuda-gdb")
    in_child = kernels.check(at("after"), "--timeout", "90", "--", "python3", "parent.py")
    assert codes(in_child)[0] == "child-process"
    assert not settings_that_hang(transcript.read_text())


def test_a_condition_that_no_thread_meets(kernels):
    assert codes(kernels.check(at("result"), "--condition", "i == 64", *RUN)) == ["not-reached"]


@pytest.mark.parametrize("mark", ["result", "after"])
def test_an_earlier_fault_is_named_with_its_line(kernels, mark):
    check = kernels.check(at(mark), *RUN, "fault")
    line = kernels.read("kernels.cu").splitlines().index("    data[far] = 3;  // fault") + 1
    assert (check["verdict"], codes(check)[0]) == ("missed", "kernel-fault")
    assert f"kernels.cu:{line}" in check["causes"][0]["detail"]
    assert any(kind in check["causes"][0]["detail"] for kind in ("Illegal Address", "MMU Fault"))


@pytest.mark.parametrize("place", [at("result"), "work"])
def test_a_failed_launch_is_named_with_cudas_error(kernels, place):
    check = kernels.check(place, *RUN, "too-wide")
    assert (check["verdict"], codes(check)) == ("missed", ["launch-failed"])
    assert "invalid" in check["causes"][0]["detail"].lower()


def test_code_for_another_architecture(machine):
    other = 90 if machine.architecture // 10 == 8 else 80
    check = machine.by_hand("-G", f"-gencode=arch=compute_{other},code=sm_{other}").check(at("result"), *RUN)
    assert (check["verdict"], codes(check)[0]) == ("missed", "no-code-for-gpu")
    assert f"sm_{other}" in check["causes"][0]["detail"]
    advised = check["causes"][0]["fix"].split("`")[1].removeprefix("nvcc ")
    assert machine.by_hand("-G", advised).check(at("result"), *RUN)["verdict"] == "hit"


def test_without_capital_g(machine):
    workspace = machine.by_hand()
    for place in (at("result"), "mark"):
        check = workspace.check(place, *RUN)
        assert (check["verdict"], codes(check)) == ("missed", ["no-device-debug-info"])
    _, *advised = check["causes"][0]["fix"].split("`")[1].split()
    assert machine.by_hand(*advised).check(at("result"), *RUN)["verdict"] == "hit"


def test_a_cmake_program_outside_its_build_folder(machine):
    workspace = machine.workspace()
    workspace.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)\nproject(fill LANGUAGES CUDA)\nadd_executable(fill fill.cu)\n"
        "set_target_properties(fill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_SOURCE_DIR}/bin)\n",
    )
    workspace.write(
        "fill.cu",
        "__global__ void fill(int *data) {\n    data[0] = 1;  // kernel\n}\n"
        "int main() {\n    int *data;\n    cudaMalloc(&data, 4);\n    fill<<<1, 1>>>(data);\n"
        "    return cudaDeviceSynchronize();\n}\n",
    )
    machine.load_kernels(workspace, "fill.cu")
    assert workspace.report("up")["checks"][0]["stop"]["function"] == "main"
    assert workspace.check(at("kernel", "fill.cu"), "--", "bin/fill")["verdict"] == "hit"
    workspace.edit("fill.cu", "data[0] = 1", "data[0] = absent")
    assert "absent" in workspace.report("up", status=3)["error"]["excerpt"]

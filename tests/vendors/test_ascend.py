"""msdebug's driver against the real LLDB, and the choice of a kernel's object.

There is no NPU here. The lines that one would cause are printed in their documented form, by the program and by LLDB.
"""

import json

import pytest

from tests.support import Workspace, codes

A, B = "8cd36e66e4ceb2d60ef96db29a147347", "8cd36e66e4ceb2d6ffffffffffffffff"
LONG = "AnOperatorWhoseNameIsSoLongThatItCutsTheHash"
FOCUS = "[Switching to focus on Kernel Add, CoreId 8, Type aiv]"
AT = ("src/plain.c:6", "--debugger", "msdebug")
RUN = ("--", "python", "main.py")


def launch_line(name):
    return f"[Launch of Kernel {name[:64]} on Device 0]\n"


def operator(workspace, *stems, soc="ascend910b", kernels=()):
    for stem in stems:
        for variant in ("", "_relocatable"):
            workspace.write(f"kernel/{soc}/op/{stem}{variant}.o", "")
        described = {"binFileName": stem, "kernelName": stem, "kernelList": [{"kernelName": name} for name in kernels]}
        workspace.write(f"kernel/{soc}/op/{stem}.json", json.dumps(described))


def objects(workspace, *names, status=0, search="kernel"):
    workspace.write("log", "".join(map(launch_line, names)))
    done = workspace.devenv("kernel-object", "--search", search, "--log", "log", status=status)
    return [line.removeprefix(f"{workspace.root}/kernel/") for line in done.stdout.splitlines()], done.stderr


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        (f"Add_{A}_110000", f"Add_{A}"),
        (f"Add_{B}", f"Add_{B}"),
        (f"Add_{A}_1_mix_aic", f"Add_{A}"),
        (f"Add_{A}_high_performance_0", f"Add_{A}"),
        (f"Mul_{A}_high_performance_0", f"Mul_{A}_high_performance"),
        (f"{LONG}_{A}_7", f"{LONG}_{A}"),
        ("_Z10add_customPh", "device"),
    ],
)
def test_a_name_matches_one_object(empty, name, stem):
    operator(empty, f"Add_{A}", f"Add_{B}", f"AddV2_{A}", f"{LONG}_{A}", f"{LONG}_{B}")
    operator(empty, f"Mul_{A}_high_performance", f"Mul_{A}_high_precision")
    operator(empty, "device", kernels=["_Z10add_customPh_mix_aiv"])
    assert objects(empty, name, name)[0] == [f"ascend910b/op/{stem}.o"]


def test_an_ambiguous_name_lists_the_candidates(empty):
    operator(empty, f"{LONG}Longer_{A}", f"{LONG}Longer_{B}", f"Add_{A}", f"Sub_{A}")
    operator(empty, f"Add_{A}", soc="ascend310p")
    printed, stderr = objects(empty, f"{LONG}Longer_{A}_1", f"Sub_{A}_0", status=1)
    assert (printed, f"{A}.o" in stderr, f"{B}.o" in stderr) == ([f"ascend910b/op/Sub_{A}.o"], True, True)
    printed, stderr = objects(empty, f"Add_{A}_0", status=1)
    assert (printed, "ascend310p" in stderr, "_relocatable" in stderr) == ([], True, False)
    assert len(objects(empty, f"Add_{A}_0", f"Sub_{A}_0", search="kernel/ascend910b")[0]) == 2
    assert objects(empty, "anonymous", status=1)[0] == objects(empty, f"Sub_{B}_0", status=1)[0] == []
    assert "no line" in objects(empty, status=1)[1]


def install_msdebug(workspace, llvm, *, on_device):
    stop = (FOCUS if on_device else "") + r"\nthread #${thread.index}{, stop reason = ${thread.stop-reason}}\n"
    settings = f"""-O 'settings set prompt "(msdebug) "' -O 'settings set thread-stop-format "{stop}"'"""
    log = f'echo "$LAUNCH_KERNEL_PATH" >> "{workspace.root}/told"'
    workspace.write("cann/msdebug", f'#!/bin/sh\n{log}\nexec {llvm}/bin/lldb {settings} "$@"\n').chmod(0o755)
    workspace.env["PATH"] = f"{workspace.root}/cann:{workspace.environ['PATH']}"


@pytest.fixture
def npu(bare, llvm):
    bare.compile("-O0", "-g")
    operator(bare, f"Add_{A}", f"Add_{B}")
    noise = "import subprocess\nsubprocess.run(['true'])\nprint('x' * 100_000)\n"
    bare.write("main.py", f"print({launch_line(f'Add_{A}_1')!r}, flush=True)\n{noise}{bare.read('main.py')}")
    install_msdebug(bare, llvm, on_device=True)
    return bare


def test_a_stop_with_the_focus_on_a_core_is_a_hit(npu):
    expected = ("--expect", "doubled=42", "--expect", "n + 1=22", "--condition", "n == 21")
    check = npu.check(*AT, "--device", *expected, "--then-next", "src/plain.c:7", *RUN)
    assert (check["verdict"], check["device"]["core"], check["stack"][1]["function"]) == ("hit", "8", "py_scale")
    assert npu.read("told").split("\n") == ["", f"{npu.root}/kernel/ascend910b/op/Add_{A}.o", ""]
    assert npu.check(*AT, "--expect", "doubled=43", *RUN)["verdict"] == "wrong-value"
    assert codes(npu.check("src/plain.c:8", *AT[1:], *RUN)) == ["not-reached"]
    assert npu.devenv("kernel-object", *RUN).stdout == f"{npu.root}/kernel/ascend910b/op/Add_{A}.o\n"


def test_a_stop_without_it_is_on_the_host_whatever_the_program_prints(npu, llvm):
    install_msdebug(npu, llvm, on_device=False)
    npu.write("main.py", f"print({FOCUS!r}, flush=True)\n{npu.read('main.py')}")
    assert npu.check(*AT, *RUN)["device"] is None
    check = npu.check(*AT, "--device", *RUN)
    assert (check["verdict"], "only on the host" in check["causes"][0]["detail"]) == ("missed", True)
    npu.write("main.py", "import time\ntime.sleep(600)\n")
    assert codes(npu.check(*AT, "--timeout", "4", *RUN))[0] == "timeout"


def test_the_launch_entry_gets_the_object(tmp_path, llvm):
    workspace = Workspace.of("make", tmp_path)
    operator(workspace, f"Add_{A}")
    workspace.write("main.py", f"print({launch_line(f'Add_{A}_1')!r})\nimport plain\nplain.scale(1)\n")
    workspace.write("devenv.toml", f"targets.demo.command = 'python main.py'\n{workspace.read('devenv.toml')}")
    install_msdebug(workspace, llvm, on_device=True)
    workspace.devenv("up", "--profile", "ascend-debug", "--no-verify")
    assert workspace.check("plain.c:6", "--device")["verdict"] == "hit"
    entries = json.loads(workspace.read(".vscode/launch.json"))["configurations"]
    entry = next(entry for entry in entries if entry["name"] == "demo (native)")
    path = f"${{workspaceFolder}}/kernel/ascend910b/op/Add_{A}.o"
    assert (entry["type"], {"name": "LAUNCH_KERNEL_PATH", "value": path} in entry["environment"]) == (
        "msdebug-mi",
        True,
    )
    workspace.devenv("render", "--check")


@pytest.mark.parametrize("example", ["ascend", "rocm"])
def test_without_the_hardware_an_example_is_unproven(tmp_path, example):
    (check,) = Workspace.of(example, tmp_path).report("up", "--profile", "gpu-debug")["checks"]
    assert check["device"] or (check["verdict"], codes(check)) == ("unproven", ["no-device"])

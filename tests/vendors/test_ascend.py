"""msdebug's driver against the real LLDB, and the choice of a kernel's object.

There is no NPU here. The lines that one would cause are printed in their documented form, by the program and by LLDB.
"""

import json
import subprocess

import pytest

from devenv.config.workspace import cache_folder
from devenv.vendors import ascend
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


def install_msdebug(workspace, llvm, *, on_device, first=""):
    """`first` is more shell code, which runs before LLDB starts."""
    stop = (FOCUS if on_device else "") + r"\nthread #${thread.index}{, stop reason = ${thread.stop-reason}}\n"
    settings = f"""-O 'settings set prompt "(msdebug) "' -O 'settings set thread-stop-format "{stop}"'"""
    log = f'echo "$LAUNCH_KERNEL_PATH" >> "{workspace.root}/told"'
    workspace.write("cann/msdebug", f'#!/bin/sh\n{log}\n{first}\nexec {llvm}/bin/lldb {settings} "$@"\n').chmod(0o755)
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


def test_the_users_preload_and_search_path_go_after_msdebugs_own(npu, llvm):
    # As msdebug and its wrapper do, this replaces one and extends the other.
    first = 'export LD_PRELOAD=libdl.so.2 LD_LIBRARY_PATH="/msdebug/lib:$LD_LIBRARY_PATH"'
    install_msdebug(npu, llvm, on_device=True, first=first)
    npu.env |= {"LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/my lib"}
    record = "import os\nopen('seen', 'w').write(os.environ['LD_PRELOAD'] + '|' + os.environ['LD_LIBRARY_PATH'])\n"
    npu.write("main.py", record + npu.read("main.py"))
    assert npu.check(*AT, *RUN)["verdict"] == "hit"
    assert npu.read("seen") == "libdl.so.2:libm.so.6|/msdebug/lib:/my lib"


def test_a_refused_object_is_named_and_the_fix_gives_a_hit(npu, llvm):
    # The rule and the message of msdebug's older releases. LLDB then has no target, as msdebug has none.
    refusal = r"error: Risky action, \"$folder\" is writable by any other users or groups."
    first = f"""folder=$(dirname "$LAUNCH_KERNEL_PATH")
if [ -n "$(find "$folder" -maxdepth 0 -perm /022)" ]; then echo "{refusal}"; set --; fi"""
    install_msdebug(npu, llvm, on_device=True, first=first)
    kernel = npu.write("my kernel/Add.o", "code")
    kernel.parent.chmod(0o775)
    npu.env["LAUNCH_KERNEL_PATH"] = str(kernel)
    check = npu.check(*AT, "--device", *RUN)
    assert (check["verdict"], codes(check)) == ("unproven", ["kernel-object-refused"])
    subprocess.run(check["causes"][0]["fix"].split("`")[1], shell=True, check=True)
    assert npu.check(*AT, "--device", *RUN)["verdict"] == "hit"


def test_doctor_checks_the_object_and_advises_the_current_driver_option(empty):
    def finding(name, path):
        found = ascend.findings(empty.root, {"LAUNCH_KERNEL_PATH": str(empty.root / path)})
        return next(each for each in found if each.name == name)

    empty.write("empty.o", "")
    (empty.root / "link.o").symlink_to(empty.write("good.o", "code"))
    states = {path: finding("kernel object", path).state for path in ("good.o", "link.o", "empty.o", "absent.o")}
    assert states == {"good.o": "ok", "link.o": "warning", "empty.o": "fault", "absent.o": "fault"}
    empty.write("dev/davinci0", "")
    assert "`--full`" in finding("debug node", "good.o").fix


def test_entries_keep_the_rules_of_ascends_extension(tmp_path, llvm):
    """Its rules are from its source: a program in the home folder, and arguments that are split at white space."""
    words = ["two words", "", "it's", '"$HOME"', "*"]
    workspace = Workspace.of("make", tmp_path / "home/project", env={"HOME": str(tmp_path / "elsewhere")})
    workspace.env["DEVENV_DEBUG_CACHE"] = str(cache_folder())
    workspace.write("main.py", "import json, plain, sys\njson.dump(sys.argv[1:], open('seen', 'w'))\nplain.scale(1)\n")
    targets = f"targets.odd.command = {json.dumps(['python', 'main.py', *words])}\ntargets.tool.command = 'make all'"
    workspace.write("devenv.toml", f"{targets}\n{workspace.read('devenv.toml')}")
    install_msdebug(workspace, llvm, on_device=False)
    up = ("up", "--profile", "ascend-debug", "--no-verify")
    assert "refuses a program outside" in workspace.devenv(*up).stderr
    workspace.env["HOME"] = str(tmp_path / "home")
    assert "refuses a program outside" not in workspace.devenv(*up).stderr

    launch = json.loads(workspace.read(".vscode/launch.json"))
    entries = {entry["name"]: entry for entry in launch["configurations"] if entry["type"] == "msdebug-mi"}
    assert all(entry["target"].startswith("${workspaceFolder}/") for entry in entries.values())

    def arguments_under(name):
        assert workspace.check("plain.c:6", "--launch", name)["verdict"] == "hit"
        return json.loads(workspace.read("seen"))

    assert arguments_under("odd (native)") == words
    mine = {key: value for key, value in entries["current file (native)"].items() if key != "presentation"}
    launch["configurations"] = [mine | {"name": "mine", "targetArgs": ["main.py", "two words"]}]
    workspace.write(".vscode/launch.json", json.dumps(launch))
    assert arguments_under("mine") == ["two", "words"]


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

"""Huawei's Ascend NPUs, under msdebug."""

import os
import re
import shlex
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv.config.debuggers import MSDEBUG
from devenv.target.values import Stop
from devenv.vendors import device_files
from devenv.vendors.finding import Finding, Severity

NAME = "ascend"
DEBUGGER = MSDEBUG.name
DEVICE = "Ascend NPU"
# The environment variable that tells msdebug which object file holds the kernel.
OBJECT_VARIABLE = "LAUNCH_KERNEL_PATH"
_DEVICE_NODES = "/dev/davinci[0-9]*"
_LAUNCH = re.compile(r"\[Launch of Kernel (.+?) on Device \d+\]")
_FOCUS = re.compile(
    r"\[Switching to focus on (?:Kernel (?P<kernel>.+?), )?CoreId (?P<core>\d+), Type (?P<type>\w+)"
    r"(?:, Thread (?P<thread>\([\d, ]+\)))?\]"
)


def launched(output: str) -> list[str]:
    """The names of the kernels whose launch msdebug's output announces, each once and in order."""
    return list(dict.fromkeys(_LAUNCH.findall(output)))


def evidence(stop: Stop) -> dict[str, str] | None:
    """The core that msdebug last switched its focus to. Without a switch, a stop after a launch is on the host."""
    switches = list(_FOCUS.finditer(stop.console))
    if not switches:
        return None
    focus = {key: text for key, text in switches[-1].groupdict().items() if text}
    return {"kind": "npu", "name": DEVICE, **focus}


def has_device(machine: Path) -> bool:
    return bool(device_files.find(machine, _DEVICE_NODES))


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    is_present = has_device(machine)
    fix = "install the Ascend driver, and run `npu-smi info`"
    yield device_files.check_access("device", machine, _DEVICE_NODES, fix_if_absent=fix)
    yield _check_toolkit(environ, is_needed=is_present)
    if path := environ.get(OBJECT_VARIABLE):
        yield check_object(Path(path))
    if is_present:
        yield from _check_debug_support(machine)


def check_object(path: Path) -> Finding:
    """Checks a kernel's object file as msdebug does. A `warning` is for what only its older releases refuse."""
    state: Severity = "fault"
    problem = _unusable(path)
    if problem is None:
        state, problem = "warning", _unsafe(path)
    if problem is None:
        return Finding(name="kernel object", state="ok", detail=str(path))
    reason, fix = problem
    refuses = "refuses" if state == "fault" else "may refuse"
    return Finding(name="kernel object", state=state, detail=f"msdebug {refuses} {OBJECT_VARIABLE}: {reason}", fix=fix)


def _unusable(path: Path) -> tuple[str, str] | None:
    """Why the file cannot be read, and the fix."""
    choose = f"unset {OBJECT_VARIABLE}, and devenv finds the object file"
    if not os.path.isfile(path):
        return f"{path} is not a file", choose
    if not os.access(path, os.R_OK):
        return f"this user may not read {path}", f"run `sudo chmod a+r {shlex.quote(str(path))}`"
    if path.stat().st_size == 0:
        return f"{path} is empty", "build the operator again"
    return None


def _unsafe(path: Path) -> tuple[str, str] | None:
    """How someone else could replace the file, and the fix."""
    if path.is_symlink():
        return f"{path} is a symbolic link", f"set {OBJECT_VARIABLE} to {path.resolve()}"
    for each, others_write in ((path, stat.S_IWOTH), (path.parent, stat.S_IWGRP | stat.S_IWOTH)):
        facts, quoted = each.stat(), shlex.quote(str(each))
        if os.getuid() != 0 and facts.st_uid not in (0, os.getuid()):
            return f"{each} belongs to another user", f'run `sudo chown "$USER" {quoted}`'
        if facts.st_mode & others_write:
            return f"others may write to {each}", f"run `chmod go-w {quoted}`"
    return None


def _check_toolkit(environ: Mapping[str, str], *, is_needed: bool) -> Finding:
    if home := environ.get("ASCEND_TOOLKIT_HOME"):
        return Finding(name="toolkit", state="ok", detail=home)
    return Finding(
        name="toolkit",
        state="fault" if is_needed else "warning",
        detail="ASCEND_TOOLKIT_HOME is not set",
        fix="run `source /usr/local/Ascend/ascend-toolkit/set_env.sh`",
    )


def _check_debug_support(machine: Path) -> Iterator[Finding]:
    fix = (
        "install driver 25.0.RC1 or later with `--full`, or an older one with `--debug`;"
        " in a container, pass `--device /dev/drv_debug`"
    )
    yield device_files.check_access("debug node", machine, "/dev/drv_debug", fix_if_absent=fix, state_if_absent="fault")
    switch = device_files.read(machine / "proc/debug_switch")
    if re.search(r"debug_switch_status\s*=\s*1\b", switch):
        yield Finding(name="debug switch", state="ok", detail=switch)
    elif switch:
        fix = "run `echo 1 | sudo tee /proc/debug_switch`"
        yield Finding(name="debug switch", state="fault", detail=switch, fix=fix)

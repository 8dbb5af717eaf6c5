"""Huawei's Ascend NPUs, under msdebug."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv.config.debuggers import MSDEBUG
from devenv.target.values import Stop
from devenv.vendors import device_files
from devenv.vendors.finding import Finding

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
    if is_present:
        yield from _check_debug_support(machine)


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
    fix = "install the driver with `--debug`; in a container, pass `--device /dev/drv_debug`"
    yield device_files.check_access("debug node", machine, "/dev/drv_debug", fix_if_absent=fix, state_if_absent="fault")
    switch = device_files.read(machine / "proc/debug_switch")
    if re.search(r"debug_switch_status\s*=\s*1\b", switch):
        yield Finding(name="debug switch", state="ok", detail=switch)
    elif switch:
        fix = "run `echo 1 | sudo tee /proc/debug_switch`"
        yield Finding(name="debug switch", state="fault", detail=switch, fix=fix)

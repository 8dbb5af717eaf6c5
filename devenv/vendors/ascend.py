"""Ascend: msdebug says which kernel was launched, and on which core it stopped."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv.target.values import Stop
from devenv.vendors.finding import Finding
from devenv.vendors.vendor import access, nodes, read

DEBUGGER = "msdebug"
DEVICE = "Ascend NPU"
OBJECT_VARIABLE = "LAUNCH_KERNEL_PATH"
_LAUNCH = re.compile(r"\[Launch of Kernel (.+?) on Device \d+\]")
_FOCUS = re.compile(
    r"\[Switching to focus on (?:Kernel (?P<kernel>.+?), )?CoreId (?P<core>\d+), Type (?P<type>\w+)"
    r"(?:, Thread (?P<thread>\([\d, ]+\)))?\]"
)


def launched(output: str) -> list[str]:
    """Each kernel once, in order."""
    return list(dict.fromkeys(_LAUNCH.findall(output)))


def evidence(stop: Stop) -> dict[str, str] | None:
    """A stop after a launch is still on the host, unless the focus has switched."""
    focus = next(reversed(list(_FOCUS.finditer(stop.console))), None)
    return focus and {"kind": "npu", "name": DEVICE, **{key: text for key, text in focus.groupdict().items() if text}}


def has_device(machine: Path) -> bool:
    return bool(nodes(machine, "/dev/davinci[0-9]*"))


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    present = has_device(machine)
    yield access("device", machine, "/dev/davinci[0-9]*", absent="install the Ascend driver, and run `npu-smi info`")
    if home := environ.get("ASCEND_TOOLKIT_HOME"):
        yield Finding(name="toolkit", state="ok", detail=home)
    else:
        fix = "run `source /usr/local/Ascend/ascend-toolkit/set_env.sh`"
        yield Finding(
            name="toolkit", state="fault" if present else "warning", detail="ASCEND_TOOLKIT_HOME is not set", fix=fix
        )
    if not present:
        return
    absent = "install the driver with `--debug`; in a container, pass `--device /dev/drv_debug`"
    yield access("debug node", machine, "/dev/drv_debug", absent=absent, state="fault")
    switch = read(machine / "proc/debug_switch")
    if re.search(r"debug_switch_status\s*=\s*1\b", switch):
        yield Finding(name="debug switch", state="ok", detail=switch)
    elif switch:
        yield Finding(
            name="debug switch", state="fault", detail=switch, fix="run `echo 1 | sudo tee /proc/debug_switch`"
        )

"""AMD GPUs, under rocgdb."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv.config.debuggers import ROCGDB
from devenv.target.values import Stop
from devenv.vendors import device_files
from devenv.vendors.finding import Finding

NAME = "amd"
DEBUGGER = ROCGDB.name
DEVICE = "AMD GPU"
_HIT_LANES = re.compile(r"hit (?:Temporary b|B)reakpoint [\d.]+, with lanes? (\[[\d\s,-]+\]|\d+)")
_CURRENT_LANE = re.compile(r"AMDGPU Lane [\d:/]+(?: \([\d,]+\)\[[\d,]+\])?")


def evidence(stop: Stop) -> dict[str, str] | None:
    """The lanes of the wave that stopped, which rocgdb names only for a stop on the GPU."""
    facts = {}
    if printed := _HIT_LANES.search(stop.console):
        facts["lanes"] = printed[1]
    elif lanes := stop.record.get("hit-lanes"):
        facts["lanes"] = str(lanes)
    if current := _CURRENT_LANE.search(stop.console):
        facts["lane"] = current[0]
    if not facts:
        return None
    return {"kind": "gpu", "name": DEVICE, **facts}


def has_device(machine: Path) -> bool:
    return bool(device_files.find(machine, "/dev/kfd"))


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    fix = "run `sudo modprobe amdgpu`; in a container, pass `--device /dev/kfd --device /dev/dri`"
    yield device_files.check_access("device", machine, "/dev/kfd", fix_if_absent=fix)
    if has_device(machine):
        yield device_files.check_access(
            "render node", machine, "/dev/dri/renderD*", fix_if_absent=fix, state_if_absent="fault"
        )

"""AMD: rocgdb names the lanes of the wave that stopped."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from devenv.target.values import Stop
from devenv.vendors.finding import Finding
from devenv.vendors.vendor import access, nodes

DEBUGGER = "rocgdb"
DEVICE = "AMD GPU"
_LANES = re.compile(r"hit (?:Temporary b|B)reakpoint [\d.]+, with lanes? (\[[\d\s,-]+\]|\d+)")
_LANE = re.compile(r"AMDGPU Lane [\d:/]+(?: \([\d,]+\)\[[\d,]+\])?")


def evidence(stop: Stop) -> dict[str, str] | None:
    said, lane = _LANES.search(stop.console), _LANE.search(stop.console)
    lanes = said[1] if said else stop.record.get("hit-lanes")
    if not (lanes or lane):
        return None
    return {
        "kind": "gpu",
        "name": DEVICE,
        **({"lanes": str(lanes)} if lanes else {}),
        **({"lane": lane[0]} if lane else {}),
    }


def has_device(machine: Path) -> bool:
    return bool(nodes(machine, "/dev/kfd"))


def findings(machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
    absent = "run `sudo modprobe amdgpu`; in a container, pass `--device /dev/kfd --device /dev/dri`"
    yield access("device", machine, "/dev/kfd", absent=absent)
    if has_device(machine):
        yield access("render node", machine, "/dev/dri/renderD*", absent=absent, state="fault")

"""Reads the files under /dev, /proc and /sys that describe an accelerator. `machine` is the folder that holds them."""

import glob
import os
from pathlib import Path

from devenv import log
from devenv.vendors.finding import Finding, Severity

_NODES_LISTED = 4


def find(machine: Path, pattern: str) -> list[Path]:
    """The files that match an absolute glob pattern, sorted."""
    prefix = glob.escape(str(machine)).rstrip("/")
    return sorted(Path(path) for path in glob.glob(prefix + pattern))


def read(path: Path) -> str:
    """A file's text without surrounding white space. Empty if it cannot be read."""
    with log.suppress(OSError):
        return path.read_text(errors="replace").strip()
    return ""


def check_access(
    name: str, machine: Path, pattern: str, *, fix_if_absent: str, state_if_absent: Severity = "warning"
) -> Finding:
    """Checks that the device nodes exist, and that this user may open them."""
    nodes = find(machine, pattern)
    if not nodes:
        return Finding(name=name, state=state_if_absent, detail=f"there is no {pattern}", fix=fix_if_absent)
    for node in nodes:
        if not os.access(node, os.R_OK | os.W_OK):
            fix = f'run `sudo usermod -aG "$(stat -c %G {node})" "$USER"`, and log in again'
            return Finding(name=name, state="fault", detail=f"this user may not open {node}", fix=fix)
    return Finding(name=name, state="ok", detail=", ".join(map(str, nodes[:_NODES_LISTED])))

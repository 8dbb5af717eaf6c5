"""What devenv needs to know of an accelerator's vendor."""

import glob
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from devenv.target.values import Stop
from devenv.vendors.finding import Finding


class Vendor(Protocol):
    """`machine` is the folder that holds /dev, /proc and /sys."""

    DEBUGGER: str
    DEVICE: str

    def evidence(self, stop: Stop) -> dict[str, str] | None:
        """What shows that a stop is on the device. A verified breakpoint and a stop at its line do not."""

    def has_device(self, machine: Path) -> bool: ...

    def findings(self, machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
        """The driver, the device nodes and the debug switches."""


def nodes(machine: Path, pattern: str) -> list[Path]:
    return sorted(map(Path, glob.glob(glob.escape(str(machine)).rstrip("/") + pattern)))


def access(name: str, machine: Path, pattern: str, *, absent: str, state: str = "warning") -> Finding:
    """Whether the device nodes exist, and this user may open them."""
    found = nodes(machine, pattern)
    if not found:
        return Finding.model_validate({"name": name, "state": state, "detail": f"there is no {pattern}", "fix": absent})
    if closed := next((node for node in found if not os.access(node, os.R_OK | os.W_OK)), None):
        fix = f'run `sudo usermod -aG "$(stat -c %G {closed})" "$USER"`, and log in again'
        return Finding(name=name, state="fault", detail=f"this user may not open {closed}", fix=fix)
    return Finding(name=name, state="ok", detail=", ".join(map(str, found[:4])))


def read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""

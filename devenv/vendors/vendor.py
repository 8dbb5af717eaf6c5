"""The interface that each vendor's module implements."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from devenv.target.values import Stop
from devenv.vendors.finding import Finding


class Vendor(Protocol):
    """An accelerator's vendor. In each method, `machine` is the folder that holds /dev, /proc and /sys."""

    # Its name in the setting `debug.vendor` and in reports.
    NAME: str
    # The debugger that can stop on its device.
    DEBUGGER: str
    # What messages call its device.
    DEVICE: str

    def evidence(self, stop: Stop) -> dict[str, str] | None:
        """The facts that show that a stop is on this vendor's device, or None.

        A verified breakpoint and a stop at its line do not show it.
        """

    def has_device(self, machine: Path) -> bool:
        """Whether the machine has one of this vendor's devices."""

    def findings(self, machine: Path, environ: Mapping[str, str]) -> Iterator[Finding]:
        """Checks the driver, the device nodes and the debug switches."""

"""The questions about a device breakpoint whose answers differ by vendor, and the answers that suit any vendor."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from devenv.target.values import Stop
from devenv.vendors import VENDORS
from devenv.vendors.source import Kernel
from devenv.vendors.vendor import Vendor
from devenv.verify import staleness
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes.diagnosis import Outcome
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

THIS_MACHINE = Path("/")


class Accelerator:
    """One vendor's device, for one breakpoint. `vendor` is None if a device is asked for and nothing tells whose."""

    # Device code has debug information of its own, so the host's compiler flags explain nothing at a device stop.
    has_separate_debug_info: ClassVar[bool] = False

    def __init__(self, vendor: Vendor | None, context: BreakpointContext, kernel: Kernel | None) -> None:
        self.vendor = vendor
        self.context = context
        self.kernel = kernel

    # Is the breakpoint meant for this device?

    def has_code_at_line(self, binaries: Sequence[Path]) -> bool:
        """Whether one of the binaries has device code for the breakpoint's line."""
        return False

    def has_kernel_named(self, function: str, binaries: Sequence[Path]) -> bool:
        """Whether one of the project's binaries among these has a kernel of this name."""
        return False

    def is_host_stub(self, stop: Stop) -> bool:
        """Whether a stop is in a function on the host that only launches a kernel."""
        return False

    # At a stop on this device.

    def binary_at(self, stop: Stop, file: Path, loaded: Sequence[Path]) -> Path | None:
        """The binary that the stopped code came from."""
        return staleness.binary_at(stop, file, loaded)

    def explain_stop_without_lines(self, stop: Stop) -> Cause | None:
        """Why a stop has no source line. None if the causes for host code apply."""
        return None

    # After a run with no stop on this device.

    def explain_miss(self, trial: Trial, observation: Observation) -> Outcome | None:
        """The causes that only this vendor has. With None, the machine and the debugger are checked next."""
        return None

    def explain_not_loaded(self, observation: Observation) -> Cause | None:
        """Names the binary that has the file's device code, if the program never loaded it."""
        return None

    def has_confirmed_debug_info(self) -> bool:
        """Whether `explain_miss`, by finding no cause, shows that the line has device code with debug information."""
        return False

    def has_launched_kernel(self, observation: Observation) -> bool:
        """Whether the debugger saw a kernel start, which shows that the machine has a working device."""
        return False

    def runs_on_cpu(self, observation: Observation) -> bool:
        """Whether the program ran its kernels on the CPU, which needs no device and no vendor's debugger."""
        return False

    def is_present(self) -> bool:
        """Whether this machine has such a device."""
        if self.vendor:
            return self.vendor.has_device(THIS_MACHINE)
        return any(vendor.has_device(THIS_MACHINE) for vendor in VENDORS.values())

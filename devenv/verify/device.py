"""Decides whether a breakpoint is meant for an accelerator or for the host, and which stops count for it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from devenv.target.values import Stop
from devenv.vendors import VENDOR_OF_DEBUGGER, VENDORS, source
from devenv.verify.accelerators import ACCELERATORS
from devenv.verify.accelerators.base import Accelerator
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.observation import Observation


def evidence(stop: Stop) -> dict[str, str] | None:
    """The facts that show that a stop is on a device, as a report's `device` has them. None for a stop on the host."""
    for name, vendor in VENDORS.items():
        if facts := vendor.evidence(stop):
            return {"vendor": name, **facts}
    return None


class DeviceCheck:
    """Tells a breakpoint's stops on a device from those on the host.

    Debuggers move a breakpoint on a kernel's line to the host stub and stop there, so such a stop must not count.
    """

    def __init__(self, context: BreakpointContext) -> None:
        self._context = context
        file = context.location.file
        self.kernel = source.kernel_at(file, context.location.line) if file else None
        self._by_vendor = {
            name: ACCELERATORS.get(name, Accelerator)(vendor, context, self.kernel) for name, vendor in VENDORS.items()
        }
        self.accelerators = list(self._by_vendor.values())

    @cached_property
    def simulator(self) -> str | None:
        """The name of the compiler whose simulator runs this device kernel as plain Python, if one does."""
        if self.kernel and self.kernel.vendor and self.kernel.is_simulated(self._context.launch.env):
            return self.kernel.language.name
        return None

    def accept(self, stop: Stop) -> bool:
        """Whether a stop is on the side, host or device, that the breakpoint is meant for."""
        if evidence(stop):
            return self._context.wants_device is not False
        if any(accelerator.is_host_stub(stop) for accelerator in self.accelerators):
            return False
        binaries = [stop.binary] if stop.binary else []
        return self._intended_accelerator(binaries) is None

    def accelerator_at(self, stop: Stop) -> Accelerator | None:
        """The accelerator that a stop is on. None for a stop on the host."""
        return next((self._by_vendor[name] for name, vendor in VENDORS.items() if vendor.evidence(stop)), None)

    def missed_accelerator(self, observation: Observation) -> Accelerator | None:
        """The accelerator that a run should have stopped on. None if the breakpoint is for the host, or was refused."""
        if observation.refusal or self._context.wants_device is False:
            return None
        if intended := self._intended_accelerator(observation.loaded):
            return intended
        for accelerator in self.accelerators:
            if observation.passed_over and accelerator.is_host_stub(observation.passed_over):
                return accelerator
            if accelerator.has_kernel_named(self._context.location.function, observation.loaded):
                return accelerator
        return None

    def _intended_accelerator(self, binaries: Sequence[Path]) -> Accelerator | None:
        """The accelerator that the source, the binaries or the user's options point to. None for the host."""
        wants_device = self._context.wants_device
        if wants_device is False or (self.simulator and not wants_device):
            return None
        if self.kernel and self.kernel.vendor:
            return self._by_vendor[self.kernel.vendor]
        for accelerator in self.accelerators:
            if accelerator.has_code_at_line(binaries):
                return accelerator
        if not wants_device:
            return None
        if vendor := VENDOR_OF_DEBUGGER.get(self._context.launch.debugger):
            return self._by_vendor[vendor.NAME]
        if self._context.default_vendor:
            return self._by_vendor[self._context.default_vendor]
        return Accelerator(vendor=None, context=self._context, kernel=self.kernel)

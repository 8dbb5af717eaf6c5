"""A stop as the user is shown it."""

from dataclasses import dataclass
from typing import Literal

from devenv.mixed import stack
from devenv.mixed.evaluation import StopContext
from devenv.mixed.process import ProcessThread
from devenv.mixed.stack import StackFrame
from devenv.target.events import StopEvent, StopReason

Reason = Literal["breakpoint", "function breakpoint", "data breakpoint", "step", "pause", "entry", "exception"]


@dataclass(frozen=True)
class ShownStop:
    """A stop that the user is shown."""

    context: StopContext
    reason: Reason
    breakpoint_ids: tuple[int, ...] = ()
    # A name, such as a signal's or an exception type's, and a description.
    exception: tuple[str, str] = ("", "")
    # Set for a stop in native code.
    event: StopEvent | None = None
    # At a watchpoint: what has happened to the value.
    change: str = ""
    # It goes on top of the stack, for an error whose line no frame is at.
    marker: StackFrame | None = None

    @property
    def owner(self) -> ProcessThread:
        return ProcessThread(self.context.process, self.context.thread)

    @property
    def is_uncaught(self) -> bool:
        """Whether it is for a Python exception, whose frames have all returned."""
        return self.reason == "exception" and self.event is None


def of_crash(context: StopContext, event: StopEvent) -> ShownStop:
    """The stop for a signal or a GPU fault. A warp runs on for a moment after a fault, and may have left its line."""
    marker = None
    if event.reason is StopReason.DEVICE_FAULT:
        origin, here = context.process.target.device_fault(event).frame, event.frame.source
        if origin.file and (origin.file, origin.line) != (here.file, here.line):
            marker = stack.marker("GPU fault", str(origin.file), origin.line)
    return ShownStop(context, "exception", exception=(event.signal, event.signal_meaning), event=event, marker=marker)

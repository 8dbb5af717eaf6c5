"""A stop as the user is shown it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from devenv.mixed import sanitizers, stack
from devenv.mixed.evaluation import StopContext
from devenv.mixed.process import ProcessThread
from devenv.mixed.stack import StackFrame
from devenv.target.events import StopEvent, StopReason

_THREADS_SEARCHED_AT_A_PAUSE = 8
# A sanitizer's report takes fewer frames than this.
_SANITIZER_DEPTH = 30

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
    # At a crash: what the program has printed where nobody sees it, as under pytest.
    hidden_output: str = ""

    @property
    def owner(self) -> ProcessThread:
        return ProcessThread(self.context.process, self.context.thread)

    @property
    def is_uncaught(self) -> bool:
        """Whether it is for a Python exception, whose frames have all returned."""
        return self.reason == "exception" and self.event is None


def of_crash(context: StopContext, event: StopEvent) -> ShownStop:
    """The stop for a signal, a sanitizer's report or a GPU fault."""
    target = context.process.target
    exception, marker, output = (event.signal, event.signal_meaning), None, target.hidden_errors().rstrip()
    if event.reason is StopReason.DEVICE_FAULT:
        # A warp runs on for a moment after a fault, and may have left its line.
        origin, here = target.device_fault(event).frame, event.frame.source
        if origin.file and (origin.file, origin.line) != (here.file, here.line):
            marker = stack.marker("GPU fault", str(origin.file), origin.line)
    elif sanitizers.faulty_level(target, target.frames(event.thread, _SANITIZER_DEPTH)) and event.signal == "SIGABRT":
        exception = ("Sanitizer", sanitizers.summary(output))
    return ShownStop(context, "exception", exception=exception, event=event, marker=marker, hidden_output=output)


def of_pause(threads: Sequence[ProcessThread]) -> ShownStop:
    """The stop for a pause in native code. Its thread is one that runs the user's own code, or else the first."""
    threads = sorted(threads, key=lambda each: not each.thread.is_on_gpu)
    for each in threads[:_THREADS_SEARCHED_AT_A_PAUSE]:
        innermost = each.process.stack(each.thread)[:2]
        if any(frame.is_users_native_code for frame in innermost):
            can_run_python = innermost[0].is_users_native_code
            return ShownStop(StopContext(each.process, each.thread, can_run_python=can_run_python), "pause")
    return ShownStop(StopContext(threads[0].process, threads[0].thread), "pause")

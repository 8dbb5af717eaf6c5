"""What a target reports while its process runs."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from devenv.target.startup import signal_number
from devenv.target.values import NativeBreakpoint, NativeFrame


class StopReason(enum.Enum):
    BREAKPOINT = enum.auto()
    WATCHPOINT = enum.auto()
    STEP_ENDED = enum.auto()
    SIGNAL = enum.auto()
    DEVICE_FAULT = enum.auto()
    LIBRARY_LOADED = enum.auto()
    FORK = enum.auto()
    # The child shares the parent's memory until it calls `exec`.
    VFORK = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class StopEvent:
    """A stop that the program made by itself. A stop that devenv asked for has no event."""

    reason: StopReason
    thread: int
    frame: NativeFrame
    # The number of a breakpoint or catchpoint. Of several at one address, the debugger names only one.
    breakpoint: str = ""
    # Why the breakpoint's condition could not be evaluated, which makes it stop.
    condition_error: str = ""
    # The number of a watchpoint, and its value, after the old one if that has changed. A breakpoint may be hit too.
    watchpoint: str = ""
    watched_values: tuple[str, ...] = ()
    # The watchpoints that are gone, since the function whose variables they watched has returned.
    ended_watchpoints: tuple[str, ...] = ()
    signal: str = ""
    signal_meaning: str = ""
    child_pid: int = 0
    is_on_gpu: bool = False
    # The debugger's own fields, and what it printed since the last resume. Vendors read their evidence there.
    record: Mapping[str, Any] = field(default_factory=dict)
    console: str = ""

    @property
    def is_fork(self) -> bool:
        return self.reason in (StopReason.FORK, StopReason.VFORK)


@dataclass(frozen=True)
class ExitStatus:
    """How a process ended: with a `code`, or by the signal of this name."""

    code: int | None = None
    signal: str = ""

    @property
    def shell_code(self) -> int:
        """The one number that a shell would give."""
        if self.code is not None:
            return self.code
        return 128 + (signal_number(self.signal) or 0)


@dataclass(frozen=True)
class StateChanged:
    """A target has stopped or exited, or its debugger has ended. The target itself tells which."""

    pid: int


@dataclass(frozen=True)
class BreakpointChanged:
    """A breakpoint has gained or lost locations, as when a library is loaded."""

    pid: int
    breakpoint: NativeBreakpoint


@dataclass(frozen=True)
class ChildReady:
    """A child process needs a debugger, and waits for one."""

    pid: int


@dataclass(frozen=True)
class ChildExited:
    """A child process that never had a debugger has ended."""

    pid: int


@dataclass(frozen=True)
class ChildLost:
    """A child process cannot be traced, and runs on unseen."""

    pid: int
    reason: str


TargetEvent = StateChanged | BreakpointChanged | ChildReady | ChildExited | ChildLost

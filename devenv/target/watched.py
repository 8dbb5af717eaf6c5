"""The record of each child process that devenv traces itself, which its tracer and the event loop share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from devenv.target import procfs
from devenv.target.arch import Processor
from devenv.target.events import TargetEvent
from devenv.target.loader_hook import LoaderHook
from devenv.target.patches import Patches


class WatchedChild:
    """A process with no debugger."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.binaries: list[Path] = []
        self.forget_memory()
        # Held to change the next two.
        self.lock = threading.Lock()
        # It has been sent a SIGSTOP that only wakes its tracer.
        self.is_summoned = False
        self.is_leaving = False
        # The threads that wait in a loop for a debugger.
        self.parked_threads: list[int] = []
        # A thread and a fatal signal that was held back from it, to be sent again once a debugger is there.
        self.crash: tuple[int, int] | None = None
        self.debugger_is_ready = threading.Event()
        self.is_detached = threading.Event()

    def forget_memory(self) -> None:
        """Start afresh, as after `exec`. The memory is opened now, since the process may later become undumpable."""
        self.memory = procfs.ProcessMemory(self.pid)
        self.hook: LoaderHook | None = None
        # At the loader's hook, and at the breakpoints that it was forked with.
        self.traps = Patches(self.memory)
        self.parking = Patches(self.memory)
        # The binaries whose breakpoints all have a trap.
        self.covered: frozenset[Path] = frozenset()

    def inherit(self, parent: "WatchedChild") -> None:
        self.hook = parent.hook
        self.traps = parent.traps.in_copy(self.memory)
        if parent.is_leaving:
            # The fork may have come after its traps were taken out, or its parking loop was put in.
            parent.parking.in_copy(self.memory).undo()
        else:
            self.covered = parent.covered


@dataclass
class Watchlist:
    """What all tracers share. `needs_debugger` and `notify` are called in their threads."""

    processor: Processor
    needs_debugger: Callable[[Path], bool]
    notify: Callable[[TargetEvent], None]
    catches_crashes: bool
    children: dict[int, WatchedChild] = field(default_factory=dict)
    loaded: dict[Path, None] = field(default_factory=dict)
    is_closed: bool = False

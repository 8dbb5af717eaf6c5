"""The record of each child process that devenv traces itself, which its tracer and the event loop share."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from devenv import ranks
from devenv.log import suppress
from devenv.target import procfs
from devenv.target.arch import Processor
from devenv.target.events import TargetEvent
from devenv.target.loader_hook import LoaderHook
from devenv.target.patches import Patches


class WatchedChild:
    """A process with no debugger."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        # psutil knows when the pid has gone to another process.
        self._process: psutil.Process | None = None
        with suppress(psutil.Error):
            self._process = psutil.Process(pid)
        self.binaries: list[Path] = []
        self.task = procfs.task(pid)
        self.forget_memory()
        # Held to change the next two.
        self.lock = threading.Lock()
        # It has been sent a SIGSTOP that only wakes its tracer.
        self.is_summoned = False
        self.is_leaving = False
        # While it is leaving: the threads that have stopped, each with the signal that it is still to get.
        self.stopped_threads: dict[int, int] = {}
        # A thread and a fatal signal that was held back from it, to be sent again once a debugger is there.
        self.crash: tuple[int, int] | None = None
        # A thread that has jumped to where no code is, and so cannot wait in a loop.
        self.stray_thread: int | None = None
        self.debugger_is_ready = threading.Event()
        self.is_detached = threading.Event()

    @property
    def is_alive(self) -> bool:
        return self._process is not None and self._process.is_running()

    def forget_memory(self) -> None:
        """Start afresh, as after `exec`. The memory is opened now, since the process may later become undumpable."""
        self.memory = procfs.ProcessMemory(self.pid)
        self.hook: LoaderHook | None = None
        # At the loader's hook, and at the breakpoints that it was forked with.
        self.traps = Patches(self.memory)
        self.parking = Patches(self.memory)
        # The binaries whose breakpoints all have a trap.
        self.covered: frozenset[Path] = frozenset()
        # True of a child of `vfork`. Its parent waits for it, so it is never held.
        self.shares_memory = False
        self.vfork_parent: WatchedChild | None = None

    def inherit(self, parent: "WatchedChild", *, shares_memory: bool) -> None:
        self.hook, self.covered, self.task = parent.hook, parent.covered, parent.task
        self.traps = parent.traps.in_copy(self.memory)
        if shares_memory:
            self.shares_memory, self.vfork_parent = True, parent


@dataclass
class Watchlist:
    """What all tracers share. `needs_debugger` and `notify` are called in their threads."""

    processor: Processor
    needs_debugger: Callable[[Path], bool]
    notify: Callable[[TargetEvent], None]
    catches_crashes: bool
    # Only the processes of this rank get a debugger.
    rank: int | None = None
    ranks_seen: set[int] = field(default_factory=set)
    children: dict[int, WatchedChild] = field(default_factory=dict)
    loaded: dict[Path, None] = field(default_factory=dict)
    is_closed: bool = False

    def is_chosen(self, child: WatchedChild) -> bool:
        """Whether a child may get a debugger. A rank that it has only inherited from devenv does not count."""
        if self.rank is None:
            return True
        if child.task is None or child.task == ranks.task_of(os.environ):
            return False
        self.ranks_seen.add(child.task.rank)
        return child.task.rank == self.rank

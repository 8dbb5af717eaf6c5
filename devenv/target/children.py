"""Watches child processes cheaply, and hands one over to a debugger when it needs one.

A debugger takes a few tenths of a second to attach, and most children never need it. So devenv traces a child itself,
with all of its descendants, and looks only at what it loads, whether it reaches a breakpoint that it was forked with,
and whether it crashes. It is then reported as `ChildReady`. Its debugger reports its forks, and they come back here.

One thread calls these methods, except for `close`. Each adopted child has a `Tracer` in a background thread.
"""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv import process
from devenv.log import suppress
from devenv.target import code_search, procfs, tracee
from devenv.target.events import ChildLost, StopEvent, StopReason
from devenv.target.patches import NewbornParking
from devenv.target.tracer import Tracer, summon
from devenv.target.watched import WatchedChild, Watchlist

_SECONDS_TO_DETACH = 10
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class InheritedBreakpoints:
    """The addresses of a parent's breakpoints, which are the same in a child that it forks."""

    addresses: Sequence[int]
    # False if a breakpoint may yet bind in code that is made at run time, such as a kernel.
    are_all_in_files: bool


class ChildWatcher:
    """The children that have no debugger."""

    def __init__(self, watchlist: Watchlist) -> None:
        self._list = watchlist
        self._parking: dict[int, NewbornParking] = {}
        self._handed_over: list[WatchedChild] = []

    @property
    def loaded(self) -> list[Path]:
        """Every binary that any child has loaded so far."""
        return list(self._list.loaded)

    @property
    def watched(self) -> list[int]:
        """The children that may get a debugger."""
        return [pid for pid in list(self._list.children) if self.is_watching(pid)]

    def missing_rank(self) -> str | None:
        """What to tell the user if no process has had the rank that was asked for."""
        seen = sorted(self._list.ranks_seen)
        if self._list.rank is None or self._list.rank in seen:
            return None
        others = f"only {', '.join(map(str, seen))}" if seen else "nor any other"
        return f"no process on this machine was started with rank {self._list.rank}, {others}"

    def is_watching(self, pid: int) -> bool:
        child = self._list.children.get(pid)
        return child is not None and self._list.is_chosen(child)

    def adopt(self, parent: int, fork: StopEvent, inherited: InheritedBreakpoints | None) -> None:
        """Take over a newborn child, which its parent's debugger still holds and lets go at its next resume.

        Without `inherited`, it needs a debugger at once if it has any binary that may hold a breakpoint.
        """
        child = WatchedChild(fork.child_pid)
        if not child.memory.is_open:
            if not procfs.has_ended(child.pid):
                self._list.notify(ChildLost(child.pid, "its memory is closed to debuggers"))
            return
        self._list.children[child.pid] = child
        child.shares_memory = fork.reason is StopReason.VFORK
        parking = self._parking.setdefault(parent, NewbornParking(self._list.processor.endless_loop))
        unpark = parking.park(child.memory, fork.frame.pc, shares_memory=child.shares_memory)
        traps = [] if child.shares_memory else self._cover(child, inherited)
        threading.Thread(target=Tracer(self._list).run, args=(child, unpark, traps), daemon=True).start()

    def _cover(self, child: WatchedChild, inherited: InheritedBreakpoints | None) -> list[int]:
        """Note the binaries that traps can stand in for a debugger in, and return the addresses for those traps."""
        if inherited is None:
            return []
        code = [mapping for mapping in procfs.mappings(child.pid) if mapping.is_code]
        in_files = [at for at in inherited.addresses if any(mapping.start <= at < mapping.end for mapping in code)]
        binaries = {mapping.path for mapping in code}
        if not inherited.are_all_in_files or len(in_files) < len(inherited.addresses):
            binaries = {binary for binary in binaries if not code_search.loads_code_at_run_time(binary)}
        child.covered = frozenset(binaries)
        return in_files

    def hand_over(self, pid: int) -> None:
        """Ask for a child to be handed over. `ChildReady` follows, unless the child ends first."""
        if child := self._list.children.get(pid):
            summon(child, self._list)

    def recheck(self) -> None:
        """Ask about every child's binaries again, after the breakpoints have changed."""
        for child in list(self._list.children.values()):
            child.covered = frozenset()
            if any(map(self._list.needs_debugger, child.binaries)):
                summon(child, self._list)

    @contextlib.contextmanager
    def released(self, pid: int) -> Iterator[None]:
        """Let go of a child that is ready, for a debugger to attach inside this block. It spins until then."""
        child = self._list.children.get(pid)
        if child is None:
            yield
            return
        self._handed_over = [*(each for each in self._handed_over if each.is_alive), child]
        child.debugger_is_ready.set()
        child.is_detached.wait(_SECONDS_TO_DETACH)
        is_over = threading.Event()
        unparking = threading.Thread(target=_unpark_once_attached, args=(child, is_over), daemon=True)
        unparking.start()
        try:
            yield
        finally:
            is_over.set()
            unparking.join()
            self._list.children.pop(pid, None)
            if child.stray_thread:
                with suppress(OSError):
                    os.kill(pid, signal.SIGCONT)
            if child.crash:
                tracee.signal_thread(self._list.processor, pid, *child.crash)

    def close(self) -> None:
        """Kill every child that is watched or ever was, and all else in their sessions."""
        self._list.is_closed = True
        watched = list(self._list.children.values())
        living = [child for child in (*watched, *self._handed_over) if child.is_alive]
        sessions = set()
        for child in living:
            with suppress(OSError):
                sessions.add(os.getsid(child.pid))
                # Not killed yet: one whose debugger failed has children that can be found only through it.
                os.kill(child.pid, signal.SIGSTOP)
        for session in sessions:
            process.kill_family(session)
        for child in living:
            if child.is_alive:
                with suppress(OSError):
                    os.kill(child.pid, signal.SIGKILL)
        for child in watched:
            child.debugger_is_ready.set()


def _unpark_once_attached(child: WatchedChild, is_over: threading.Event) -> None:
    """This does not wait for the end of the attach, for which cuda-gdb may need the child to run."""
    while not is_over.wait(_POLL_SECONDS) and not all(map(procfs.is_held, child.stopped_threads)):
        pass
    child.parking.undo()

"""Watches child processes cheaply, and stops one for a debugger when it needs one.

A debugger takes a few tenths of a second to attach, and most children never need it. So devenv traces a child itself,
with all of its descendants, and looks only at what it loads and whether it crashes. A child that needs a debugger is
stopped, detached and reported as `ChildReady`. Its debugger then reports its forks, and they come back here.

Each adopted child has a background thread, which ends with its last descendant.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from devenv.injected.cpython.memory import Unreadable
from devenv.log import suppress
from devenv.target import loader_hook, procfs, tracee
from devenv.target.arch import Processor
from devenv.target.events import ChildExited, ChildLost, ChildReady, TargetEvent
from devenv.target.tracee import PtraceEvent, Tracee

_logger = logging.getLogger(__name__)

# The instruction that raised one of these raises it again when it is resumed.
_REPEATING_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
CRASHES = (*_REPEATING_CRASHES, signal.SIGABRT, signal.SIGSYS)
_FIRST_RETRY_SECONDS = 0.0002
_LONGEST_RETRY_SECONDS = 0.05


@dataclass
class _Child:
    """A process that is being watched."""

    pid: int
    hook: loader_hook.LoaderHook | None = None
    # It is opened early, since the process may later make itself undumpable.
    memory: procfs.ProcessMemory | None = None
    binaries: list[Path] = field(default_factory=list)
    # Set once it has been told to stop for a debugger.
    is_leaving: bool = False
    detached_threads: set[int] = field(default_factory=set)
    crash: tuple[int, int] | None = None


class ChildWatcher:
    """Traces the children that have no debugger.

    `needs_debugger` is asked about each binary that one loads. It and `notify` run in background threads.
    """

    def __init__(
        self,
        processor: Processor,
        needs_debugger: Callable[[Path], bool],
        notify: Callable[[TargetEvent], None],
        *,
        catches_crashes: bool,
    ) -> None:
        self._processor = processor
        self._needs_debugger = needs_debugger
        self._notify = notify
        self._catches_crashes = catches_crashes
        self._children: dict[int, _Child] = {}
        self._handed_over: set[int] = set()
        # Every hook so far, by its address. A child inherits its parent's, even if we cannot look at the child.
        self._hooks: dict[int, loader_hook.LoaderHook] = {}
        self._loaded: dict[Path, None] = {}
        self._is_closed = False

    @property
    def loaded(self) -> list[Path]:
        """Every binary that any child has loaded so far."""
        return list(self._loaded)

    def knows(self, pid: int) -> bool:
        """Whether a child is being watched, or has been handed over and not yet released."""
        return pid in self._children or pid in self._handed_over

    def is_watching(self, pid: int) -> bool:
        return pid in self._children

    def adopt(self, pid: int, *, shares_memory: bool) -> None:
        """Take over a newborn child, which its parent's debugger still holds and lets go at its next resume."""
        # This keeps the child from running between the debugger and us.
        self._signal(pid, signal.SIGSTOP)
        threading.Thread(target=self._watch, args=(pid, shares_memory), daemon=True).start()

    def hand_over(self, pid: int) -> None:
        """Stop a child for a debugger. `ChildReady` follows, unless the child ends first."""
        child = self._children.get(pid)
        if child and not child.is_leaving:
            child.is_leaving = True
            self._signal(pid, signal.SIGSTOP)

    def recheck(self) -> None:
        """Ask about every child's binaries again, after the breakpoints have changed."""
        for child in list(self._children.values()):
            if any(map(self._needs_debugger, child.binaries)):
                self.hand_over(child.pid)

    def release(self, ready: ChildReady) -> None:
        """End the stop of a child that was handed over. It runs as soon as its debugger lets it."""
        self._handed_over.discard(ready.pid)
        self._signal(ready.pid, signal.SIGCONT)
        if ready.crash:
            tracee.signal_thread(self._processor, ready.pid, *ready.crash)

    def close(self) -> None:
        """Kill every child that is being watched."""
        self._is_closed = True
        for pid in (*self._children, *self._handed_over):
            self._signal(pid, signal.SIGKILL)

    def _signal(self, pid: int, number: int) -> None:
        with suppress(OSError):
            os.kill(pid, number)

    # The rest runs in the background threads.

    def _watch(self, pid: int, shares_memory: bool) -> None:
        if not self._seize(pid):
            self._signal(pid, signal.SIGCONT)
            return
        owners: dict[int, _Child] = {}
        adopted: int | None = pid
        while True:
            try:
                tid, status = tracee.wait()
            except ChildProcessError:
                return
            try:
                if not os.WIFSTOPPED(status):
                    self._on_end(tid, owners.pop(tid, None))
                elif tid == adopted:
                    adopted = None
                    owners[tid] = self._on_adopted(Tracee(tid, self._processor), shares_memory)
                else:
                    self._on_stop(Tracee(tid, self._processor), status, owners)
            except OSError as error:
                # Most likely it has been killed, and `wait` reports that next. In any case it must not stay stopped.
                _logger.debug("cannot handle a stop of thread %d: %s", tid, error)
                with suppress(OSError):
                    Tracee(tid, self._processor).resume()

    def _seize(self, pid: int) -> bool:
        """Wait for the parent's debugger to let the child go, and trace it."""
        delay = _FIRST_RETRY_SECONDS
        while not self._is_closed:
            is_held = procfs.status(pid).get("TracerPid", "0") != "0"
            try:
                Tracee(pid, self._processor).seize()
                return True
            except OSError as error:
                if not is_held:
                    if not procfs.has_ended(pid):
                        self._notify(ChildLost(pid, f"ptrace fails with `{error.strerror}`"))
                    return False
            time.sleep(delay)
            delay = min(delay * 1.5, _LONGEST_RETRY_SECONDS)
        return False

    def _on_adopted(self, thread: Tracee, shares_memory: bool) -> _Child:
        """The first stop of an adopted child, which is for the signal that `adopt` sent."""
        child = self._register(thread)
        self._signal(child.pid, signal.SIGCONT)
        # A trap in shared memory would be the parent's too, and such a child calls `exec` next.
        if not shares_memory:
            self._inspect(thread, child, has_new_memory=True)
        thread.resume()
        return child

    def _register(self, thread: Tracee) -> _Child:
        # The memory of a process that has made itself undumpable is closed to us, as it is to a debugger.
        with suppress(Unreadable):
            thread.allow_debuggers_of(os.getpid())
        child = self._children[thread.tid] = _Child(thread.tid)
        if self._is_closed:
            self._signal(child.pid, signal.SIGKILL)
        return child

    def _on_stop(self, thread: Tracee, status: int, owners: dict[int, _Child]) -> None:
        event, number = tracee.event_of(status), os.WSTOPSIG(status)
        if thread.tid not in owners:
            owners[thread.tid] = self._on_birth(thread)
        child = owners[thread.tid]
        if event == PtraceEvent.STOP and number != signal.SIGTRAP:
            if child.is_leaving:
                del owners[thread.tid]
                thread.detach()
                child.detached_threads.add(thread.tid)
                self._finish_hand_over(child)
            else:
                thread.stay_stopped()
        elif event == PtraceEvent.EXEC:
            self._inspect(thread, child, has_new_memory=True)
            thread.resume()
        elif event != PtraceEvent.NONE:
            thread.resume()
        else:
            self._on_signal(thread, child, number)

    def _on_birth(self, thread: Tracee) -> _Child:
        """The first stop of a thread or process that a watched child has started."""
        pid = int(procfs.status(thread.tid).get("Tgid", thread.tid))
        if pid != thread.tid and pid in self._children:
            return self._children[pid]
        child = self._register(thread)
        self._inspect(thread, child, has_new_memory=True)
        return child

    def _on_signal(self, thread: Tracee, child: _Child, number: int) -> None:
        if number == signal.SIGTRAP and (hook := self._hooks.get(thread.trap_address())):
            thread.jump_to(hook.return_instruction)
            self._inspect(thread, child, has_new_memory=False)
            thread.resume()
        elif number in CRASHES and self._catches_crashes:
            repeats = number in _REPEATING_CRASHES and thread.signal_came_from_kernel()
            if not repeats:
                child.crash = (thread.tid, number)
            self._stop_before_it_runs(thread, child)
            thread.resume()
        else:
            # SIGCONT has discarded our request to stop, if that was still pending.
            if number == signal.SIGCONT and child.is_leaving:
                self._signal(child.pid, signal.SIGSTOP)
            thread.resume(number)

    def _inspect(self, thread: Tracee, child: _Child, *, has_new_memory: bool) -> None:
        """Look at what a stopped child has loaded, and hand it over if any of that needs a debugger."""
        if has_new_memory:
            child.hook = loader_hook.find(thread.tid, self._processor)
            child.memory = procfs.ProcessMemory(thread.tid)
            if child.hook:
                self._hooks[child.hook.address] = child.hook
                child.memory.write(child.hook.address, self._processor.trap)
        child.binaries = procfs.binaries(thread.tid)
        self._loaded.update(dict.fromkeys(child.binaries))
        if any(map(self._needs_debugger, child.binaries)):
            self._stop_before_it_runs(thread, child)

    def _stop_before_it_runs(self, thread: Tracee, child: _Child) -> None:
        """Hand a child over. The signal goes to the stopped thread, which thus runs no further instruction."""
        child.is_leaving = True
        tracee.signal_thread(self._processor, child.pid, thread.tid, signal.SIGSTOP)

    def _on_end(self, tid: int, child: _Child | None) -> None:
        if self._children.pop(tid, None):
            self._notify(ChildExited(tid))
        elif child and child.is_leaving:
            self._finish_hand_over(child)

    def _finish_hand_over(self, child: _Child) -> None:
        """Report the child once every one of its threads has been detached."""
        remaining = set(procfs.thread_ids(child.pid)) - child.detached_threads
        if not child.detached_threads or not all(map(procfs.has_ended, remaining)):
            return
        if child.hook and child.memory:
            child.memory.write(child.hook.address, child.hook.original)
        if child.pid in self._children:
            self._handed_over.add(child.pid)
            del self._children[child.pid]
            self._notify(ChildReady(child.pid, child.crash))

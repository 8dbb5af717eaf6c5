"""The background thread that traces one adopted child and its descendants, until each ends or gets a debugger.

It never puts a process in a job-control stop, which its parent would see.
"""

import logging
import os
import signal
import time
from collections.abc import Callable, Iterable

from devenv.injected.cpython.memory import Unreadable
from devenv.log import suppress
from devenv.target import loader_hook, procfs, tracee
from devenv.target.events import ChildExited, ChildLost, ChildReady
from devenv.target.tracee import PtraceEvent, Tracee
from devenv.target.watched import WatchedChild, Watchlist

_logger = logging.getLogger(__name__)

# The instruction that raised one of these raises it again when it is resumed.
_REPEATING_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)
CRASHES = (*_REPEATING_CRASHES, signal.SIGABRT, signal.SIGSYS)
_BIRTHS = (PtraceEvent.FORK, PtraceEvent.VFORK, PtraceEvent.CLONE)
_FIRST_RETRY_SECONDS = 0.0002
_LONGEST_RETRY_SECONDS = 0.02


def summon(child: WatchedChild, watchlist: Watchlist) -> None:
    """Have a child's tracer hand it over. Any thread may call this. The tracer keeps the signal from the child."""
    with child.lock:
        living = (tid for tid in procfs.thread_ids(child.pid) if not procfs.has_ended(tid))
        if not child.is_leaving and (tid := next(living, None)):
            child.is_summoned = True
            tracee.signal_thread(watchlist.processor, child.pid, tid, signal.SIGSTOP)


class Tracer:
    """`run` is the whole of its thread."""

    def __init__(self, watchlist: Watchlist) -> None:
        self._list = watchlist
        self._owners: dict[int, WatchedChild] = {}
        # A new process and its parent report the birth in either order. Whichever comes first waits here.
        self._parents: dict[int, WatchedChild] = {}
        self._unclaimed: set[int] = set()
        # The children that need a debugger, each with its threads that are kept stopped until then.
        self._held: dict[WatchedChild, list[Tracee]] = {}
        self._leaving: WatchedChild | None = None

    def run(self, child: WatchedChild, unpark: Callable[[], None], traps: Iterable[int] | None) -> None:
        """`traps` are the addresses of the child's breakpoints, or None if it shares its parent's memory."""
        try:
            status = self._catch(child.pid)
        finally:
            unpark()
        if status is None or not os.WIFSTOPPED(status):
            self._on_end(child.pid)
            return
        with suppress(OSError):
            self._on_adopted(self._thread(child.pid), status, child, traps)
        while self._take_one_event():
            pass

    def _thread(self, tid: int) -> Tracee:
        return Tracee(tid, self._list.processor)

    def _catch(self, pid: int) -> int | None:
        """Wait for the parent's debugger to let the child go, and stop it. Returns its wait status, if it is traced."""
        thread, delay = self._thread(pid), _FIRST_RETRY_SECONDS
        while not self._list.is_closed:
            is_held = procfs.is_traced(pid)
            try:
                thread.seize()
            except OSError as error:
                if not is_held:
                    if not procfs.has_ended(pid):
                        self._list.notify(ChildLost(pid, f"ptrace fails with `{error.strerror}`"))
                    return None
            else:
                with suppress(OSError):
                    thread.interrupt()
                return tracee.wait(pid)[1]
            time.sleep(delay)
            delay = min(delay * 1.5, _LONGEST_RETRY_SECONDS)
        return None

    def _take_one_event(self) -> bool:
        """False once no tracee is left."""
        while self._held and self._leaving is None:
            self._begin_hand_over(next(iter(self._held)))
        try:
            tid, status = tracee.wait()
        except ChildProcessError:
            return False
        try:
            if os.WIFSTOPPED(status):
                self._on_stop(self._thread(tid), tracee.event_of(status), os.WSTOPSIG(status))
            else:
                self._on_end(tid)
        except OSError as error:
            # Most likely it has been killed, and `wait` reports that next. In any case it must not stay stopped.
            _logger.debug("cannot handle a stop of thread %d: %s", tid, error)
            with suppress(OSError):
                self._thread(tid).resume()
        self._finish_hand_over()
        return True

    # Births and deaths.

    def _on_adopted(self, thread: Tracee, status: int, child: WatchedChild, traps: Iterable[int] | None) -> None:
        self._own(thread, child)
        # A signal may have come before our request to stop.
        if (number := os.WSTOPSIG(status)) != signal.SIGTRAP:
            os.kill(child.pid, number)
        # A trap in shared memory would be the parent's too, and such a child calls `exec` next.
        if traps is None:
            thread.resume()
            return
        self._set_hook(child)
        for address in traps:
            child.traps.write(address, self._list.processor.trap)
        self._inspect(thread, child)

    def _own(self, thread: Tracee, child: WatchedChild) -> None:
        self._owners[thread.tid] = self._list.children[child.pid] = child
        if self._list.is_closed:
            os.kill(child.pid, signal.SIGKILL)
        # The memory of a process that has made itself undumpable is closed to us, as it is to a debugger.
        with suppress(Unreadable):
            thread.allow_debuggers_of(os.getpid())

    def _on_birth(self, thread: Tracee) -> None:
        """The first stop of a process that a watched child has started, once its parent is known."""
        child = WatchedChild(thread.tid)
        if parent := self._parents.pop(thread.tid, None):
            child.inherit(parent)
        self._own(thread, child)
        self._inspect(thread, child)

    def _claim(self, tid: int, parent: WatchedChild | None) -> None:
        if parent and procfs.process_of(tid) == tid:
            self._parents[tid] = parent
        if tid in self._unclaimed:
            self._unclaimed.remove(tid)
            with suppress(OSError):
                self._on_birth(self._thread(tid))

    def _on_end(self, tid: int) -> None:
        self._owners.pop(tid, None)
        self._parents.pop(tid, None)
        self._unclaimed.discard(tid)
        child = self._list.children.pop(tid, None)
        if child is None:
            return
        self._held.pop(child, None)
        child.is_detached.set()
        self._list.notify(ChildExited(tid))
        # It may have been killed before it could report a birth.
        for newborn in list(self._unclaimed):
            if int(procfs.status(newborn).get("PPid", 0)) not in self._list.children:
                self._claim(newborn, child)

    # Stops.

    def _on_stop(self, thread: Tracee, event: int, number: int) -> None:
        child = self._owners.get(thread.tid)
        if child is None:
            pid = procfs.process_of(thread.tid)
            if pid == thread.tid or pid not in self._list.children:
                self._unclaimed.add(thread.tid)
                if thread.tid in self._parents:
                    self._claim(thread.tid, None)
                return
            child = self._owners[thread.tid] = self._list.children[pid]
        if event in _BIRTHS:
            self._claim(thread.event_message(), child)
        elif event == PtraceEvent.EXEC:
            child.forget_memory()
        if child is self._leaving:
            self._detach(thread, child, number if event == PtraceEvent.NONE else 0)
        elif event == PtraceEvent.NONE:
            self._on_signal(thread, child, number)
        elif event == PtraceEvent.EXEC:
            self._set_hook(child)
            self._inspect(thread, child)
        elif event == PtraceEvent.STOP and number != signal.SIGTRAP:
            thread.stay_stopped()
        else:
            thread.resume()

    def _on_signal(self, thread: Tracee, child: WatchedChild, number: int) -> None:
        if number == signal.SIGTRAP and (address := thread.trap_address()) in child.traps:
            thread.jump_to(address)
            if child.hook and address == child.hook.address:
                self._inspect(thread, child, resume_at=child.hook.return_instruction)
            else:
                self._hold(thread, child)
        elif number == signal.SIGSTOP and thread.signal_sender() == os.getpid():
            self._hold(thread, child, must_wait=False)
        elif number in CRASHES and self._list.catches_crashes:
            if not (number in _REPEATING_CRASHES and thread.signal_sender() is None):
                child.crash = (thread.tid, number)
            self._hold(thread, child)
        else:
            # SIGCONT has discarded our summons, if that was still pending.
            if number == signal.SIGCONT and child.is_summoned:
                summon(child, self._list)
            thread.resume(number)

    def _set_hook(self, child: WatchedChild) -> None:
        child.hook = loader_hook.find(child.pid, self._list.processor)
        if child.hook:
            child.traps.write(child.hook.address, self._list.processor.trap)

    def _inspect(self, thread: Tracee, child: WatchedChild, resume_at: int | None = None) -> None:
        """Look at what a stopped child has loaded. Hold it if any of that needs a debugger, and else resume it."""
        child.binaries = procfs.binaries(thread.tid)
        self._list.loaded.update(dict.fromkeys(child.binaries))
        if any(self._list.needs_debugger(binary) for binary in child.binaries if binary not in child.covered):
            self._hold(thread, child)
            return
        if resume_at:
            thread.jump_to(resume_at)
        thread.resume()

    # Handing a child over.

    def _hold(self, thread: Tracee, child: WatchedChild, *, must_wait: bool = True) -> None:
        """Keep a thread stopped until a debugger is ready. If it `must_wait`, it runs no instruction before that."""
        with child.lock:
            child.is_leaving = True
        self._held.setdefault(child, []).append(thread)
        if must_wait:
            child.parked_threads.append(thread.tid)

    def _begin_hand_over(self, child: WatchedChild) -> None:
        """Only one is under way at a time, since the event loop waits for its end before it starts another debugger."""
        held = self._held.pop(child)
        self._list.notify(ChildReady(child.pid))
        if not self._list.is_closed:
            child.debugger_is_ready.wait()
        self._leaving = child
        child.traps.undo()
        for tid in set(procfs.thread_ids(child.pid)).difference(thread.tid for thread in held):
            with suppress(OSError):
                self._thread(tid).interrupt()
        for thread in held:
            with suppress(OSError):
                if thread.tid in child.parked_threads:
                    child.parking.write(thread.program_counter(), self._list.processor.endless_loop)
                self._detach(thread, child, 0)
        self._finish_hand_over()

    def _detach(self, thread: Tracee, child: WatchedChild, number: int) -> None:
        """Let a stopped thread go, with the signal that it has stopped for unless that is one of ours."""
        if number == signal.SIGTRAP and (address := thread.trap_address()) in child.traps:
            thread.jump_to(address)
            number = 0
        elif number == signal.SIGSTOP and thread.signal_sender() == os.getpid():
            number = 0
        if any(procfs.is_pending(thread.tid, ours) for ours in (signal.SIGTRAP, signal.SIGSTOP)):
            # It stops again at once, for that signal.
            thread.resume(number)
        else:
            thread.detach(number)
            self._owners.pop(thread.tid, None)

    def _finish_hand_over(self) -> None:
        child = self._leaving
        if child is None:
            return
        is_ours = any(procfs.is_traced(tid) and not procfs.has_ended(tid) for tid in procfs.thread_ids(child.pid))
        if child.is_detached.is_set() or not is_ours:
            self._leaving = None
            child.is_detached.set()

"""The background thread that traces one adopted child and its descendants, until each ends or gets a debugger.

A job-control stop would be seen by the parent, so a process that goes to a debugger waits in a loop instead.
"""

import contextlib
import logging
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator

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
_NOT_FOR_THE_PROGRAM = {signal.SIGTRAP, signal.SIGSTOP, *CRASHES}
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
        self._announced: dict[int, WatchedChild] = {}
        self._unannounced: set[int] = set()
        # The children that need a debugger, until all their threads have stopped.
        self._leaving: list[WatchedChild] = []

    def run(self, child: WatchedChild, unpark: Callable[[], None], traps: Iterable[int]) -> None:
        """`traps` are the addresses of the breakpoints that the child was forked with."""
        try:
            status = self._catch(child.pid)
        finally:
            unpark()
        if status is None or not os.WIFSTOPPED(status):
            self._on_end(child.pid)
            return
        with self._handling(child.pid):
            self._on_adopted(self._thread(child.pid), status, child, traps)
        while self._take_one_event():
            pass

    @contextlib.contextmanager
    def _handling(self, tid: int) -> Iterator[None]:
        """A thread can be killed at any moment. Whatever goes wrong, it must not stay stopped."""
        try:
            yield
        except OSError as error:
            _logger.debug("cannot handle a stop of thread %d: %s", tid, error)
            with suppress(OSError):
                self._thread(tid).resume()
            if all(map(procfs.has_ended, procfs.thread_ids(tid))):
                self._on_end(tid)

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
        for child in list(self._leaving):
            if all(tid in child.stopped_threads or procfs.has_ended(tid) for tid in procfs.thread_ids(child.pid)):
                self._hand_over(child)
        try:
            tid, status = tracee.wait()
        except ChildProcessError:
            return False
        if os.WIFSTOPPED(status):
            with self._handling(tid):
                self._on_stop(self._thread(tid), tracee.event_of(status), os.WSTOPSIG(status))
        else:
            self._on_end(tid)
        return True

    # Births and deaths.

    def _on_adopted(self, thread: Tracee, status: int, child: WatchedChild, traps: Iterable[int]) -> None:
        # A signal may have come before our request to stop.
        if (number := os.WSTOPSIG(status)) != signal.SIGTRAP:
            os.kill(child.pid, number)
        # A trap in shared memory would be the parent's too.
        if not child.shares_memory:
            self._set_hook(child)
            for address in traps:
                child.traps.write(address, self._list.processor.trap)
        self._on_birth(thread, child)

    def _on_birth(self, thread: Tracee, child: WatchedChild) -> None:
        """The first stop of a process."""
        self._owners[thread.tid] = self._list.children[child.pid] = child
        if self._list.is_closed:
            os.kill(child.pid, signal.SIGKILL)
        # The memory of a process that has made itself undumpable is closed to us, as it is to a debugger.
        with suppress(Unreadable):
            thread.allow_debuggers_of(os.getpid())
        self._inspect(thread, child)

    def _announce(self, pid: int, parent: WatchedChild, *, shares_memory: bool) -> None:
        """A watched child has started a process, which inherits its traps as they are now."""
        child = WatchedChild(pid)
        child.inherit(parent, shares_memory=shares_memory)
        if pid not in self._unannounced:
            self._announced[pid] = child
            return
        self._unannounced.remove(pid)
        with self._handling(pid):
            self._on_birth(self._thread(pid), child)

    def _on_end(self, tid: int) -> None:
        self._owners.pop(tid, None)
        self._announced.pop(tid, None)
        self._unannounced.discard(tid)
        child = self._list.children.pop(tid, None)
        if child is None:
            return
        if child in self._leaving:
            self._leaving.remove(child)
        child.is_detached.set()
        self._list.notify(ChildExited(tid))
        # It may have been killed before it could report a birth.
        for newborn in list(self._unannounced):
            if int(procfs.status(newborn).get("PPid", 0)) not in self._list.children:
                self._announce(newborn, child, shares_memory=False)

    # Stops.

    def _on_stop(self, thread: Tracee, event: int, number: int) -> None:
        tid = thread.tid
        if tid not in self._owners and (pid := procfs.process_of(tid)) != tid and pid in self._list.children:
            self._owners[tid] = self._list.children[pid]
        child = self._owners.get(tid)
        if child is None:
            if tid in self._announced:
                self._on_birth(thread, self._announced.pop(tid))
            else:
                self._unannounced.add(tid)
        elif event == PtraceEvent.NONE:
            self._on_signal(thread, child, number)
        elif event == PtraceEvent.EXEC:
            child.forget_memory()
            child.task, child.binaries = procfs.task(child.pid), []
            self._set_hook(child)
            self._inspect(thread, child)
        elif event in _BIRTHS:
            self._on_clone(thread, child, is_vfork=event == PtraceEvent.VFORK)
        elif number != signal.SIGTRAP and not child.is_leaving:
            thread.stay_stopped()
        else:
            self._run_on(thread, child)

    def _on_clone(self, thread: Tracee, child: WatchedChild, *, is_vfork: bool) -> None:
        newborn = thread.event_message()
        if procfs.process_of(newborn) == newborn:
            self._announce(newborn, child, shares_memory=is_vfork)
        if is_vfork and child.is_leaving:
            # It stops again once the newborn has left its memory.
            thread.resume()
            thread.interrupt()
        else:
            self._run_on(thread, child)

    def _on_signal(self, thread: Tracee, child: WatchedChild, number: int) -> None:
        if number == signal.SIGTRAP and (address := thread.trap_address()) in child.traps:
            thread.jump_to(address)
            self._on_trap(thread, child, address)
        elif number == signal.SIGSTOP and child.is_summoned and thread.signal_sender() == os.getpid():
            self._hold(thread, child)
        elif number in CRASHES and self._catches_crashes_of(child):
            if number not in _REPEATING_CRASHES or thread.signal_sender() is not None:
                child.crash = (thread.tid, number)
            elif number == signal.SIGSEGV and thread.fault_address() == thread.program_counter():
                child.stray_thread = thread.tid
            self._hold(thread, child)
        else:
            # SIGCONT has discarded our summons, if that was still pending.
            if number == signal.SIGCONT and child.is_summoned:
                summon(child, self._list)
            self._run_on(thread, child, number)

    def _catches_crashes_of(self, child: WatchedChild) -> bool:
        return self._list.catches_crashes and self._list.is_chosen(child) and not child.shares_memory

    def _on_trap(self, thread: Tracee, child: WatchedChild, address: int) -> None:
        if child.hook and address == child.hook.address:
            self._inspect(thread, child, resume_at=child.hook.return_instruction)
        elif child.vfork_parent:
            # The traps are its parent's, which gets a debugger in their place.
            summon(child.vfork_parent, self._list)
            child.traps.undo(address)
            thread.resume()
        else:
            self._hold(thread, child)

    def _set_hook(self, child: WatchedChild) -> None:
        child.hook = loader_hook.find(child.pid, self._list.processor)
        if child.hook:
            child.traps.write(child.hook.address, self._list.processor.trap)

    def _inspect(self, thread: Tracee, child: WatchedChild, resume_at: int | None = None) -> None:
        """Look at what a stopped child has loaded. Hold it if any of that needs a debugger, and else let it run on."""
        if not child.shares_memory and self._list.is_chosen(child):
            child.binaries = procfs.binaries(thread.tid)
            self._list.loaded.update(dict.fromkeys(child.binaries))
        if any(self._list.needs_debugger(binary) for binary in child.binaries if binary not in child.covered):
            self._hold(thread, child)
            return
        if resume_at and not child.is_leaving:
            thread.jump_to(resume_at)
        self._run_on(thread, child)

    # Handing a child over.

    def _run_on(self, thread: Tracee, child: WatchedChild, number: int = 0) -> None:
        """Resume a thread with a signal, or with none. If its process is leaving, it stays stopped until then."""
        # One that waits for a signal of ours stops again at once, and must not take that signal along.
        if not child.is_leaving or procfs.pending_signals(thread.tid) & _NOT_FOR_THE_PROGRAM:
            thread.resume(number)
        else:
            child.stopped_threads[thread.tid] = number

    def _hold(self, thread: Tracee, child: WatchedChild) -> None:
        """Begin to stop all threads of a child that needs a debugger."""
        with child.lock:
            was_leaving, child.is_leaving = child.is_leaving, True
        if not was_leaving:
            self._leaving.append(child)
            for tid in procfs.thread_ids(child.pid):
                if tid != thread.tid:
                    with suppress(OSError):
                        self._thread(tid).interrupt()
        self._run_on(thread, child)

    def _hand_over(self, child: WatchedChild) -> None:
        """Wait until a debugger is about to attach, and let the stopped child go with a loop before each thread."""
        self._leaving.remove(child)
        self._list.notify(ChildReady(child.pid))
        if not self._list.is_closed:
            child.debugger_is_ready.wait()
        child.traps.undo()
        for tid in child.stopped_threads.keys() - {child.stray_thread}:
            with suppress(OSError):
                child.parking.write(self._thread(tid).next_instruction(), self._list.processor.endless_loop)
        if child.stray_thread:
            child.stopped_threads[child.stray_thread] = signal.SIGSTOP
        for tid, number in child.stopped_threads.items():
            self._owners.pop(tid, None)
            with suppress(OSError):
                self._thread(tid).detach(number)
        child.is_detached.set()

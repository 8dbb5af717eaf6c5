"""Resumes and stops a process under gdb."""

import os
import signal
from collections.abc import Callable

from devenv.log import suppress
from devenv.target import procfs
from devenv.target.errors import CommandRefused, DebuggerGone, DebuggerTimeout
from devenv.target.events import ExitStatus, StopEvent
from devenv.target.gdb import records
from devenv.target.gdb.focus import Focus
from devenv.target.gdb.mi import MiConnection
from devenv.target.gdb.state import ProcessState
from devenv.target.inbox import Deadline, debugger_gone
from devenv.target.protocol import Motion, State

_COMMANDS = {
    Motion.CONTINUE: "-exec-continue",
    Motion.STEP_IN: "-exec-step",
    Motion.STEP_OVER: "-exec-next",
    Motion.STEP_OUT: "-exec-finish",
}
# gdb may be reading a large library's symbols when it is asked to stop the program.
_SECONDS_TO_STOP = 120
_SECONDS_BETWEEN_STOP_REQUESTS = 0.5
_SECONDS_TO_REPORT_AN_EXIT = 2


class Execution:
    """The part of a `Target` that runs and stops it.

    The process is interrupted with SIGSTOP. gdb's own way is SIGINT, which a thread can block and a program may want.
    """

    def __init__(self, gdb: MiConnection, state: ProcessState) -> None:
        self._gdb = gdb
        self._state = state
        self._focus = Focus(gdb, state)
        self._is_locked = False
        self._trapped_thread: int | None = None
        gdb.stop_program = self._stop_call

    def resume(self, motion: Motion = Motion.CONTINUE, thread: int | None = None, *, alone: bool = False) -> None:
        state = self._state
        if state.state is State.NOT_STARTED:
            self._gdb.send("-exec-run")
            return
        if state.state is not State.STOPPED:
            return
        try:
            is_first_resume, state.is_newly_attached = state.is_newly_attached, False
            if is_first_resume and motion is Motion.CONTINUE and not alone and self._run_into_breakpoint():
                return
            if self._trapped_thread and motion is Motion.CONTINUE and not alone and not state.forking_thread:
                trapped, self._trapped_thread = self._trapped_thread, None
                self._lock_other_threads(False)
                # gdb refuses to queue a signal that it does not pass, and passing this one would pass our own traps.
                self._gdb.console("signal SIGTRAP", f"--thread {trapped}")
                return
            if state.forking_thread and thread not in (None, state.forking_thread):
                self._finish_fork(state.forking_thread)
            elif thread is None and not state.gpu_focus:
                thread = state.forking_thread or self._replacement_for_selected_thread()
            self._lock_other_threads(alone)
            if thread is None:
                self._focus.before_continue()
            self._gdb.send(f"{_COMMANDS[motion]} {self._focus.select_thread(thread)}".rstrip())
        except CommandRefused:
            if not self._has_ended_unnoticed():
                raise

    def _has_ended_unnoticed(self) -> bool:
        """After gdb has refused to resume the process: whether that is because it has ended. It is then EXITED.

        One that exits while gdb is still resuming its threads is reported a moment later. One that was killed while it
        was stopped may never be.
        """
        state = self._state
        if procfs.is_held(state.current_pid):
            return False
        with state.changed:
            if state.changed.wait_for(lambda: state.state is State.EXITED, _SECONDS_TO_REPORT_AN_EXIT):
                return True
        if not procfs.has_ended(state.current_pid):
            return False
        state.set_exited(state.exit_status or ExitStatus(signal=state.fatal_signal or "SIGKILL"))
        return True

    def _run_into_breakpoint(self) -> bool:
        """If the process was attached to at a breakpoint, resume it so that it stops there. `continue` would not."""
        with self._state.changed:
            addresses = {each.address for point in self._state.breakpoints.values() for each in point.locations}
        if not addresses:
            return False
        address = records.native_frame(self._gdb.try_send("-stack-info-frame").get("frame", {})).pc
        if address not in addresses:
            return False
        self._lock_other_threads(False)
        self._gdb.send(f"-exec-jump *{address:#x}")
        return True

    def _replacement_for_selected_thread(self) -> int | None:
        """A thread that ran alone may have ended, and gdb refuses to resume while such a thread is selected."""
        with self._state.changed:
            return next(iter(self._state.threads), None) if self._is_locked else None

    def _finish_fork(self, thread: int) -> None:
        """Run the thread that has forked for one instruction, which makes gdb let the child go."""
        self._lock_other_threads(True)
        self._gdb.send(f"-exec-step-instruction --thread {thread}")
        self.wait(_SECONDS_TO_STOP)
        self.interrupt()

    @property
    def can_run_alone(self) -> bool:
        # cuda-gdb refuses `scheduler-locking`.
        return not self._state.has_gpu

    def _lock_other_threads(self, is_locked: bool) -> None:
        if is_locked != self._is_locked and self.can_run_alone:
            self._gdb.send(f"-gdb-set scheduler-locking {'on' if is_locked else 'off'}")
            self._is_locked = is_locked

    def prepare_call(self) -> None:
        """Make a function that an expression calls run in its thread alone."""
        with suppress(CommandRefused):
            self._lock_other_threads(True)

    def interrupt(self, seconds: float = _SECONDS_TO_STOP) -> None:
        deadline = Deadline(seconds)
        while self._state.state is State.RUNNING:
            if not deadline.remaining():
                raise DebuggerTimeout(f"the program did not stop in {seconds:g} s")
            self.send_signal(signal.SIGSTOP)
            self.wait(_SECONDS_BETWEEN_STOP_REQUESTS)

    def send_signal(self, number: int) -> None:
        if self._state.current_pid:
            with suppress(ProcessLookupError):
                os.kill(self._state.current_pid, number)

    def pass_trap(self, thread: int) -> None:
        self._trapped_thread = thread

    def _stop_call(self) -> bool:
        """Stop a function that an expression has called, if one is running."""
        is_executing = self._state.state is State.STOPPED and procfs.is_executing(self._state.current_pid)
        if is_executing:
            self.send_signal(signal.SIGSTOP)
        return is_executing

    def wait(self, seconds: float) -> bool:
        with self._state.changed:
            return self._state.changed.wait_for(lambda: self._state.state is not State.RUNNING, seconds)

    def loss(self) -> DebuggerGone:
        return debugger_gone(self._gdb.last_output())

    def take_stop(self, wanted: Callable[[StopEvent], bool] = lambda stop: True) -> StopEvent | None:
        if self._state.state is State.LOST:
            raise self.loss()
        with self._state.changed:
            for index, stop in enumerate(self._state.stops):
                if wanted(stop):
                    return self._state.stops.pop(index)
        return None

    def waiting_threads(self) -> set[int]:
        with self._state.changed:
            return {stop.thread for stop in self._state.stops}

    def queue_signal(self, thread: int, number: int) -> None:
        self._gdb.console(f"queue-signal SIG{number}", f"--thread {thread}")

    def detach(self) -> None:
        self.interrupt()
        if self._state.state is State.STOPPED:
            self._gdb.send("-target-detach")
            # A request to stop may still be pending, if the process had stopped by itself first.
            self.send_signal(signal.SIGCONT)
            self._state.set_state(State.EXITED)

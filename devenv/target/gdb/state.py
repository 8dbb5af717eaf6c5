"""What gdb has reported of a process so far. The connection's reader thread keeps it up to date."""

import dataclasses
import re
import threading
from collections.abc import Callable
from pathlib import Path

from devenv.target import procfs, warnings
from devenv.target.events import BreakpointChanged, ExitStatus, StateChanged, StopEvent, TargetEvent
from devenv.target.gdb import cuda, records
from devenv.target.gdb.mi import Fields, Record, RecordKind
from devenv.target.inbox import Tail
from devenv.target.protocol import State
from devenv.target.startup import signal_number
from devenv.target.tracer import CRASHES
from devenv.target.values import DebuggerWarning, FailedCall, GpuFocus, NativeBreakpoint, Thread

_SECONDS_TO_REPORT_A_DEATH = 0.5
# gdb reports these only as text.
_NEW_THREAD = re.compile(r"\[New .*LWP (\d+)")
_DETACHED_CHILD = re.compile(r"\[Detaching after v?fork from child process")
_EXEC = re.compile(r"process (\d+) is executing new program: (.*)")


class ProcessState:
    """Hold `changed` to read anything but a single attribute. It is notified whenever `state` changes."""

    def __init__(self, cwd: Path, notify: Callable[[TargetEvent], None], *, has_gpu: bool = False) -> None:
        self.changed = threading.Condition()
        self.state = State.NOT_STARTED
        self.pid = 0
        self.exit_status: ExitStatus | None = None
        self.threads: dict[int, Thread] = {}
        self.stops: list[StopEvent] = []
        # The thread that is stopped at a fork, until gdb has let the child go.
        self.forking_thread: int | None = None
        self.is_newly_attached = False
        self.breakpoints: dict[str, NativeBreakpoint] = {}
        # The number of the last one that a console command has made.
        self.newest_breakpoint = ""
        self.loaded: dict[Path, None] = {}
        self.children_started = 0
        self.failed_calls: list[FailedCall] = []
        self.warnings: list[DebuggerWarning] = []
        # A launch entry can tell gdb to follow a fork. The child's pid then replaces the parent's here.
        self.current_pid = 0
        # Set during a stop in a kernel, if the target has a `gpu`.
        self.gpu_focus: GpuFocus | None = None
        self.has_gpu = has_gpu
        # Set by the first stop at a signal that will end the process when it is resumed.
        self.fatal_signal = ""
        self._cwd = cwd
        self._notify = notify
        self._console = Tail()

    def update(self, record: Record) -> None:
        with self.changed:
            if record.kind is RecordKind.TEXT:
                self._on_text(record.text)
            elif record.kind is RecordKind.RESULT:
                self._on_result(record.name)
            elif record.kind is RecordKind.NOTIFICATION:
                self._on_notification(record.name, record.fields)
            elif self.state is not State.EXITED:
                self.set_state(State.LOST)

    def set_state(self, state: State) -> None:
        with self.changed:
            self.state = state
            self.changed.notify_all()
        if state is not State.RUNNING:
            self._notify(StateChanged(self.pid))

    def set_exited(self, status: ExitStatus) -> None:
        self.exit_status = status
        self.set_state(State.EXITED)

    def _on_result(self, name: str) -> None:
        if name == "running":
            self._console.text = ""
            self.forking_thread = self.gpu_focus = None
            self.set_state(State.RUNNING)
            if self.fatal_signal:
                threading.Thread(target=self._watch_for_death, daemon=True).start()
        elif name == "error" and self.state is State.RUNNING:
            # gdb has said that the program runs, and then failed to resume it.
            self.set_state(State.STOPPED)

    def _on_notification(self, name: str, fields: Fields) -> None:
        if name == "stopped":
            self._on_stopped(fields)
        elif name == "thread-group-started":
            self.children_started += bool(self.pid)
            self.current_pid = int(fields["pid"])
            self.pid = self.pid or self.current_pid
        elif name == "thread-created":
            number = int(fields["id"])
            self.threads[number] = Thread(number, 0 if self.threads else self.current_pid)
        elif name == "thread-exited":
            self.threads.pop(int(fields["id"]), None)
        elif name == "library-loaded":
            self.loaded[self._cwd / fields["target-name"]] = None
        elif name == "breakpoint-created":
            point = records.native_breakpoint(fields["bkpt"])
            self.breakpoints[point.number], self.newest_breakpoint = point, point.number
        elif name == "breakpoint-modified":
            self._on_breakpoint(records.native_breakpoint(fields["bkpt"]))

    def _on_stopped(self, fields: Fields) -> None:
        if status := records.exit_status(fields):
            self.set_exited(status)
            return
        # One thread's signal has killed the process while another was stopping. gdb may crash if told to resume it.
        if self.fatal_signal and not any(map(procfs.is_held, procfs.thread_ids(self.current_pid))):
            self.set_exited(ExitStatus(signal=self.fatal_signal))
            return
        stop = records.stop_event(fields, self._console.text)
        if stop.is_fork:
            self.forking_thread = stop.thread
        # Otherwise the stop is a part of a command, such as a call in an expression, and that command reports it.
        if self.state is not State.RUNNING:
            return
        self.gpu_focus = records.gpu_focus(fields) if self.has_gpu else None
        # The stop at a kernel's entry may come without a reason.
        if stop.signal != "SIGSTOP" and ("reason" in fields or self.gpu_focus) and stop.thread:
            self.stops.append(stop)
        number = signal_number(stop.signal)
        if number and number in CRASHES and procfs.takes_default_action(self.current_pid, number):
            self.fatal_signal = self.fatal_signal or stop.signal
        self.set_state(State.STOPPED)

    def _watch_for_death(self) -> None:
        """gdb may fail on another thread's pending stop in a dying process, and then never report the exit."""
        has_died = False
        with self.changed:
            while not self.changed.wait_for(lambda: self.state is not State.RUNNING, _SECONDS_TO_REPORT_A_DEATH):
                if has_died:
                    self.set_exited(ExitStatus(signal=self.fatal_signal))
                has_died = all(map(procfs.has_ended, procfs.thread_ids(self.current_pid)))

    def _on_breakpoint(self, point: NativeBreakpoint) -> None:
        before = self.breakpoints.get(point.number)
        self.breakpoints[point.number] = point
        if before is None or dataclasses.replace(before, hits=point.hits) != point:
            self._notify(BreakpointChanged(self.pid, point))

    def _on_text(self, text: str) -> None:
        self._console.add(text)
        if (started := _NEW_THREAD.match(text)) and self.threads:
            newest = next(reversed(self.threads))
            self.threads[newest] = Thread(newest, int(started[1]))
        elif _DETACHED_CHILD.match(text):
            self.children_started += 1
        elif replaced := _EXEC.match(text):
            self.loaded[Path(replaced[2])] = None
            # Those children were the helpers of a shim, and the program begins only now.
            if int(replaced[1]) == self.pid:
                self.children_started = 0
        elif (failed := cuda.failed_call(text)) and failed not in self.failed_calls:
            self.failed_calls.append(failed)
        else:
            self.warnings += [warning for warning in warnings.find(text) if warning not in self.warnings]

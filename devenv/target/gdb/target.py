"""A live process under gdb, or under a vendor's build of gdb."""

import os
import re
import signal
from collections.abc import Callable, Mapping
from pathlib import Path

from devenv.injected.cpython.memory import Memory
from devenv.log import suppress
from devenv.target import arch, mappings, procfs
from devenv.target.errors import CommandRefused
from devenv.target.events import ExitStatus, StopEvent
from devenv.target.gdb import calls, cuda, records
from devenv.target.gdb.breakpoints import GdbBreakpoints
from devenv.target.gdb.execution import Execution
from devenv.target.gdb.mi import MiConnection, quote
from devenv.target.gdb.state import ProcessState
from devenv.target.gdb.text_comparison import TextComparison
from devenv.target.gdb.variables import GdbVariables
from devenv.target.mappings import FileMapping
from devenv.target.protocol import State, TargetOptions
from devenv.target.values import (
    GPU_THREAD,
    UNKNOWN_FUNCTION,
    CallSite,
    DebuggerWarning,
    DeviceFault,
    FailedCall,
    Frame,
    FrameId,
    NativeFrame,
    Stop,
    Thread,
    Trap,
)

# How long a function that an expression calls may run, in a person's session.
_CALL_SECONDS = 5
_THREAD_ID = re.compile(r"(?:LWP |process |Thread \d+\.)(\d+)")
_FAULT_STACK_DEPTH = 12
_ADDRESS_SPACE = 1 << 64


class GdbTarget(Execution):
    """The `Target` for a live process."""

    def __init__(self, gdb: MiConnection, state: ProcessState, options: TargetOptions) -> None:
        super().__init__(gdb, state)
        self._options = options
        self.gpu = self._focus if options.has_gpu else None
        self._described_threads: set[int] = set()
        if options.is_interactive:
            rewrite = TextComparison(gdb).rewrite
            self.breakpoints = GdbBreakpoints(gdb, state, rewrite)
            self.variables = GdbVariables(gdb, self._focus, _CALL_SECONDS, self.prepare_call, rewrite)
        else:
            # A check gives gdb what an editor's own adapter would.
            self.breakpoints = GdbBreakpoints(gdb, state, str)
            self.variables = GdbVariables(gdb, self._focus, None, lambda: None, str)

    @property
    def pid(self) -> int:
        return self._state.pid

    @property
    def rank(self) -> int | None:
        task = procfs.task(self._state.current_pid)
        return task.rank if task else None

    @property
    def state(self) -> State:
        return self._state.state

    @property
    def exit_status(self) -> ExitStatus | None:
        return self._state.exit_status

    @property
    def loaded(self) -> list[Path]:
        with self._state.changed:
            return list(self._state.loaded)

    @property
    def children_started(self) -> int:
        return self._state.children_started

    @property
    def failed_calls(self) -> list[FailedCall]:
        return list(self._state.failed_calls)

    @property
    def warnings(self) -> list[DebuggerWarning]:
        return list(self._state.warnings)

    def handles_signal(self, thread: Thread, number: int) -> bool:
        return procfs.handles_signal(thread.tid, number)

    def note_traps(self, traps: Callable[[], Mapping[int, Trap]]) -> None:
        """The process ends with devenv."""

    def kill(self) -> None:
        # The process goes first, since it would run on if gdb did. Until gdb reports its end, the pid is still its.
        if self._state.current_pid and self.state in (State.RUNNING, State.STOPPED):
            with suppress(ProcessLookupError):
                os.kill(self._state.current_pid, signal.SIGKILL)
        self._gdb.kill()

    def threads(self) -> list[Thread]:
        known = self._state.threads
        if self.state is State.STOPPED and not self._described_threads.issuperset(list(known)):
            for listed in self._gdb.try_send("-thread-info").get("threads", ()):
                number, tid = int(listed["id"]), _THREAD_ID.search(listed["target-id"])
                self._described_threads.add(number)
                with self._state.changed:
                    if number in known:
                        known[number] = Thread(number, int(tid[1]) if tid else 0, listed.get("name", ""))
        with self._state.changed:
            return list(known.values())

    def frames(self, thread: int | None, limit: int) -> list[NativeFrame]:
        option = self._focus.select_thread(thread)
        listed = self._gdb.try_send(f"-stack-list-frames {option} --no-frame-filters 0 {limit - 1}")
        return [records.native_frame(fields) for fields in listed.get("stack", ())]

    def depth(self, thread: int) -> int:
        return int(self._gdb.try_send(f"-stack-info-depth {self._focus.select_thread(thread)}").get("depth", 0))

    def _integer(self, frame: FrameId | None, expression: str, call_seconds: float | None = None) -> int:
        """The value of a C expression, whatever the language of the frame."""
        options = f"{self._focus.select(frame)} --language c"
        command = f"-data-evaluate-expression {options} {quote(f'(long long) ({expression})')}"
        return int(self._gdb.send(command, call_seconds=call_seconds)["value"])

    def call(self, thread: int, function: str, *arguments: int) -> int:
        self.prepare_call()
        pointer = f"(long (*) ({', '.join('long' for _ in arguments)})) &{function}"
        return self._integer(FrameId(thread), f"({pointer}) ({', '.join(map(str, arguments))})", _CALL_SECONDS)

    def program_counter(self, frame: FrameId) -> int:
        return self._integer(frame, "$pc")

    def stack_pointer(self, frame: FrameId) -> int:
        return self._integer(frame, "$sp")

    def first_argument(self, thread: int) -> int:
        processor = arch.current()
        return self._integer(FrameId(thread), f"${processor.first_argument}") if processor else 0

    def fault_address(self, thread: int) -> int | None:
        with suppress(CommandRefused):
            if self._integer(FrameId(thread), "$_siginfo.si_code") > 0:
                return self._integer(FrameId(thread), "$_siginfo._sifields._sigfault.si_addr") % _ADDRESS_SPACE
        return None

    def hidden_errors(self) -> str:
        return procfs.hidden_errors(self._state.current_pid)

    def set_program_counter(self, thread: int, address: int) -> None:
        self._integer(FrameId(thread), f"$pc = {address:#x}")

    def symbol_address(self, name: str) -> int | None:
        with suppress(CommandRefused):
            return self._integer(None, f"&{name}")
        return None

    def source_stack(self, thread: int | None, depth: int) -> list[Frame]:
        mapped = self.mappings()
        stack = []
        for frame in self.frames(thread, depth):
            if frame.source.function != UNKNOWN_FUNCTION:
                stack.append(frame.source)
            elif binary := mappings.binary_at(mapped, frame.pc):
                stack.append(Frame(f"<{binary.name}>"))
            else:
                break
        return stack

    def calls_on_line(self, thread: int) -> list[CallSite]:
        return calls.on_line(self._gdb, thread)

    def describe(self, stop: StopEvent, depth: int) -> Stop:
        # gdb has selected the stop's frame, unless other threads have run alone since.
        frame = FrameId(GPU_THREAD if stop.is_on_gpu else stop.thread) if self._options.is_interactive else None
        names = self.variables.names(frame)
        stack = self.source_stack(frame.thread if frame else None, depth) or [stop.frame.source]
        binary = mappings.binary_at(self.mappings(), stop.frame.pc)
        return Stop(stack, binary, names=names, record=dict(stop.record), console=stop.console)

    def device_fault(self, stop: StopEvent) -> DeviceFault:
        thread = GPU_THREAD if self._state.gpu_focus else None
        return cuda.read_fault(self._gdb, stop, self.source_stack(thread, _FAULT_STACK_DEPTH))

    def thrown_type(self, thread: int) -> str | None:
        with suppress(CommandRefused):
            return self.variables.expandable(FrameId(thread), "", "$_exception").type
        return None

    def console_command(self, frame: FrameId, command: str) -> str:
        self.prepare_call()
        printed = self._gdb.console(command, self._focus.select(frame), call_seconds=_CALL_SECONDS)
        # A command such as `next` resumes the program, and the caller counts on it being stopped.
        if self.state is State.RUNNING:
            self.wait(_CALL_SECONDS)
            self.interrupt()
        return printed

    def memory(self) -> Memory:
        pid = self._state.current_pid
        return procfs.ProcessMemory(procfs.living_thread(pid) if procfs.link(pid, "exe") is None else pid)

    def child_memory(self, fork: StopEvent) -> Memory:
        return procfs.ProcessMemory(fork.child_pid)

    def mappings(self) -> list[FileMapping]:
        pid = self._state.current_pid
        return procfs.mappings(pid) or procfs.mappings(procfs.living_thread(pid))

    def working_folder(self) -> Path:
        return procfs.link(self._state.current_pid, "cwd") or self._options.cwd

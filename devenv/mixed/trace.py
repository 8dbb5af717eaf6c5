"""Finds which native function each line of Python enters, by running the program once."""

import contextlib
import os
import shlex
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.launch.entry import Launch
from devenv.log import suppress
from devenv.mixed import index
from devenv.mixed.agent_client import AgentConfig
from devenv.mixed.glue import Glue
from devenv.mixed.process import DebuggedProcess
from devenv.mixed.program import Program, ProgramOptions
from devenv.target.events import StopEvent, StopReason
from devenv.target.inbox import Inbox
from devenv.target.protocol import Catch, State
from devenv.target.values import FrameId, NativeBreakpoint, Thread

# Each call that is seen costs two stops. After this many with nothing new, the traps rest until Python runs a new line.
_REPEATS = 10


@dataclass(frozen=True)
class Call:
    """A line of Python, and a native function that it entered."""

    python_file: str
    python_line: int
    function: str
    file: str
    line: int


class _Tracer:
    """A `Controller` that keeps the traps set while Python runs, and lifts them during each call that it has seen."""

    def __init__(self, glue: Glue, warn: Callable[[str], None]) -> None:
        self.calls: dict[Call, None] = {}
        self.log = warn
        self._glue = glue
        self._repeats: Counter[DebuggedProcess] = Counter()
        # The breakpoints at which calls return, by process and number.
        self._returns: set[tuple[DebuggedProcess, str]] = set()

    def needs_debugger(self, binary: Path) -> bool:
        return bool(index.users_functions(binary, self._glue))

    def inherited_breakpoints(self, parent: DebuggedProcess) -> None:
        """Any of the user's functions counts."""

    def agent_config(self, pid: int) -> AgentConfig:
        return AgentConfig()

    def add_process(self, process: DebuggedProcess) -> None:
        process.target.breakpoints.catch(Catch.LIBRARY_LOAD)
        if process.agent:
            process.traps.arm()
        process.resume()

    def on_exit(self, process: DebuggedProcess) -> None:
        del self._repeats[process]

    def on_breakpoint_changed(self, process: DebuggedProcess, point: NativeBreakpoint) -> None:
        """None of its breakpoints is ever pending."""

    def on_other_copies(self, files: Mapping[str, str]) -> None:
        """It has no Python breakpoints."""

    def on_no_agent(self, reason: str) -> None:
        self.log(reason)

    def on_new_line(self, process: DebuggedProcess) -> None:
        self._repeats[process] = 0
        process.traps.arm()

    def on_change(self, process: DebuggedProcess) -> None:
        if process.target.state is State.RUNNING:
            return
        while stop := process.take_stop():
            self._on_stop(process, stop)
        process.resume()

    def _on_stop(self, process: DebuggedProcess, stop: StopEvent) -> None:
        if process.rewind_trap(stop):
            process.traps.disarm()
            if thread := process.thread(stop.thread):
                self._on_call(process, thread)
        elif (process, stop.breakpoint) in self._returns:
            self._returns.remove((process, stop.breakpoint))
            process.target.breakpoints.delete(stop.breakpoint)
            process.traps.arm()
        elif stop.reason is StopReason.LIBRARY_LOADED and process.agent:
            process.traps.arm()

    def _on_call(self, process: DebuggedProcess, thread: Thread) -> None:
        entered, *outer = process.stack(thread)
        # A call through a library's Python counts for the user's line that led to it.
        caller = next((frame for frame in outer if not frame.is_glue), None)
        if caller and not caller.is_python:
            return
        if caller:
            call = Call(caller.file, caller.line, entered.function, entered.file, entered.line)
            self._repeats[process] = self._repeats[process] + 1 if call in self.calls else 0
            self.calls[call] = None
        if self._repeats[process] < _REPEATS:
            target, frame = process.target, FrameId(thread.id, 1)
            address, stack_pointer = target.program_counter(frame), target.stack_pointer(frame)
            number = target.breakpoints.add_at_address(address, thread.id, min_stack_pointer=stack_pointer)
            self._returns.add((process, number))


@contextlib.contextmanager
def own_streams() -> Iterator[str]:
    """Redirections that give the program our input, and our stderr for all its output. stdout is for the result."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        given, taken = Path(scratch, "input"), Path(scratch, "output")
        for pipe in (given, taken):
            os.mkfifo(pipe)

        def copy(source: int | Path, destination: int | Path) -> None:
            with suppress(OSError), open(source, "rb", 0) as reader, open(destination, "wb", 0) as writer:
                shutil.copyfileobj(reader, writer)

        copiers = [
            threading.Thread(target=copy, args=ends, daemon=True) for ends in ((os.dup(0), given), (taken, os.dup(2)))
        ]
        for copier in copiers:
            copier.start()
        yield f"<{shlex.quote(str(given))} >{shlex.quote(str(taken))} 2>&1"
        copiers[1].join(timeout=2)


def trace(launch: Launch, glue: Glue, redirections: str, warn: Callable[[str], None]) -> tuple[list[Call], int]:
    """Run the program. Returns each distinct call, in the order that they were first made, and the exit status."""
    inbox: Inbox[object] = Inbox()
    tracer = _Tracer(glue, warn)
    with (
        tempfile.TemporaryDirectory(prefix="devenv-") as scratch,
        Program(launch, glue, inbox, ProgramOptions(Path(scratch), redirections, reports_lines=True)) as program,
    ):
        program.assign(program.root, tracer)
        while (status := program.root.target.exit_status) is None:
            program.dispatch(inbox.take())
    return list(tracer.calls), status.shell_code

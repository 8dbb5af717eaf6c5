"""Finds which native function each line of Python enters, by running the program once."""

import os
import signal
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.launch.entry import Launch
from devenv.mixed import index, interrupts
from devenv.mixed.agent_client import AgentConfig
from devenv.mixed.glue import Glue
from devenv.mixed.process import DebuggedProcess
from devenv.mixed.program import Program, ProgramOptions
from devenv.target.events import StopEvent, StopReason
from devenv.target.inbox import Deadline, Inbox
from devenv.target.protocol import Catch, State
from devenv.target.values import FrameId, NativeBreakpoint, Thread

# Each call that is seen costs two stops. After this many with nothing new, the traps rest until Python runs a new line.
_REPEATS = 10
# After an interrupt, the program has this long to end by itself.
_SECONDS_TO_END = 3
# The interpreter's function for an `import` statement.
_IMPORT_FUNCTION = "PyImport_ImportModuleLevelObject"
_DEEPEST = 3000


@dataclass(frozen=True)
class Call:
    """A line of Python, and a native function that it entered."""

    python_file: str
    python_line: int
    python_function: str
    function: str
    file: str
    line: int


@dataclass(frozen=True)
class Selection:
    """The calls to list. With `files` or `functions`, one side of a call must be in one of them."""

    skips_imports: bool = False
    files: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()

    def has(self, call: Call) -> bool:
        if not self.files and not self.functions:
            return True
        if call.python_file in self.files or os.path.realpath(call.file) in self.files:
            return True
        names = (call.python_function, call.function)
        return any(_is_named(name, wanted) for name in names for wanted in self.functions)


def _is_named(function: str, wanted: str) -> bool:
    """The name may leave out a class or a namespace."""
    return function == wanted or function.endswith((f".{wanted}", f"::{wanted}"))


class _Tracer:
    """A `Controller` that keeps the traps set while Python runs, and lifts them during each call that it has seen."""

    def __init__(self, glue: Glue, warn: Callable[[str], None], *, skips_imports: bool) -> None:
        self.calls: dict[Call, None] = {}
        self.log = warn
        self._glue = glue
        self._skips_imports = skips_imports
        self._repeats: Counter[DebuggedProcess] = Counter()
        # The breakpoints at which calls return, by process and number.
        self._returns: set[tuple[DebuggedProcess, str]] = set()
        # Those of them at which a skipped import ends.
        self._imports: set[tuple[DebuggedProcess, str]] = set()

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

    def on_agent(self) -> None:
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
            self._imports.discard((process, stop.breakpoint))
            process.target.breakpoints.delete(stop.breakpoint)
            process.traps.arm()
        elif stop.reason is StopReason.LIBRARY_LOADED and process.agent and not self._skips_an_import(process):
            process.traps.arm()

    def _skips_an_import(self, process: DebuggedProcess) -> bool:
        return any(importer is process for importer, _ in self._imports)

    def _on_call(self, process: DebuggedProcess, thread: Thread) -> None:
        if self._skips_imports and _is_importing(process, thread):
            self._imports.add(self._await_return(process, thread, _outermost_import(process, thread)))
            return
        entered, *outer = process.stack(thread)
        # A call through a library's Python counts for the user's line that led to it.
        caller = next((frame for frame in outer if not frame.is_glue), None)
        if caller and not caller.is_python:
            return
        if caller:
            call = Call(caller.file, caller.line, caller.function, entered.function, entered.file, entered.line)
            self._repeats[process] = self._repeats[process] + 1 if call in self.calls else 0
            self.calls[call] = None
        else:
            # No line of Python has made it, as when the collector visits every object at the program's end.
            self._repeats[process] += 1
        if self._repeats[process] < _REPEATS:
            self._await_return(process, thread, level=0)

    def _await_return(self, process: DebuggedProcess, thread: Thread, level: int) -> tuple[DebuggedProcess, str]:
        """Set the breakpoint at which the native frame at this level returns."""
        target, frame = process.target, FrameId(thread.id, level + 1)
        address, stack_pointer = target.program_counter(frame), target.stack_pointer(frame)
        number = target.breakpoints.add_at_address(address, thread.id, min_stack_pointer=stack_pointer)
        self._returns.add((process, number))
        return process, number


def _is_importing(process: DebuggedProcess, thread: Thread) -> bool:
    frames = process.interpreter.stack(thread.tid) if process.interpreter else []
    return any(frame.file.startswith("<frozen importlib") for frame in frames)


def _outermost_import(process: DebuggedProcess, thread: Thread) -> int:
    """The level of the outermost `import` statement's native frame. `import_module` has none, and gives 0."""
    callees = process.target.frames(thread.id, _DEEPEST)[:-1]
    return max((frame.level for frame in callees if frame.source.function == _IMPORT_FUNCTION), default=0)


def trace(
    launch: Launch, glue: Glue, redirections: str, selection: Selection, warn: Callable[[str], None]
) -> tuple[list[Call], int]:
    """Run the program. Returns each distinct call, in the order that they were first made, and the exit status."""
    inbox: Inbox[object] = Inbox()
    tracer = _Tracer(glue, warn, skips_imports=selection.skips_imports)
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        options = ProgramOptions(Path(scratch), redirections, reports_lines=True, skips_imports=selection.skips_imports)
        with (
            Program(launch, glue, inbox, options) as program,
            interrupts.as_events(inbox, signal.SIGINT, signal.SIGTERM),
        ):
            program.assign(program.root, tracer)
            status = _run(program, warn)
    return list(filter(selection.has, tracer.calls)), status


def _run(program: Program, warn: Callable[[str], None]) -> int:
    """Run the program to its end. An interrupt is passed on, and one that does not end the program kills it."""
    deadline, number = Deadline(None), 0
    while (status := program.root.target.exit_status) is None:
        event = program.inbox.poll(lambda event: True, deadline.remaining())
        if isinstance(event, interrupts.Interrupt) and not number:
            warn("interrupted, so the list has only the calls made so far")
            deadline, number = Deadline(_SECONDS_TO_END), event.number
            program.signal_foreground(number)
        elif isinstance(event, interrupts.Interrupt) or not deadline.remaining():
            return 128 + number
        else:
            program.dispatch(event)
    return status.shell_code

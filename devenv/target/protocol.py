"""The interface to one process under one native debugger.

The debugger runs in all-stop mode: when one thread stops, all do. Only `interrupt`, `kill` and reading state work
while the process runs. One thread calls a target's methods, except for `kill`. Events come from a background thread.
"""

import contextlib
import enum
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from devenv.injected.cpython.memory import Memory
from devenv.launch.entry import Launch, SetupCommand
from devenv.target.dump import Dump
from devenv.target.errors import DebuggerGone
from devenv.target.events import ExitStatus, StopEvent
from devenv.target.mappings import FileMapping
from devenv.target.values import (
    CallSite,
    DebuggerWarning,
    DeviceFault,
    FailedCall,
    Frame,
    FrameId,
    NativeBreakpoint,
    NativeFrame,
    Stop,
    Storage,
    Thread,
    Trap,
    Value,
    Variable,
)


@dataclass(frozen=True)
class Start:
    """A program to launch, through the script that `startup` has written for it."""

    launch: Launch
    script: Path


@dataclass(frozen=True)
class Attach:
    """A process that is already running."""

    pid: int
    # It is entered just before the debugger attaches, and left before the debugger writes to the process.
    while_attaching: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
    # devenv did not start it, and it must run on unharmed however devenv ends.
    is_users: bool = False
    # The binary that a launch entry says it runs. Otherwise the debugger gets the one that it does run.
    program: Path | None = None


@dataclass(frozen=True)
class Core:
    """A core file. The debugger reads the symbols of the binaries in `wanted`, or else of all."""

    dump: Dump
    wanted: Collection[Path] | None = None


Origin = Start | Attach | Core


@dataclass(frozen=True)
class TargetOptions:
    """How to run a target's debugger."""

    debugger_command: Sequence[str]
    cwd: Path
    # A folder that outlives the target.
    scratch: Path
    # The seconds that the next command may take.
    command_seconds: Callable[[], float]
    setup: Sequence[SetupCommand] = ()
    # Leaves an interpreter's own debug information unread, which saves a second or more.
    skip_python_symbols: bool = False
    # For a person's session: only crashes stop the program, and a call in an expression runs alone, for a short time.
    is_interactive: bool = False
    stops_at_forks: bool = False
    # The debugger is cuda-gdb, and the target is to have a `gpu`.
    has_gpu: bool = False


class State(enum.Enum):
    NOT_STARTED = enum.auto()
    RUNNING = enum.auto()
    STOPPED = enum.auto()
    EXITED = enum.auto()
    # The debugger ended while the process lived.
    LOST = enum.auto()


class Motion(enum.Enum):
    """How far a thread runs when it is resumed."""

    CONTINUE = enum.auto()
    STEP_IN = enum.auto()
    STEP_OVER = enum.auto()
    STEP_OUT = enum.auto()


class Catch(enum.Enum):
    """An event that a catchpoint stops at."""

    THROW = enum.auto()
    RUST_PANIC = enum.auto()
    LIBRARY_LOAD = enum.auto()


class Access(enum.Enum):
    """What a watchpoint stops at."""

    WRITE = enum.auto()
    READ = enum.auto()
    READ_OR_WRITE = enum.auto()


class BreakpointTable(Protocol):
    """A target's breakpoints, by their numbers. Adding one raises CommandRefused if the debugger rejects it."""

    def add(self, file: Path | None, line: int, function: str, condition: str = "") -> NativeBreakpoint:
        """Break at a line of `file`, or else in `function`. It stays pending until a library has that code."""

    def add_at_address(self, address: int, thread: int, *, min_stack_pointer: int = 0) -> str:
        """Break for one thread, and not in a frame that is deeper than `min_stack_pointer`."""

    def catch(self, event: Catch) -> str: ...

    def watch(self, frame: FrameId, expression: str, access: Access, condition: str, *, is_scoped: bool) -> str:
        """Watch a value's memory. A scoped watchpoint ends when its frame returns."""

    def skip(self, number: str, hits: int) -> None:
        """Count this many further hits without stopping."""

    def get(self, number: str) -> NativeBreakpoint:
        """The breakpoint as the debugger last described it. This works while the process runs."""

    def set_condition(self, number: str, condition: str, *, except_at: Sequence[int] = ()) -> None:
        """Replace the condition. The breakpoint no longer stops at the addresses in `except_at`."""

    def disable(self, *numbers: str) -> None:
        """Turn off breakpoints, or single locations."""

    def enable(self, *numbers: str) -> None: ...

    def delete(self, *numbers: str) -> None: ...

    def delete_all(self) -> None:
        """Delete catchpoints too, and whatever a launch entry's own commands have set."""


class VariableReader(Protocol):
    """Values at a stop. A frame of None is the one that the process stopped in, which may be on a GPU."""

    def names(self, frame: FrameId | None) -> list[str]:
        """Every variable in scope, by the debugger's name for it."""

    def initialised(self, frame: FrameId | None, source: Frame) -> dict[str, str]:
        """The variables that hold a value, each by its name in the source, with the debugger's name for it."""

    def evaluate(self, frame: FrameId | None, expression: str) -> str:
        """An expression's value on one line. Raises CommandRefused if it has none."""

    def value(self, frame: FrameId | None, expression: str) -> Value:
        """Like `evaluate`, but an error is part of the result."""

    def whole(self, frame: FrameId, expression: str) -> str:
        """Like `evaluate`, with no string or container cut short."""

    def storage(self, frame: FrameId, expression: str) -> Storage:
        """Raises CommandRefused for a value that is not in memory."""

    def members(self, frame: FrameId, expression: str) -> list[str]:
        """The names that can follow an expression which ends with `.` or `->`."""

    def without_calls(self) -> contextlib.AbstractContextManager[None]:
        """Inside this, an expression that would call a function of the program is refused."""

    def expandable(self, frame: FrameId, name: str, expression: str) -> Variable:
        """A variable whose children can be listed until `release`."""

    def release(self) -> None: ...


class Gpu(Protocol):
    """The GPU of a process under cuda-gdb."""

    @property
    def thread(self) -> Thread | None:
        """The thread in focus, if the process has stopped in a kernel. The target's methods take its `id` too."""

    @property
    def coordinates(self) -> str:
        """Those of that thread, as `move_to` takes them."""

    def move_to(self, coordinates: str) -> None:
        """Move the focus, as in `block 1 thread 5`. Raises CommandRefused if no such thread is running."""

    def stop_at_launches(self, is_wanted: bool) -> None:
        """Stop at the entry of every kernel, or no longer."""


class Target(Protocol):
    """One process under one debugger, or one core file."""

    @property
    def pid(self) -> int: ...

    @property
    def rank(self) -> int | None:
        """Its rank, if it is one of a job's."""

    @property
    def state(self) -> State: ...

    @property
    def exit_status(self) -> ExitStatus | None: ...

    @property
    def breakpoints(self) -> BreakpointTable: ...

    @property
    def variables(self) -> VariableReader: ...

    @property
    def gpu(self) -> Gpu | None: ...

    @property
    def loaded(self) -> list[Path]:
        """Every program and library that the process has loaded so far."""

    @property
    def children_started(self) -> int: ...

    @property
    def failed_calls(self) -> list[FailedCall]:
        """The calls to a GPU's runtime that have returned an error."""

    @property
    def warnings(self) -> list[DebuggerWarning]:
        """What the debugger has said of files that it could not use."""

    # Running and stopping.

    def resume(self, motion: Motion = Motion.CONTINUE, thread: int | None = None, *, alone: bool = False) -> None:
        """Start the process, or let it run on. With `alone`, all threads but this one stay stopped."""

    @property
    def can_run_alone(self) -> bool:
        """Whether `alone` works. Where it does not, every thread runs."""

    def interrupt(self, seconds: float = ...) -> None:
        """Stop the process if it runs. It may make a stop of its own first, which `take_stop` then has."""

    def wait(self, seconds: float) -> bool:
        """Wait until the process no longer runs, and return whether that happened."""

    def take_stop(self, wanted: Callable[[StopEvent], bool] = lambda stop: True) -> StopEvent | None:
        """Remove and return the oldest stop that is wanted, and that nobody has taken.

        Raises DebuggerGone if the debugger has ended.
        """

    def loss(self) -> DebuggerGone:
        """The error for the state LOST, with the debugger's last output."""

    def waiting_threads(self) -> set[int]:
        """The threads whose stops nobody has taken. Running one would lose its stop."""

    def queue_signal(self, thread: int, number: int) -> None:
        """Have the thread receive a signal when it is next resumed."""

    def pass_trap(self, thread: int) -> None:
        """Have the program receive the SIGTRAP that has stopped a thread, when it next continues."""

    def send_signal(self, number: int) -> None:
        """Send the process a signal, as another process would."""

    def handles_signal(self, thread: Thread, number: int) -> bool: ...

    def note_traps(self, traps: Callable[[], Mapping[int, Trap]]) -> None:
        """Say by their addresses which traps are about to be written, or with none that all are gone.

        Only a process that must outlive devenv needs to know, and only its target calls `traps`.
        """

    def detach(self) -> None:
        """Remove all breakpoints, and let the process run on without a debugger."""

    def kill(self) -> None:
        """End the debugger at once, and the process unless it is the user's. Any thread may call this."""

    # Looking at it.

    def threads(self) -> list[Thread]: ...

    def frames(self, thread: int | None, limit: int) -> list[NativeFrame]:
        """The innermost frames of a thread, or of whatever the process stopped in."""

    def source_stack(self, thread: int | None, depth: int) -> list[Frame]:
        """The stack for a report. It ends at an address with neither a symbol nor a file, where gdb can only guess."""

    def depth(self, thread: int) -> int:
        """The number of frames on a thread's stack."""

    def program_counter(self, frame: FrameId) -> int: ...

    def stack_pointer(self, frame: FrameId) -> int: ...

    def call(self, thread: int, function: str, *arguments: int) -> int:
        """Call a C function that takes and returns numbers or pointers, in one thread alone."""

    def first_argument(self, thread: int) -> int:
        """The first argument of the system call that a thread waits in."""

    def fault_address(self, thread: int) -> int | None:
        """At a stop for a signal: the address that an instruction failed on. None if the signal was sent."""

    def hidden_errors(self) -> str:
        """The end of the process's stderr, if that goes to a file that will be lost with it."""

    def set_program_counter(self, thread: int, address: int) -> None: ...

    def calls_on_line(self, thread: int) -> list[CallSite]:
        """The calls that a thread has yet to make on its current line."""

    def describe(self, stop: StopEvent, depth: int) -> Stop:
        """The stack, binary and variable names of the stop that the process has just made."""

    def device_fault(self, stop: StopEvent) -> DeviceFault: ...

    def thrown_type(self, thread: int) -> str | None:
        """The type of the C++ exception at a stop for `Catch.THROW`."""

    def console_command(self, frame: FrameId, command: str) -> str:
        """Run a command in the debugger's own language, and return what it printed."""

    def memory(self) -> Memory: ...

    def child_memory(self, fork: StopEvent) -> Memory:
        """The memory of the child, at a stop for a fork."""

    def mappings(self) -> list[FileMapping]: ...

    def symbol_address(self, name: str) -> int | None: ...

    def working_folder(self) -> Path: ...

"""What a debugger reports of a program: threads, frames, variables, breakpoints and stops."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

UNKNOWN_FUNCTION = "??"
# The `id` of the GPU thread that the debugger has its focus on. No thread of the host has it.
GPU_THREAD = -1


@dataclass(frozen=True)
class Thread:
    """A thread: `id` is the debugger's number for it, and `tid` the system's, or 0 if it has none, as on a GPU."""

    id: int
    tid: int = field(default=0, compare=False)
    name: str = field(default="", compare=False)

    @property
    def is_on_gpu(self) -> bool:
        return self.id == GPU_THREAD


@dataclass(frozen=True)
class GpuFocus:
    """A GPU thread by its coordinates, as the debugger writes them."""

    kernel: str
    block: str
    thread: str


@dataclass(frozen=True)
class FrameId:
    """Selects a frame of a thread's native stack. Level 0 is the innermost."""

    thread: int
    level: int = 0


@dataclass(frozen=True)
class Frame:
    """A function, and a location in its source if that is known."""

    function: str
    file: Path | None = None
    line: int = 0


@dataclass(frozen=True)
class NativeFrame:
    """A frame of a native stack. `library` is given for code without debug information."""

    level: int
    pc: int
    source: Frame
    library: str = ""


@dataclass(frozen=True)
class Value:
    """An expression's value as the debugger prints it, or the reason why it has none."""

    text: str
    readable: bool = True


@dataclass(frozen=True)
class Variable:
    """A value that may be expanded. `children` takes a start and a count, and `length` is set for a container.

    `expression` gives it in its frame, if any does. `assign` takes an expression, and returns the changed variable.
    """

    name: str
    value: str
    type: str = ""
    children: "Callable[[int, int], list[Variable]] | None" = None
    length: int | None = None
    expression: str = ""
    assign: "Callable[[str], Variable] | None" = None


@dataclass(frozen=True)
class Storage:
    """The memory that holds a value."""

    address: int
    size: int


@dataclass(frozen=True)
class CallSite:
    """A call instruction, with the symbol and the name of the function. A call through a pointer has neither."""

    address: int
    symbol: str
    function: str


@dataclass(frozen=True)
class Trap:
    """A trap at a function's entry: the bytes that it covers, and the address of the function's first line."""

    original: bytes
    body: int


@dataclass(frozen=True)
class BreakpointLocation:
    """One address at which a breakpoint is set. A line of a template or a header can have many."""

    number: str
    source: Frame
    address: int


@dataclass(frozen=True)
class NativeBreakpoint:
    """A breakpoint in a native debugger. It has no locations while it is pending."""

    number: str
    locations: tuple[BreakpointLocation, ...] = ()
    hits: int = 0
    # The debugger has turned a location off because the condition makes no sense there.
    has_invalid_condition: bool = False


@dataclass(frozen=True)
class DeviceFault:
    """An exception on a GPU, such as an illegal address, and where it was raised."""

    description: str
    frame: Frame
    can_resume: bool


@dataclass(frozen=True)
class FailedCall:
    """A call to a GPU's runtime that returned an error. Not every debugger gives its `name` and `meaning`."""

    function: str
    code: int
    name: str = ""
    meaning: str = ""


@dataclass
class Stop:
    """All that was read at one stop of a program.

    `binary` is the executable or library that holds the stopped code, and `names` are the variables in scope.
    `record` holds the fields of the debugger's stop event, and `console` what it printed since the last resume.
    """

    stack: list[Frame]
    binary: Path | None = None
    values: dict[str, Value] = field(default_factory=dict)
    locals: dict[str, str] = field(default_factory=dict)
    after_step: Frame | None = None
    names: list[str] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)
    console: str = ""


class WarningKind(enum.Enum):
    UNREADABLE_DEBUG_INFO = enum.auto()
    DECLINED_SCRIPT = enum.auto()


@dataclass(frozen=True)
class DebuggerWarning:
    """What a debugger has said of a file that it could not use."""

    kind: WarningKind
    file: Path
    text: str

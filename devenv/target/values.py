"""What a debugger reports of a stopped program."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Frame:
    function: str
    file: Path | None = None
    line: int = 0


@dataclass(frozen=True)
class Value:
    text: str
    readable: bool = True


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
    """`binary` is the executable or library that holds the stopped code, and `names` are the variables in scope.

    `record` holds the fields of the debugger's stop event, and `console` what it printed since the program last ran on.
    """

    stack: list[Frame]
    binary: Path | None = None
    values: dict[str, Value] = field(default_factory=dict)
    locals: dict[str, str] = field(default_factory=dict)
    after_step: Frame | None = None
    names: list[str] = field(default_factory=list)
    record: dict[str, Any] = field(default_factory=dict)
    console: str = ""

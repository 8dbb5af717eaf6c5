"""What the check loop is asked, and what it reports. It observes, and `judge` decides."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from devenv.target.errors import FailureKind
from devenv.target.values import DebuggerWarning, DeviceFault, FailedCall, Frame, Stop

STACK_DEPTH = 12


@dataclass(frozen=True)
class Request:
    """Stop at a line of `file`, or else in `function`. There, evaluate `expressions`, and take one step if asked.

    A stop that `accept` turns down is passed over, and the program runs on. So is one that `is_elsewhere`, in another
    function of the same name, and no later stop at that address counts either.
    """

    file: Path | None
    line: int
    function: str
    timeout: float
    condition: str | None = None
    expressions: tuple[str, ...] = ()
    step: bool = False
    follow_children: bool = False
    accept: Callable[[Stop], bool] = lambda stop: True
    is_elsewhere: Callable[[Stop], bool] = lambda stop: False
    step_into: bool = False
    # Whether the location and the expressions can do without the interpreter's own debug information.
    skip_python_symbols: bool = False


@dataclass(frozen=True)
class CodeReader:
    """A module that has read the code of the Python function at these lines."""

    file: Path
    lines: range
    module: str


@dataclass
class Observation:
    """What one run of a program showed for one request.

    `failure` is set when the debugger could not do its part, and `refusal` when it rejected the breakpoint.
    `loaded` are the files whose code the program had, and `bound` the locations where the breakpoint was set in them.
    `remarks` are what the debugger, or a probe in the program, said that may explain a miss.
    """

    stop: Stop | None = None
    exit_status: int | None = None
    signal: str = ""
    timed_out: bool = False
    output: str = ""
    failure: str = ""
    failure_kind: FailureKind | None = None
    transcript: str = ""
    refusal: str = ""
    # The condition, if it made no sense at any location. A kernel's line has only the host's until it is on a device.
    invalid_condition: str = ""
    loaded: list[Path] = field(default_factory=list)
    bound: list[Frame] = field(default_factory=list)
    children: int = 0
    followed_children: bool = False
    last_stack: list[Frame] = field(default_factory=list)
    passed_over: Stop | None = None
    elsewhere: Stop | None = None
    remarks: dict[str, str] = field(default_factory=dict)
    device_fault: DeviceFault | None = None
    failed_calls: list[FailedCall] = field(default_factory=list)
    warnings: list[DebuggerWarning] = field(default_factory=list)
    # The rest comes from the probe. A dropped module is one that ran, and was gone from `sys.modules` at the end.
    extensions: list[Path] = field(default_factory=list)
    dropped_modules: list[Path] = field(default_factory=list)
    code_readers: list[CodeReader] = field(default_factory=list)
    import_errors: dict[Path, str] = field(default_factory=dict)

    def load(self, file: Path) -> None:
        real = Path(os.path.realpath(file))
        if real not in self.loaded and real.is_file():
            self.loaded.append(real)

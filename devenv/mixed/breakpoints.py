"""The user's breakpoints. A Python one goes to the agents, and a native one to the debugger of each process."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType

from devenv.config.debuggers import DEBUGGERS
from devenv.log import suppress
from devenv.mixed.agent_client import PythonBreakpoint
from devenv.target import code_search, cython
from devenv.target.children import InheritedBreakpoints
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Target
from devenv.target.values import FrameId, NativeBreakpoint
from devenv.vendors import VENDORS, source

_BREAKPOINT_IDS = itertools.count(1)


@dataclass(frozen=True)
class BreakpointRequest:
    """A breakpoint as the user asks for it. With a `log_message`, it prints that and does not stop."""

    line: int = 0
    function: str = ""
    condition: str = ""
    log_message: str = ""


@dataclass(eq=False)
class Breakpoint:
    """A breakpoint, and how far it has got. `message` says why it has no `bound_line`."""

    file: Path | None
    request: BreakpointRequest
    id: int = field(default_factory=lambda: next(_BREAKPOINT_IDS))
    is_python: bool = False
    is_in_kernel: bool = False
    # It can never be set as it is.
    is_refused: bool = False
    has_invalid_condition: bool = False
    bound_line: int | None = None
    message: str = "No library with this line is loaded yet"

    @property
    def line(self) -> int:
        return self.request.line

    @property
    def function(self) -> str:
        return self.request.function

    @property
    def log(self) -> tuple[str, ...] | None:
        """The pieces of its log message, which alternate between text and expressions."""
        message = self.request.log_message
        return tuple(re.split(r"\{(.*?)\}", message)) if message else None

    @property
    def is_native(self) -> bool:
        return not self.is_python and not self.is_refused

    @property
    def is_pending(self) -> bool:
        return self.is_native and self.bound_line is None and not self.has_invalid_condition

    def refuse(self, message: str) -> None:
        self.is_refused, self.bound_line, self.message = True, None, message


class Breakpoints:
    """All the breakpoints of one session. `environ` is the program's, which may turn on a simulator for kernels."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._by_file: dict[Path | None, list[Breakpoint]] = {}
        # The debugger's number for each native breakpoint, in each process.
        self._numbers: dict[Target, dict[Breakpoint, str]] = {}

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter([point for points in list(self._by_file.values()) for point in points])

    def replace(self, path: str | None, requests: Sequence[BreakpointRequest]) -> list[Breakpoint]:
        """Replace the breakpoints of a file, or with no file those on functions. An unchanged one stays as it is."""
        file = Path(os.path.realpath(path)) if path else None
        old = list(self._by_file.get(file, ()))
        new = []
        for request in requests:
            if same := next((point for point in old if point.request == request), None):
                old.remove(same)
            new.append(same or self._create(file, request))
        self._by_file[file] = new
        return new

    def clear(self) -> None:
        self._by_file = {}

    def _create(self, file: Path | None, request: BreakpointRequest) -> Breakpoint:
        point = Breakpoint(file, request)
        if file is None:
            return point
        if not file.is_file():
            point.refuse(f"There is no file {file}")
            return point
        kernel = source.kernel_at(file, request.line)
        if _is_python(file) and (not kernel or kernel.is_simulated(self._environ)):
            _bind_in_python(point, file)
        elif kernel and kernel.vendor:
            point.is_in_kernel = True
            debugger = DEBUGGERS[VENDORS[kernel.vendor].DEBUGGER]
            if debugger.refuses_mixed:
                point.refuse(
                    "breakpoint-refused: the mixed debugger cannot stop in a CUDA kernel."
                    f" Use the target's `(native)` entry, which runs {debugger.name}"
                )
        return point

    # Python.

    def for_agents(self) -> dict[str, dict[int, list[PythonBreakpoint]]]:
        found: dict[str, dict[int, list[PythonBreakpoint]]] = {}
        for point in self:
            if point.is_python and point.bound_line:
                at_line = found.setdefault(str(point.file), {}).setdefault(point.bound_line, [])
                at_line.append(PythonBreakpoint(point.id, point.request.condition, point.log))
        return found

    def stopping_at(self, file: str, line: int) -> list[Breakpoint]:
        """The Python breakpoints at a line, other than log points."""
        at_line = (point for point in self._by_file.get(Path(file), ()) if point.bound_line == line)
        return [point for point in at_line if point.is_python and point.log is None]

    # Native code.

    def may_bind_in(self, binary: Path) -> bool:
        """Whether a process that has loaded this file may hit a native breakpoint."""
        return any(code_search.may_hold(binary, point.file, point.function) for point in self if point.is_native)

    def are_set_in(self, target: Target) -> bool:
        return set(self._numbers.get(target, ())) == {point for point in self if point.is_native}

    def set_in(self, target: Target) -> list[Breakpoint]:
        """Make a stopped target's breakpoints match these. Returns those whose state has changed."""
        numbers = self._numbers.setdefault(target, {})
        wanted = [point for point in self if point.is_native]
        target.breakpoints.delete(*(numbers.pop(point) for point in list(numbers) if point not in wanted))
        changed = []
        for point in wanted:
            if point in numbers:
                continue
            condition = cython.c_condition(point.request.condition, point.file)
            try:
                native = target.breakpoints.add(point.file, point.line, point.function, condition)
            except CommandRefused as error:
                # Another process may have a library in which it makes sense.
                if not any(point in others for others in self._numbers.values()):
                    point.refuse(f"breakpoint-refused: {error}")
                continue
            numbers[point] = native.number
            if self.update(target, native):
                changed.append(point)
        return changed

    def addresses_in(self, target: Target) -> InheritedBreakpoints:
        numbers = self._numbers.get(target, {})
        located = {point: target.breakpoints.get(number).locations for point, number in numbers.items()}
        are_all_in_files = all(locations and not point.is_in_kernel for point, locations in located.items())
        return InheritedBreakpoints([each.address for found in located.values() for each in found], are_all_in_files)

    def forget(self, target: Target) -> None:
        self._numbers.pop(target, None)

    def numbered(self, target: Target, number: str) -> Breakpoint | None:
        return next((point for point, own in self._numbers.get(target, {}).items() if own == number), None)

    def update(self, target: Target, native: NativeBreakpoint) -> Breakpoint | None:
        """Take in what a debugger reports of a breakpoint. Returns the breakpoint if the user should hear of it."""
        point = self.numbered(target, native.number)
        if point is None:
            return None
        before = (point.bound_line, point.message)
        states = [each.breakpoints.get(numbers[point]) for each, numbers in self._numbers.items() if point in numbers]
        lines = [location.source.line for state in states for location in state.locations]
        point.bound_line = point.line if point.line in lines else min(lines, default=None)
        point.has_invalid_condition = not lines and any(state.has_invalid_condition for state in states)
        if point.has_invalid_condition:
            point.message = f"breakpoint-refused: gdb cannot evaluate `{point.request.condition}` there"
        return point if (point.bound_line, point.message) != before else None


def log_text(point: Breakpoint, target: Target, thread: int) -> str:
    """The message of a native log point, with the value of each expression in it."""
    pieces = list(point.log or ())
    for index in range(1, len(pieces), 2):
        pieces[index] = target.variables.value(FrameId(thread), cython.c_condition(pieces[index], point.file)).text
    return "".join(pieces)


def _is_python(file: Path) -> bool:
    with file.open("rb") as stream:
        # A Rust file may begin with `#![`.
        is_script = file.suffix != ".py" and re.match(rb"#!(?!\[)", stream.read(3)) is not None
    return is_script or cython.is_interpreted(file)


def _lines_with_code(code: CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _lines_with_code(inner)


def _bind_in_python(point: Breakpoint, file: Path) -> None:
    """Move a breakpoint to the first line that has code, and check its condition."""
    point.is_python, point.bound_line = True, point.line
    # The program's Python may be newer than ours, and accept what ours does not.
    with suppress(SyntaxError, ValueError):
        lines = _lines_with_code(compile(file.read_bytes(), file, "exec", dont_inherit=True))
        point.bound_line = min((line for line in lines if line >= point.line), default=None)
    if point.bound_line is None:
        point.refuse("no-code-at-line: neither this line nor any after it has code")
    try:
        compile(point.request.condition.strip() or "True", "condition", "eval")
    except SyntaxError as error:
        point.refuse(f"breakpoint-refused: the condition is not Python: {error.msg}")

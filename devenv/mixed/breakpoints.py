"""The user's breakpoints. A Python one goes to the agents, and a native one to the debugger of each process."""

import functools
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType

from devenv.config.debuggers import DEBUGGERS
from devenv.launch.entry import Launch
from devenv.log import suppress
from devenv.mixed import hit_counts
from devenv.mixed.agent_client import PythonBreakpoint
from devenv.target import code_search, cython
from devenv.target.children import InheritedBreakpoints
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Target
from devenv.target.values import FrameId, NativeBreakpoint
from devenv.vendors import VENDORS, source

next_breakpoint_id = itertools.count(1).__next__
_PYTHON_NAME = re.compile(r"\w+(\.\w+)*")


@dataclass(frozen=True)
class BreakpointRequest:
    """A breakpoint as the user asks for it. With a `log_message`, it prints that and does not stop."""

    line: int = 0
    function: str = ""
    condition: str = ""
    log_message: str = ""
    hit_count: str = ""


@dataclass(eq=False)
class Breakpoint:
    """A breakpoint, and how far it has got. `message` says why it has no `bound_line`.

    One on a function may be both native and Python, since a name does not tell its language.
    """

    file: Path | None
    request: BreakpointRequest
    id: int = field(default_factory=next_breakpoint_id)
    is_python: bool = False
    # It is on a function, and the native debugger has refused it.
    is_python_only: bool = False
    # The hits at which it stops, if not all.
    hits: range | None = None
    # Why a Python breakpoint that has a `bound_line` cannot be hit in this run.
    obstacle: str = ""
    # The first line of the Python function in which it has stopped.
    python_line: int | None = None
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
        return (self.file is None or not self.is_python) and not self.is_refused and not self.is_python_only

    @property
    def is_verified(self) -> bool:
        return self.bound_line is not None and not self.obstacle

    @property
    def is_pending(self) -> bool:
        return self.is_native and self.bound_line is None and not self.has_invalid_condition

    def refuse(self, message: str) -> None:
        self.is_refused, self.bound_line, self.message = True, None, message


class Breakpoints:
    """All the breakpoints of one session. The `launch` has the debugger, and may turn on a simulator for kernels."""

    def __init__(self, launch: Launch, *, python_functions: bool = True) -> None:
        self._environ = launch.env
        self._debugger = launch.tool
        self._python_functions = python_functions
        self._no_agent = ""
        self._other_copies: Mapping[str, str] = {}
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
        self._update_obstacles()
        return new

    def clear(self) -> None:
        self._by_file = {}

    def _create(self, file: Path | None, request: BreakpointRequest) -> Breakpoint:
        point = Breakpoint(file, request)
        try:
            point.hits = hit_counts.parse(request.hit_count) if request.hit_count.strip() else None
        except ValueError as error:
            point.refuse(f"breakpoint-refused: {error}")
            return point
        if file is None:
            is_python_name = self._python_functions and _PYTHON_NAME.fullmatch(request.function) is not None
            point.is_python = is_python_name and not _syntax_error(request.condition)
            point.message = "No library with this function is loaded yet"
            if point.is_python:
                point.message += ", and no Python function of this name has been called"
            return point
        if not file.is_file():
            point.refuse(f"There is no file {file}")
            return point
        kernel = source.kernel_at(file, request.line)
        if _is_python(file) and (not kernel or kernel.is_simulated(self._environ)):
            _bind_in_python(point, file)
        elif kernel and kernel.vendor:
            point.is_in_kernel = True
            needed = DEBUGGERS[VENDORS[kernel.vendor].DEBUGGER]
            if needed.has_gpu_focus and needed is not self._debugger:
                point.refuse(
                    f"breakpoint-refused: {self._debugger.name} cannot stop in a CUDA kernel."
                    f" Use the profile `cuda-debug`, and an entry that runs {needed.name}"
                )
            elif needed.has_gpu_focus:
                point.message = "No kernel with this line is loaded on the GPU yet"
        return point

    # Python.

    def for_agents(self) -> tuple[PythonBreakpoint, ...]:
        return tuple(
            PythonBreakpoint(
                point.id,
                str(point.file or ""),
                point.bound_line or 0 if point.file else 0,
                _module_name(point.file) if point.file else "",
                point.function,
                point.request.condition,
                (point.hits.start, point.hits.stop, point.hits.step) if point.hits else None,
                point.log,
            )
            for point in self
            if point.is_python and not point.is_refused
        )

    def stopping_at(self, file: str, line: int, functions: Sequence[str]) -> list[Breakpoint]:
        """The Python breakpoints at a line and on these functions, other than log points."""
        at_line = [point for point in self._by_file.get(Path(file), ()) if point.bound_line == line]
        named = [point for point in self._by_file.get(None, ()) if point.function in functions]
        return [point for point in (*at_line, *named) if point.is_python and point.log is None]

    def without_agent(self, reason: str, *, is_final: bool = True) -> list[Breakpoint]:
        """Take note of why no Python breakpoint can be hit, or with no reason that they can. Returns the changed."""
        self._no_agent = f"breakpoint-refused: {reason}" if reason and is_final else reason
        return self._update_obstacles()

    def with_other_copies(self, files: Mapping[str, str]) -> list[Breakpoint]:
        """Take note of the files that the program has imported in place of others. Returns as `without_agent` does."""
        self._other_copies = files
        return self._update_obstacles()

    def _update_obstacles(self) -> list[Breakpoint]:
        changed = []
        for point in self:
            if not point.is_python or point.file is None or point.is_refused:
                continue
            obstacle = self._no_agent
            if other := self._other_copies.get(str(point.file)):
                obstacle = f"shadowed-library: the program has imported `{_module_name(point.file)}` from {other}"
            if obstacle != point.obstacle:
                point.obstacle = obstacle
                changed.append(point)
        return changed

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
                if any(point in others for others in self._numbers.values()):
                    continue
                if point.is_python:
                    point.is_python_only = True
                    point.message = f"No Python function of this name has been called, and in native code: {error}"
                else:
                    point.refuse(f"breakpoint-refused: {error}")
                continue
            numbers[point] = native.number
            if point.hits:
                target.breakpoints.skip(native.number, hit_counts.to_skip(point.hits, 0))
            if self.update(target, native):
                changed.append(point)
        return changed

    def count_hit(self, target: Target, point: Breakpoint) -> bool:
        """After a stop, have the debugger pass the hits before the next that is wanted. Returns whether this one is."""
        if point.hits is None:
            return True
        number = self._numbers[target][point]
        so_far = target.breakpoints.get(number).hits
        target.breakpoints.skip(number, hit_counts.to_skip(point.hits, so_far))
        return so_far in point.hits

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
        is_invalid = any(state.has_invalid_condition for state in states)
        if point.is_in_kernel and self._debugger.has_gpu_focus:
            # Until the kernel is on the GPU, cuda-gdb moves the breakpoint to a later line of the host's code,
            # where the kernel's variables do not exist.
            lines, is_invalid = [line for line in lines if line == point.line], False
        point.bound_line = point.line if point.line in lines else min(lines, default=point.python_line)
        point.has_invalid_condition = point.bound_line is None and is_invalid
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


@functools.cache
def _module_name(file: Path) -> str:
    """The name by which a file would be imported, going by the `__init__.py` files around it."""
    names = [] if file.stem == "__init__" else [file.stem]
    packages = itertools.takewhile(lambda folder: (folder / "__init__.py").is_file(), file.parents)
    return ".".join(reversed([*names, *(folder.name for folder in packages)]))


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
    if error := _syntax_error(point.request.condition):
        point.refuse(f"breakpoint-refused: the condition is not Python: {error}")


def _syntax_error(condition: str) -> str | None:
    """Why a condition is not Python."""
    try:
        compile(condition.strip() or "True", "condition", "eval")
    except SyntaxError as error:
        return error.msg
    return None

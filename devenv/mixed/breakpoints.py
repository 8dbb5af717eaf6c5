"""The editor's breakpoints, each with gdb or with the agents."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

from devenv.mixed.program import Program, Thread
from devenv.target import cython
from devenv.target.errors import DebuggerError, DebuggerGone
from devenv.target.gdb import notifications
from devenv.target.gdb.mi import quote
from devenv.vendors import source

_PENDING = "No library with this line is loaded yet"


@dataclass
class Breakpoint:
    """`number` is gdb's. `log` alternates between text and expressions. `bound` is the line where it is set."""

    id: int
    file: Path | None
    line: int
    function: str
    condition: str
    log: list[str] | None
    is_python: bool = False
    is_kernels: bool = False
    number: str = ""
    bound: int | None = None
    message: str = _PENDING

    @property
    def is_pending(self) -> bool:
        return bool(self.number) and self.bound is None

    def as_dap(self) -> dict[str, Any]:
        if self.bound is None:
            return {
                "id": self.id,
                "verified": False,
                "message": self.message,
                **({"line": self.line} if self.line else {}),
            }
        return {"id": self.id, "verified": True, "line": self.bound}


def _lines_with_code(code: CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _lines_with_code(inner)


def _is_python(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.suffix == ".py" or stream.read(2) == b"#!"


class Breakpoints:
    def __init__(self, program: Program, variables: Mapping[str, str]) -> None:
        self.program = program
        self.variables = variables
        self._ids = itertools.count(1)
        self._by_file: dict[Path | None, list[Breakpoint]] = {}

    def __iter__(self) -> Iterator[Breakpoint]:
        return (point for points in list(self._by_file.values()) for point in points)

    def numbered(self, number: object) -> Breakpoint | None:
        return next((point for point in self if point.number and point.number == number), None)

    def for_agents(self) -> dict[str, dict[int, dict[str, Any]]]:
        found: dict[str, dict[int, dict[str, Any]]] = {}
        for point in self:
            if point.is_python and point.bound:
                fields = {"id": point.id, "condition": point.condition, "log": point.log}
                found.setdefault(str(point.file), {})[point.bound] = fields
        return found

    def replace(self, path: str | None, asked: list[dict[str, Any]]) -> list[Breakpoint]:
        """All those of a file, or with no file all those on functions. One that is unchanged stays as it is."""
        file = Path(os.path.realpath(path)) if path else None
        old = self._by_file.get(file, [])
        new = []
        for keys in asked:
            log = re.split(r"\{(.*?)\}", keys["logMessage"]) if keys.get("logMessage") else None
            facts = (keys.get("line", 0), keys.get("name", ""), keys.get("condition") or "", log)
            same = next(
                (point for point in old if (point.line, point.function, point.condition, point.log) == facts), None
            )
            new.append(same or self._set(Breakpoint(next(self._ids), file, *facts)))
            old = [point for point in old if point is not same]
        self.program.delete(*(point.number for point in old if point.number))
        self._by_file[file] = new
        return new

    def _set(self, point: Breakpoint) -> Breakpoint:
        if point.file and not point.file.is_file():
            point.message = f"There is no file {point.file}"
            return point
        kernel = source.kernel_at(point.file, point.line) if point.file else None
        if point.file and _is_python(point.file) and (not kernel or kernel.is_simulated(self.variables)):
            return self._set_in_python(point, point.file)
        if kernel and kernel.vendor == "nvidia":
            point.message = (
                "breakpoint-refused: the mixed debugger cannot stop in a CUDA kernel."
                " Use the target's `(native)` entry, which runs cuda-gdb"
            )
            return point
        point.is_kernels = bool(kernel and kernel.vendor)
        where = (
            f"--source {quote(point.file)} --line {point.line}" if point.file else f"--function {quote(point.function)}"
        )
        condition = f"-c {quote(cython.c_condition(point.condition, point.file))}" if point.condition else ""
        try:
            made = self.program.gdb.send(f"-break-insert -f {condition} {where}")["bkpt"]
        except DebuggerGone:
            raise
        except DebuggerError as error:
            point.message = f"breakpoint-refused: {error}"
            return point
        point.number = made["number"]
        self.update(made)
        return point

    def _set_in_python(self, point: Breakpoint, file: Path) -> Breakpoint:
        point.is_python, point.bound = True, point.line
        # The program's Python may be newer than ours, and take what ours does not.
        with contextlib.suppress(SyntaxError, ValueError):
            lines = _lines_with_code(compile(file.read_bytes(), file, "exec", dont_inherit=True))
            point.bound = min((line for line in lines if line >= point.line), default=None)
            point.message = "no-code-at-line: neither this line nor any after it has code"
        try:
            compile(point.condition.strip() or "True", "condition", "eval")
        except SyntaxError as error:
            point.bound, point.message = None, f"breakpoint-refused: the condition is not Python: {error.msg}"
        return point

    def update(self, fields: dict[str, Any]) -> Breakpoint | None:
        """From gdb's description. Returns the breakpoint if the editor should hear of it."""
        point = self.numbered(fields["number"])
        if point is None:
            return None
        before = point.as_dap()
        lines = [place.line for place in notifications.locations(fields)]
        point.bound = point.line if point.line in lines else min(lines, default=None)
        if not lines and any(place.get("enabled") == "N" for place in fields.get("locations", ())):
            point.message = f"breakpoint-refused: gdb cannot evaluate `{point.condition}` there"
        return point if point.as_dap() != before else None

    def logged(self, point: Breakpoint, thread: Thread) -> str:
        def value(expression: str) -> str:
            expression = cython.c_condition(expression, point.file)
            try:
                command = f"-data-evaluate-expression {thread.option} --frame 0 {quote(expression)}"
                return str(self.program.gdb.send(command)["value"])
            except DebuggerError as error:
                return f"<{error}>"

        return "".join(value(piece) if index % 2 else piece for index, piece in enumerate(point.log or ()))

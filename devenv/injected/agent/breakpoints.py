"""The Python breakpoints of one process, and whether each is due when its line is reached."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType

from . import expressions, shelter, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypedDict

    class BreakpointFields(TypedDict):
        """`PythonBreakpoint` of `mixed/agent_client.py`, as it arrives."""

        id: int
        file: str
        line: int
        module: str
        function: str
        condition: str
        hits: tuple[int, int, int] | None
        log: tuple[str, ...] | None


class Breakpoint:
    """A breakpoint on a line, or else on a `function`."""

    def __init__(self, fields: BreakpointFields) -> None:
        self.fields = fields
        self.id = fields["id"]
        self.function = fields["function"]
        self._condition: expressions.Condition | None = None
        self._stopping_hits = range(*fields["hits"]) if fields["hits"] else None
        self._hits = 0
        self._has_failed = False

    def is_due(self, frame: FrameType, log: Callable[[FrameType, str], None]) -> bool:
        """Whether it stops the program here. A log point prints its message instead."""
        if text := self.fields["condition"]:
            try:
                self._condition = self._condition or expressions.Condition(text)
                if not self._condition.holds(frame):
                    return False
            except Exception as error:
                if shelter.is_from_signal_handler(error):
                    raise
                if not (self.function and self._has_failed):
                    log(frame, f"The condition `{text}` failed: {values.explain(error)}")
                self._has_failed = True
                # One on a function may be meant for a native function of the same name.
                return not self.function
        self._hits += 1
        if self._stopping_hits is not None and self._hits not in self._stopping_hits:
            return False
        if self.fields["log"] is None:
            return True
        log(frame, _fill_in(self.fields["log"], frame))
        return False

    def is_on(self, frame: FrameType, is_users: bool) -> bool:
        """Whether its name is that of a frame's function. A library's function must be named with its module."""
        code = frame.f_code
        in_module = getattr(code, "co_qualname", code.co_name).replace("<locals>.", "")
        whole = f"{frame.f_globals.get('__name__')}.{in_module}"
        return whole == self.function or (is_users and whole.endswith(f".{self.function}"))


def _fill_in(pieces: tuple[str, ...], frame: FrameType) -> str:
    """A log point's message, from pieces that alternate between text and expressions."""
    texts = list(pieces)
    for index in range(1, len(texts), 2):
        try:
            texts[index] = str(expressions.evaluate(texts[index], frame))
        except Exception as error:
            if shelter.is_from_signal_handler(error):
                raise
            texts[index] = f"<{values.explain(error)}>"
    return "".join(texts)


class Breakpoints:
    """One that is also among the `earlier` ones keeps its count of hits."""

    def __init__(self, listed: tuple[BreakpointFields, ...] = (), earlier: Breakpoints | None = None) -> None:
        known = {point.id: point for point in earlier.all} if earlier else {}
        self.all: list[Breakpoint] = [known.get(fields["id"]) or Breakpoint(fields) for fields in listed]
        self.by_line: dict[tuple[str, int], list[Breakpoint]] = {}
        # By the last part of the function's name.
        self.by_function: dict[str, list[Breakpoint]] = {}
        self._modules: dict[str, str] = {}
        for point in self.all:
            fields = point.fields
            if point.function:
                self.by_function.setdefault(point.function.rpartition(".")[2], []).append(point)
            else:
                self.by_line.setdefault((fields["file"], fields["line"]), []).append(point)
                self._modules[fields["file"]] = fields["module"]

    def are_in(self, code: CodeType, path: str) -> bool:
        if code.co_name in self.by_function:
            return True
        return path in self._modules and any((path, line) in self.by_line for _, _, line in code.co_lines())

    def other_copies(self) -> dict[str, str]:
        """Each file with a breakpoint whose module the program has imported from elsewhere, with that other file."""
        found = {}
        for file, name in self._modules.items():
            module = sys.modules.get(name)
            # Any other attribute could make a lazy module load.
            imported = object.__getattribute__(module, "__dict__").get("__file__") if type(module) is type(sys) else ""
            if imported and os.path.realpath(imported) != file:
                found[file] = os.path.realpath(imported)
        return found

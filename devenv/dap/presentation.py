"""Turns the mixed debugger's values into the protocol's, and numbers the ones that an editor refers back to."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from devenv.dap.framing import Message
from devenv.mixed.breakpoints import Breakpoint
from devenv.mixed.stack import StackFrame
from devenv.target.errors import CommandRefused
from devenv.target.values import Variable

_Item = TypeVar("_Item")
# Lists the children of something, from a start and up to a count.
ChildLister = Callable[[int, int], list[Variable]]


class Handles(Generic[_Item]):
    """Numbers that stand for frames or values during one stop. None is ever given out twice."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._items: dict[int, _Item] = {}
        self._numbers = itertools.count(1)

    def add(self, item: _Item) -> int:
        number = next(self._numbers)
        self._items[number] = item
        return number

    def get(self, number: int | None) -> _Item:
        if number is None or number not in self._items:
            raise CommandRefused(f"that {self._noun} belongs to an earlier stop")
        return self._items[number]

    def clear(self) -> None:
        self._items.clear()


def of_breakpoint(point: Breakpoint) -> Message:
    if point.bound_line is not None:
        return {"id": point.id, "verified": True, "line": point.bound_line}
    fields = {"id": point.id, "verified": False, "message": point.message}
    if point.line:
        fields["line"] = point.line
    return fields


def of_frame(number: int, frame: StackFrame) -> Message:
    fields: Message = {"id": number, "name": frame.function, "line": 0, "column": 0}
    if os.path.isfile(frame.file):
        source = {"name": os.path.basename(frame.file), "path": frame.file}
        if frame.is_glue:
            source["presentationHint"] = "deemphasize"
        fields |= {"line": frame.line, "column": 1, "source": source}
    if not frame.is_python:
        fields["instructionPointerReference"] = hex(frame.pc)
    if frame.is_glue:
        fields["presentationHint"] = "subtle"
    return fields


def of_module(binary: Path) -> Message:
    return {"id": str(binary), "name": binary.name, "path": str(binary)}


def of_variable(variable: Variable, listers: Handles[ChildLister]) -> Message:
    fields: Message = {"name": variable.name, "value": variable.value, "type": variable.type, "variablesReference": 0}
    if variable.children:
        fields["variablesReference"] = listers.add(variable.children)
        # With its length, an editor fetches a large container a page at a time.
        if variable.length:
            fields["indexedVariables"] = variable.length
    return fields

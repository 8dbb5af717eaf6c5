"""Turns the mixed debugger's values into the protocol's, and numbers the ones that an editor refers back to."""

import itertools
import os
from pathlib import Path
from typing import Generic, TypeVar

from devenv.dap.framing import Message
from devenv.dap.requests import Initialize
from devenv.mixed.breakpoints import Breakpoint
from devenv.mixed.stack import StackFrame
from devenv.mixed.watchpoints import Watchpoint
from devenv.target.errors import CommandRefused
from devenv.target.values import Variable

_Item = TypeVar("_Item")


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


def of_breakpoint(point: Breakpoint, client: Initialize) -> Message:
    fields: Message = {"id": point.id, "verified": point.is_verified}
    if not point.is_verified:
        fields["message"] = point.obstacle or point.message
    if line := point.bound_line or point.line:
        fields["line"] = client.their_line(line)
    return fields


def of_watchpoint(point: Watchpoint) -> Message:
    fields: Message = {"id": point.id, "verified": bool(point.number)}
    return fields if point.number else {**fields, "message": point.message}


def of_frame(number: int, frame: StackFrame, source_reference: int, client: Initialize) -> Message:
    """A `source_reference` other than 0 asks for the text of a file that is not on disk."""
    fields: Message = {"id": number, "name": frame.function, "line": 0, "column": 0}
    if source_reference or os.path.isfile(frame.file):
        source: Message = {"name": os.path.basename(frame.file), "path": frame.file}
        if source_reference:
            source["sourceReference"] = source_reference
        if frame.is_glue:
            source["presentationHint"] = "deemphasize"
        fields |= {"line": client.their_line(frame.line), "column": client.first_column, "source": source}
    if frame.pc:
        fields["instructionPointerReference"] = hex(frame.pc)
    if frame.is_glue:
        fields["presentationHint"] = "subtle"
    return fields


def of_module(binary: Path) -> Message:
    return {"id": str(binary), "name": binary.name, "path": str(binary)}


def of_value(variable: Variable, reference: int) -> Message:
    """The fields that every response with a value has. `reference` asks for its children."""
    fields: Message = {"value": variable.value, "type": variable.type, "variablesReference": reference}
    # With its length, an editor fetches a large container a page at a time.
    if reference and variable.length:
        fields["indexedVariables"] = variable.length
    return fields

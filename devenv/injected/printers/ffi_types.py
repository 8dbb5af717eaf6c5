"""tvm-ffi's table of types, which has each type's key and the place of each of its fields."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..cpython.objects import Unreadable
from .api import Target

_TABLE = "_ZZN3tvm3ffi9TypeTable6GlobalEvE4inst"
_ROOT_INDEX, _ROOT_KEY = 64, "ffi.Object"
_FIELD_SIZE = 120
_MOST_FIELDS = 1000


class Field(NamedTuple):
    name: str
    offset: int
    size: int
    static_type: int
    schema: str


class TypeTable:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.memory = target.memory
        self._address = 0

    def span(self, address: int, limit: int = 1000) -> str:
        """The text that a pointer and a size describe."""
        size = min(self.memory.count(address + 8), limit)
        return self.memory.read(self.memory.number(address), size).decode(errors="replace") if size else ""

    def _candidates(self) -> Iterator[int]:
        if variable := self.target.symbol(_TABLE):
            yield self.memory.number(variable)
        # A stripped library has no name for the table, but a pointer to it is among its data.
        with contextlib.suppress(OSError), open(f"/proc/{self.target.pid}/maps", errors="replace") as maps:
            for start, end in re.findall(
                r"(?m)^(\w+)-\w+ rw.*/libtvm_ffi\.so\n(?:\w+-(\w+) rw\S+ 0+ \S+ 0 *$)?", maps.read()
            ):
                with contextlib.suppress(Unreadable):
                    for address in range(int(start, 16), min(int(end or "f" * 16, 16), int(start, 16) + (1 << 18)), 8):
                        yield self.memory.number(address)

    def _entry(self, table: int, index: int) -> int:
        first, end = self.memory.number(table + 8), self.memory.number(table + 16)
        entry = self.memory.number(first + 8 * index) if 0 <= index < (end - first) // 8 else 0
        if not entry or self.memory.number(entry, 4) != index:
            raise Unreadable(f"there is no type {index}")
        return entry

    def _is_table(self, address: int) -> bool:
        with contextlib.suppress(Unreadable):
            return address > 1 << 16 and self.span(self._entry(address, _ROOT_INDEX) + 8) == _ROOT_KEY
        return False

    def entry(self, index: int) -> int:
        if not self._is_table(self._address):
            self._address = next(filter(self._is_table, self._candidates()), 0)
        return self._entry(self._address, index)

    def key(self, index: int) -> str:
        return self.span(self.entry(index) + 8)

    def fields(self, index: int) -> list[Field]:
        """Those that it inherits come first."""
        number, entry = self.memory.number, self.entry(index)
        ancestors = [number(number(entry + 24) + 8 * depth) for depth in range(min(number(entry + 4, 4), 50))]
        return [
            Field(self.span(at), number(at + 72), number(at + 56), number(at + 112, 4, signed=True), self.span(at + 32))
            for owner in (*ancestors, entry)
            for place in range(min(number(owner + 40, 4), _MOST_FIELDS))
            for at in [number(owner + 48) + _FIELD_SIZE * place]
        ]

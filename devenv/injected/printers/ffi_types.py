"""Reads tvm-ffi's table of types, which has each type's key and the offset of each of its fields."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..cpython.memory import Unreadable
from .api import StoppedProgram

POINTER_SIZE = 8

_TABLE_SYMBOL = "_ZZN3tvm3ffi9TypeTable6GlobalEvE4inst"
_ROOT_INDEX, _ROOT_KEY = 64, "ffi.Object"
# The library's writable mapping, and the anonymous one after it that holds the rest of its `.bss`.
_DATA_MAPPING = re.compile(r"(?m)^(\w+)-\w+ rw.*/libtvm_ffi\.so\n(?:\w+-(\w+) rw\S+ 0+ \S+ 0 *$)?")
_BYTES_SEARCHED = 1 << 18
_LOWEST_ADDRESS = 1 << 16

# Limits that keep garbage from taking long.
_LONGEST_TEXT = 1000
_MOST_FIELDS = 1000
_MOST_ANCESTORS = 50


class _Table:
    """Offsets in `TypeTable`, of its vector of pointers to `TVMFFITypeInfo`."""

    BEGIN = 8
    END = 16


class _TypeInfo:
    """Offsets in `TVMFFITypeInfo`."""

    INDEX = 0
    DEPTH = 4
    KEY = 8
    ANCESTORS = 24
    FIELD_COUNT = 40
    FIELDS = 48


class _FieldInfo:
    """Offsets in `TVMFFIFieldInfo`, and its size."""

    NAME = 0
    METADATA = 32
    SIZE = 56
    OFFSET = 72
    STATIC_TYPE = 112
    SIZEOF = 120


class ObjectField(NamedTuple):
    """One field of a tvm-ffi object. `static_type` is a type index, and `schema` describes the type in JSON."""

    name: str
    offset: int
    size: int
    static_type: int
    schema: str


class TypeTable:
    """The types that a program has registered, by their type index."""

    def __init__(self, program: StoppedProgram) -> None:
        self.program = program
        self.memory = program.memory
        self._address = 0

    def text_at(self, address: int, limit: int = _LONGEST_TEXT) -> str:
        """The text of a pointer that is followed by a size, as in `TVMFFIByteArray` and `std::string`."""
        size = min(self.memory.count(address + POINTER_SIZE), limit)
        if not size:
            return ""
        return self.memory.read(self.memory.number(address), size).decode(errors="replace")

    def key(self, index: int) -> str:
        """A type's name, such as `ffi.Array`."""
        return self.text_at(self._type_info(index) + _TypeInfo.KEY)

    def fields(self, index: int) -> list[ObjectField]:
        """A type's fields. Those that it inherits come first."""
        number, info = self.memory.number, self._type_info(index)
        depth = min(number(info + _TypeInfo.DEPTH, 4), _MOST_ANCESTORS)
        ancestors = [number(number(info + _TypeInfo.ANCESTORS) + POINTER_SIZE * level) for level in range(depth)]
        return [
            self._field(number(owner + _TypeInfo.FIELDS) + _FieldInfo.SIZEOF * position)
            for owner in (*ancestors, info)
            for position in range(min(number(owner + _TypeInfo.FIELD_COUNT, 4), _MOST_FIELDS))
        ]

    def _field(self, info: int) -> ObjectField:
        return ObjectField(
            name=self.text_at(info + _FieldInfo.NAME),
            offset=self.memory.number(info + _FieldInfo.OFFSET),
            size=self.memory.number(info + _FieldInfo.SIZE),
            static_type=self.memory.number(info + _FieldInfo.STATIC_TYPE, 4, signed=True),
            schema=self.text_at(info + _FieldInfo.METADATA),
        )

    def _type_info(self, index: int) -> int:
        """The address of a type's `TVMFFITypeInfo`. The table is looked for on first use."""
        if not self._is_table(self._address):
            self._address = next(filter(self._is_table, self._candidates()), 0)
        return self._look_up(self._address, index)

    def _look_up(self, table: int, index: int) -> int:
        begin, end = self.memory.number(table + _Table.BEGIN), self.memory.number(table + _Table.END)
        if 0 <= index < (end - begin) // POINTER_SIZE:
            info = self.memory.number(begin + POINTER_SIZE * index)
            if info and self.memory.number(info + _TypeInfo.INDEX, 4) == index:
                return info
        raise Unreadable(f"there is no type {index}")

    def _is_table(self, address: int) -> bool:
        if address <= _LOWEST_ADDRESS:
            return False
        try:
            return self.text_at(self._look_up(address, _ROOT_INDEX) + _TypeInfo.KEY) == _ROOT_KEY
        except Unreadable:
            return False

    def _candidates(self) -> Iterator[int]:
        """Addresses where the table may be, likeliest first."""
        if variable := self.program.symbol(_TABLE_SYMBOL):
            yield self.memory.number(variable)
        # A stripped library has no symbol for the table, but a pointer to it is among its data.
        for start, end in self._data_ranges():
            with contextlib.suppress(Unreadable):
                for address in range(start, end, POINTER_SIZE):
                    yield self.memory.number(address)

    def _data_ranges(self) -> Iterator[tuple[int, int]]:
        try:
            with open(f"/proc/{self.program.pid}/maps", errors="replace") as stream:
                maps = stream.read()
        except OSError:
            return
        for mapping in _DATA_MAPPING.finditer(maps):
            start = int(mapping[1], 16)
            end = start + _BYTES_SEARCHED
            if mapping[2]:
                end = min(end, int(mapping[2], 16))
            yield start, end

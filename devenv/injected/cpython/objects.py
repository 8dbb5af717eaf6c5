"""Reads CPython's objects from a stopped program's memory. It calls nothing there, so it is safe at any stop."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator

from . import ndarrays
from .arrays import OBJECT, Array, number_text
from .layouts import Build, object_layout
from .memory import MOST_ITEMS, POINTER_SIZE, Memory, Unreadable

_LONGEST_TEXT = 1000
_ITEMS_SHOWN = 20
_DEEPEST = 3
_MOST_DIGITS = 400
_MOST_BASES = 20
_DIGIT_BITS = 30
_TYPE_FLAG = 1 << 31
# The flags by which a type says that it is or extends a built-in one.
_KINDS = {
    1 << 24: "int",
    1 << 25: "list",
    1 << 26: "tuple",
    1 << 27: "bytes",
    1 << 28: "str",
    1 << 29: "dict",
    _TYPE_FLAG: "type",
}
_BRACKETS = {"list": "[]", "tuple": "()", "dict": "{}"}
_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}
# Bits of a string's `state`, from its `kind` on.
_WIDTH_MASK, _IS_COMPACT, _IS_ASCII = 7, 1 << 3, 1 << 4
# From 3.12 on, an int's size field has the sign in its low bits and the number of digits above them.
_SIGN_MASK, _DIGIT_COUNT_SHIFT = 3, 3


class Objects:
    """Reads objects by their addresses."""

    def __init__(self, memory: Memory, build: Build) -> None:
        self.memory = memory
        self.version = build.version
        self.layout = object_layout(build)

    def _type(self, address: int) -> int:
        return self.memory.number(address + self.layout.object_type)

    def _flags(self, type_address: int) -> int:
        return self.memory.number(type_address + self.layout.type_flags)

    def _name(self, type_address: int) -> str:
        return self.memory.c_string(self.memory.number(type_address + self.layout.type_name))

    def _size(self, address: int) -> int:
        return self.memory.count(address + self.layout.object_size)

    def type_name(self, address: int) -> str:
        type_address = self._type(address)
        # Every type's own type is a type, which garbage seldom manages.
        if not self._flags(self._type(type_address)) & _TYPE_FLAG:
            raise Unreadable("not an object")
        return self._name(type_address)

    def kind(self, address: int) -> str:
        """The built-in type that the object's type is or extends, or else its own type's name."""
        name = self.type_name(address)
        if name == "bool":
            return name
        flags = self._flags(self._type(address))
        return next((kind for flag, kind in _KINDS.items() if flags & flag), name)

    def array(self, address: int) -> Array | None:
        """Where its elements are, if the object is a numpy array."""
        self.type_name(address)
        type_address = self._type(address)
        for _ in range(_MOST_BASES):
            if not type_address:
                break
            if self._name(type_address) == ndarrays.TYPE_NAME:
                return ndarrays.read(self.memory, self.layout, address)
            type_address = self.memory.number(type_address + self.layout.type_base)
        return None

    def integer(self, address: int) -> int:
        size = self.memory.number(address + self.layout.object_size, signed=True)
        if self.version >= (3, 12):
            count, sign = size >> _DIGIT_COUNT_SHIFT, 1 - (size & _SIGN_MASK)
        else:
            count, sign = abs(size), (size > 0) - (size < 0)
        if not 0 <= count <= _MOST_DIGITS:
            raise Unreadable("too large an int")
        if count == 0:
            return 0
        digits: tuple[int, ...] = struct.unpack(
            f"<{count}I", self.memory.read(address + self.layout.long_digits, 4 * count)
        )
        return sign * sum(digit << (_DIGIT_BITS * index) for index, digit in enumerate(digits))

    def string(self, address: int, limit: int = 4096) -> str:
        layout = self.layout
        length = min(self.memory.count(address + layout.string_length), limit)
        state = self.memory.number(address + layout.string_state, 2) >> layout.string_kind_bit
        width = state & _WIDTH_MASK
        if width not in _ENCODINGS:
            raise Unreadable("not a str")
        if length == 0:
            return ""
        if not state & _IS_COMPACT:
            start = self.memory.number(address + layout.compact_data)
        elif state & _IS_ASCII:
            start = address + layout.ascii_data
        else:
            start = address + layout.compact_data
        return self.memory.read(start, length * width).decode(_ENCODINGS[width], errors="replace")

    def data(self, address: int, limit: int = MOST_ITEMS) -> bytes:
        """The content of a bytes object."""
        size = min(self._size(address), limit)
        return self.memory.read(address + self.layout.bytes_data, size) if size else b""

    def cell_content(self, address: int) -> int:
        return self.memory.number(address + self.layout.cell_value)

    def length(self, address: int) -> int:
        """The length of a list, a tuple or a dict. Other objects have no children."""
        return self._size(address) if self.kind(address) in _BRACKETS else 0

    def items(self, address: int, start: int = 0) -> Iterator[int]:
        """The items of a list or a tuple."""
        if self.kind(address) == "list":
            first = self.memory.number(address + self.layout.list_items)
        else:
            first = address + self.layout.tuple_items
        return (self.memory.number(first + POINTER_SIZE * index) for index in range(start, self.length(address)))

    def pairs(self, address: int) -> Iterator[tuple[int, int]]:
        """The keys and values of a dict."""
        memory, layout = self.memory, self.layout
        keys = memory.number(address + layout.dict_keys)
        split_values = memory.number(address + layout.dict_values)
        # An entry is a key and a value. A hash comes before them, unless all keys are strings in 3.11 or later.
        if layout.keys_size:
            slots = memory.count(keys + layout.keys_size)
            index_bytes = slots * next(size for size in (1, 2, 4, 8) if slots < 1 << (8 * size))
            hash_size = POINTER_SIZE
        else:
            index_bytes = 1 << memory.number(keys + layout.keys_log2_index_bytes, 1)
            hash_size = 0 if memory.number(keys + layout.keys_kind, 1) else POINTER_SIZE
        entries = keys + layout.keys_indices + index_bytes
        entry_size = hash_size + 2 * POINTER_SIZE
        for index in range(memory.count(keys + layout.keys_entry_count)):
            key, value = struct.unpack("<QQ", memory.read(entries + entry_size * index + hash_size, 2 * POINTER_SIZE))
            if split_values:
                value = memory.number(split_values + layout.split_values + POINTER_SIZE * index)
            if key and value:
                yield key, value

    def children(self, address: int, start: int = 0) -> Iterator[tuple[str, int]]:
        """A container's items, each with a name to show."""
        if self.kind(address) == "dict":
            return ((self.text(key), value) for key, value in itertools.islice(self.pairs(address), start, None))
        return ((f"[{index}]", item) for index, item in enumerate(self.items(address, start), start))

    def text(self, address: int, parents: tuple[int, ...] = ()) -> str:
        """Like `repr`, for numbers, strings and containers of them. Anything else shows its type."""
        if not address:
            return "NULL"
        try:
            return self._text(address, parents)
        except Unreadable:
            return f"<unreadable object at {address:#x}>"

    def _text(self, address: int, parents: tuple[int, ...]) -> str:
        kind = self.kind(address)
        if kind == "bool":
            return repr(bool(self.integer(address)))
        if kind == "int":
            return repr(self.integer(address))
        if kind in ("str", "bytes"):
            start = self.string(address, _LONGEST_TEXT) if kind == "str" else self.data(address, _LONGEST_TEXT)
            return f"{start!r}..." if self._size(address) > _LONGEST_TEXT else repr(start)
        if kind == "float":
            return repr(struct.unpack("<d", self.memory.read(address + self.layout.float_value, 8))[0])
        if kind == "type":
            return f"<class '{self._name(address)}'>"
        if kind == "NoneType":
            return "None"
        if kind in _BRACKETS:
            return self._container_text(address, kind, parents)
        if array := self.array(address):
            return self._array_text(address, array, parents)
        return f"<{kind} at {address:#x}>"

    def _array_text(self, address: int, array: Array, parents: tuple[int, ...]) -> str:
        def element_text(element: int) -> str:
            if array.dtype != OBJECT:
                return number_text(self.memory, element, array.dtype, is_big_endian=array.is_big_endian)
            return "..." if parents else self.text(self.memory.number(element), (address,))

        return array.text(self.type_name(address).removeprefix("numpy."), element_text)

    def _container_text(self, address: int, kind: str, parents: tuple[int, ...]) -> str:
        shown = []
        if address not in parents and len(parents) < _DEEPEST:
            for name, child in itertools.islice(self.children(address), _ITEMS_SHOWN >> len(parents)):
                text = self.text(child, (*parents, address))
                shown.append(f"{name}: {text}" if kind == "dict" else text)
        length = self.length(address)
        if len(shown) < length:
            shown.append("...")
        body = ", ".join(shown)
        if kind == "tuple" and length == 1:
            body += ","
        return _BRACKETS[kind][0] + body + _BRACKETS[kind][1]

"""Reads CPython's objects from a stopped program's memory. It calls nothing there, so it is safe at any stop."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator

_LONGEST_TEXT = 1000
_SHOWN = 20
_DEEPEST = 3
# No real object has more, and garbage often claims to.
_MOST_ITEMS = 1 << 32
_KINDS = {24: "int", 25: "list", 26: "tuple", 27: "bytes", 28: "str", 29: "dict", 31: "type"}
_BRACKETS = {"list": "[]", "tuple": "()", "dict": "{}"}


class Unreadable(Exception):
    """The memory is not there, or is not what it should be."""


class Memory:
    """`read` takes an address and a size, and raises Unreadable."""

    def __init__(self, read: Callable[[int, int], bytes]) -> None:
        self.read = read

    def number(self, address: int, size: int = 8, *, signed: bool = False) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def count(self, address: int, size: int = 8) -> int:
        found = self.number(address, size)
        if found >= _MOST_ITEMS:
            raise Unreadable(f"{found} is no size")
        return found

    def c_string(self, address: int, limit: int = 200) -> str:
        content = b""
        while b"\0" not in content and len(content) < limit:
            # A read that crosses into the next page may fail, though the string ends before it.
            content += self.read(address + len(content), 32 - (address + len(content)) % 32)
        return content.partition(b"\0")[0].decode(errors="replace")


class Objects:
    """For 64-bit builds with the GIL. Before 3.11, a dict shows only its length."""

    def __init__(self, memory: Memory, version: tuple[int, int]) -> None:
        self.memory = memory
        self.version = version

    def type_name(self, address: int) -> str:
        kind = self.memory.number(address + 8)
        # Every type's own type is a type, which garbage seldom manages.
        if not self.memory.number(self.memory.number(kind + 8) + 168) >> 31 & 1:
            raise Unreadable("not an object")
        return self.memory.c_string(self.memory.number(kind + 24))

    def kind(self, address: int) -> str:
        """The built-in type that it is or extends, and otherwise its own type's name."""
        name, flags = self.type_name(address), self.memory.number(self.memory.number(address + 8) + 168)
        return name if name == "bool" else next((kind for bit, kind in _KINDS.items() if flags >> bit & 1), name)

    def integer(self, address: int) -> int:
        size = self.memory.number(address + 16, signed=True)
        count, sign = (size >> 3, 1 - (size & 3)) if self.version >= (3, 12) else (abs(size), (size > 0) - (size < 0))
        if not 0 <= count <= 400:
            raise Unreadable("too large an int")
        digits = struct.unpack(f"<{count}I", self.memory.read(address + 24, 4 * count)) if count else ()
        return sign * sum(digit << 30 * place for place, digit in enumerate(digits))

    def string(self, address: int, limit: int = 4096) -> str:
        length, state = min(self.memory.count(address + 16), limit), self.memory.number(address + 32, 1)
        width, is_compact, is_ascii = state >> 2 & 7, state >> 5 & 1, state >> 6 & 1
        ascii_header, header = (40, 56) if self.version >= (3, 12) else (48, 72)
        start = address + (ascii_header if is_ascii else header) if is_compact else self.memory.number(address + header)
        if width not in (1, 2, 4):
            raise Unreadable("not a str")
        encoding = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}[width]
        return self.memory.read(start, length * width).decode(encoding, errors="replace") if length else ""

    def data(self, address: int, limit: int = _MOST_ITEMS) -> bytes:
        size = min(self.memory.count(address + 16), limit)
        return self.memory.read(address + 32, size) if size else b""

    def length(self, address: int) -> int:
        """Of a list, a tuple or a dict. Other objects have no children."""
        return self.memory.count(address + 16) if self.kind(address) in _BRACKETS else 0

    def items(self, address: int, start: int = 0) -> Iterator[int]:
        in_tuple = address + (32 if self.version >= (3, 14) else 24)
        first = self.memory.number(address + 24) if self.kind(address) == "list" else in_tuple
        return (self.memory.number(first + 8 * index) for index in range(start, self.length(address)))

    def pairs(self, address: int) -> Iterator[tuple[int, int]]:
        if self.version < (3, 11):
            return
        keys, split = self.memory.number(address + 32), self.memory.number(address + 40)
        entries = keys + 32 + (1 << self.memory.number(keys + 9, 1))
        size = 16 if self.memory.number(keys + 10, 1) else 24
        for index in range(self.memory.count(keys + 24)):
            key, value = struct.unpack("<QQ", self.memory.read(entries + size * index + size - 16, 16))
            if split:
                value = self.memory.number(split + 8 * (index + (self.version >= (3, 13))))
            if key and value:
                yield key, value

    def children(self, address: int, start: int = 0) -> Iterator[tuple[str, int]]:
        if self.kind(address) == "dict":
            pairs = (pair for index, pair in enumerate(self.pairs(address)) if index >= start)
            return ((self.text(key), value) for key, value in pairs)
        return ((f"[{index}]", item) for index, item in enumerate(self.items(address, start), start))

    def text(self, address: int, around: tuple[int, ...] = ()) -> str:
        """Like `repr`, for numbers, strings and containers of them. Anything else shows its type."""
        try:
            return self._text(address, around) if address else "NULL"
        except Unreadable:
            return f"<unreadable object at {address:#x}>"

    def _text(self, address: int, around: tuple[int, ...]) -> str:
        kind = self.kind(address)
        if kind in ("int", "bool"):
            return repr(bool(self.integer(address)) if kind == "bool" else self.integer(address))
        if kind in ("str", "bytes"):
            start = self.string(address, _LONGEST_TEXT) if kind == "str" else self.data(address, _LONGEST_TEXT)
            return repr(start) + "..." * (self.memory.count(address + 16) > _LONGEST_TEXT)
        if kind == "float":
            return repr(struct.unpack("<d", self.memory.read(address + 16, 8))[0])
        if kind == "type":
            return f"<class '{self.memory.c_string(self.memory.number(address + 24))}'>"
        if kind not in _BRACKETS:
            return "None" if kind == "NoneType" else f"<{kind} at {address:#x}>"
        shown, length = [], self.length(address)
        if address not in around and len(around) < _DEEPEST:
            for _, (name, child) in zip(range(_SHOWN >> len(around)), self.children(address)):
                shown.append((f"{name}: " if kind == "dict" else "") + self.text(child, (*around, address)))
        body = ", ".join([*shown, *["..."] * (len(shown) < length)]) + "," * (kind == "tuple" and length == 1)
        return _BRACKETS[kind][0] + body + _BRACKETS[kind][1]

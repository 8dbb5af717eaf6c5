"""What a printer says of a value, in terms that serve both gdb and lldb."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from ..cpython.objects import Memory, Unreadable

# A child has no C++ type of its own. The debugger gets it as an array of this many bytes, which describes it.
HANDLE_SIZE = 13
_HANDLE = struct.Struct("<3sBBQ")
_MARK = b"\xde\x7e\x0d"


class Item(NamedTuple):
    """Something to read at an address. `kind` is a number of the printer's own; no two printers share one."""

    kind: int
    address: int
    size: int = 0

    def pack(self) -> bytes:
        return _HANDLE.pack(_MARK, self.kind, self.size, self.address)

    @classmethod
    def unpack(cls, content: bytes) -> Item | None:
        mark, kind, size, address = _HANDLE.unpack(content)
        return cls(kind, address, size) if mark == _MARK else None


class Type(NamedTuple):
    """`names` are a class's own and its bases'. `member` is the type of its first data member."""

    names: Sequence[str]
    is_pointer: bool = False
    member: str = ""

    def is_a(self, *wanted: str) -> bool:
        return any(name.partition("<")[0] in wanted for name in self.names)


class Target(Protocol):
    """The stopped program."""

    memory: Memory
    pid: int

    def symbol(self, name: str) -> int:
        """Its address, or 0."""

    def call(self, function: str, *arguments: int) -> int:
        """Only for a command that the user types. A printer that called would void the editor's frames."""

    def write(self, address: int, content: bytes) -> None: ...


class Printer(Protocol):
    kinds: range

    def __init__(self, target: Target) -> None: ...

    @staticmethod
    def recognise(kind: Type) -> tuple[int, bool] | None:
        """An item's kind, and whether the value holds the item's address rather than the item."""

    def text(self, item: Item) -> str: ...

    def length(self, item: Item) -> int: ...

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]: ...

    def own_repr(self, item: Item) -> str: ...


class Printers:
    """The printers that are turned on. Garbage, as in a variable that is not set yet, is never an error."""

    def __init__(self) -> None:
        self.enabled: list[type[Printer]] = []
        self._made: dict[tuple[type[Printer], int], Printer] = {}

    def recognise(self, kind: Type) -> tuple[int, bool] | None:
        return next(filter(None, (printer.recognise(kind) for printer in self.enabled)), None)

    def of(self, item: Item, target: Target) -> Printer:
        printer = next(printer for printer in self.enabled if item.kind in printer.kinds)
        if (printer, target.pid) not in self._made:
            self._made[printer, target.pid] = printer(target)
        return self._made[printer, target.pid]

    def text(self, item: Item, target: Target) -> str:
        try:
            return self.of(item, target).text(item)
        except Unreadable:
            return f"<unreadable object at {item.address:#x}>"

    def length(self, item: Item, target: Target) -> int:
        try:
            return self.of(item, target).length(item)
        except Unreadable:
            return 0

    def children(self, item: Item, target: Target, start: int = 0) -> Iterator[tuple[str, Item]]:
        try:
            yield from itertools.islice(self.of(item, target).children(item, start), self.length(item, target) - start)
        except (Unreadable, ValueError):
            return

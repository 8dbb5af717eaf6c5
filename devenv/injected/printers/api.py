"""The interface between a pretty-printer and a debugger. One printer serves both gdb and lldb."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from ..cpython.memory import Memory, Unreadable

# A child has no C++ type of its own, so the debugger gets it as a handle: an array of bytes with a packed `Item`.
_HANDLE = struct.Struct("<3sBBQ")
_MARK = b"\xde\x7e\x0d"
HANDLE_SIZE = _HANDLE.size
# `StoppedProgram.call` returns a whole register, of which a C `int` sets only these bits.
C_INT_MASK = 0xFFFFFFFF


class Item(NamedTuple):
    """A value in the program's memory. `kind` is a number of the printer's own; no two printers share one."""

    kind: int
    address: int
    size: int = 0

    def pack(self) -> bytes:
        return _HANDLE.pack(_MARK, self.kind, self.size, self.address)

    @classmethod
    def unpack(cls, content: bytes) -> Item | None:
        """The item in a handle, or None if these bytes are an ordinary array."""
        mark, kind, size, address = _HANDLE.unpack(content)
        return cls(kind, address, size) if mark == _MARK else None


class CppType(NamedTuple):
    """A C or C++ class, or a pointer to one.

    `names` are the class's own, with and then without typedefs, and its bases'. `member` is the type of its first data
    member.
    """

    names: Sequence[str]
    is_pointer: bool = False
    member: str = ""

    def is_a(self, *wanted: str) -> bool:
        """Whether it is or extends one of these classes, with any template arguments."""
        return any(name.partition("<")[0] in wanted for name in self.names)


class Recognised(NamedTuple):
    """How to read the values of a type. `is_indirect` means that a value holds the item's address, not the item."""

    kind: int
    is_indirect: bool
    # For the item.
    size: int = 0


class StoppedProgram(Protocol):
    """The debugged program, as a printer sees it."""

    memory: Memory
    pid: int

    def symbol(self, name: str) -> int:
        """The address of a symbol, or 0 if there is none."""

    def call(self, function: str, *arguments: int) -> int:
        """Call a function, only for a command that the user types: a call invalidates the editor's frames."""

    def write(self, address: int, content: bytes) -> None: ...


class Printer(Protocol):
    """Prints the items of some `kinds`. Its methods raise `Unreadable` for garbage."""

    kinds: range

    def __init__(self, program: StoppedProgram) -> None: ...

    @staticmethod
    def recognise(kind: CppType) -> Recognised | None:
        """How to read values of this type, or None if they are not this printer's."""

    def text(self, item: Item) -> str:
        """The item on one line."""

    def length(self, item: Item) -> int:
        """The number of its children."""

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        """Its children with their names, from the index `start`."""

    def own_repr(self, item: Item) -> str:
        """The text that the object gives for itself. This runs code in the program."""


class Printers:
    """The printers that are turned on. Garbage, as in a variable that is not set yet, is never an error."""

    def __init__(self) -> None:
        self.enabled: list[type[Printer]] = []
        self._instances: dict[tuple[type[Printer], int], Printer] = {}

    def recognise(self, kind: CppType) -> Recognised | None:
        return next(filter(None, (printer.recognise(kind) for printer in self.enabled)), None)

    def printer_for(self, item: Item, program: StoppedProgram) -> Printer:
        """The printer of this item. Each process has its own, since a printer remembers addresses."""
        printer = next(printer for printer in self.enabled if item.kind in printer.kinds)
        if (printer, program.pid) not in self._instances:
            self._instances[printer, program.pid] = printer(program)
        return self._instances[printer, program.pid]

    def text(self, item: Item, program: StoppedProgram) -> str:
        try:
            return self.printer_for(item, program).text(item)
        except Unreadable:
            return f"<unreadable object at {item.address:#x}>"

    def length(self, item: Item, program: StoppedProgram) -> int:
        try:
            return self.printer_for(item, program).length(item)
        except Unreadable:
            return 0

    def children(self, item: Item, program: StoppedProgram, start: int = 0) -> Iterator[tuple[str, Item]]:
        try:
            children = self.printer_for(item, program).children(item, start)
            yield from itertools.islice(children, self.length(item, program) - start)
        except (Unreadable, ValueError):
            return

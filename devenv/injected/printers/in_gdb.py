"""Our printers in gdb, and its commands `devenv-printers` and `devenv-repr`."""

from __future__ import annotations

import contextlib
import glob
import importlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from ..cpython.objects import Memory, Unreadable
from . import registry
from .api import HANDLE_SIZE, Item, Type
from .registry import PRINTERS

gdb: Any = importlib.import_module("gdb")
_known: dict[tuple[str, bool], tuple[int, bool] | None] = {}


class _Target:
    def __init__(self) -> None:
        self.inferior = gdb.selected_inferior()
        self.pid = self.inferior.pid
        self.memory = Memory(self._read)

    def _read(self, address: int, size: int) -> bytes:
        try:
            return bytes(self.inferior.read_memory(address, size))
        except (gdb.error, OverflowError, ValueError) as error:
            raise Unreadable(str(error)) from None

    def write(self, address: int, content: bytes) -> None:
        self.inferior.write_memory(address, content)

    def symbol(self, name: str) -> int:
        with contextlib.suppress(gdb.error):
            if found := re.search(r"0x[0-9a-f]+", gdb.execute(f"info address {name}", to_string=True)):
                return int(found[0], 16)
        return 0

    def call(self, function: str, *arguments: int) -> int:
        cast = f"unsigned long (*)({', '.join(['unsigned long'] * len(arguments))})"
        return int(gdb.parse_and_eval(f"(({cast}) {function})({', '.join(map(str, arguments))})"))


def _names(kind: Any) -> Iterator[str]:
    yield from filter(None, (kind.name, kind.strip_typedefs().name))
    for field in kind.strip_typedefs().fields():
        if field.is_base_class:
            yield from _names(field.type)


def _recognise(kind: Any, *, is_pointer: bool) -> tuple[int, bool] | None:
    plain = kind.strip_typedefs()
    if plain.code != gdb.TYPE_CODE_STRUCT:
        return None
    key = (plain.name or kind.name or "", is_pointer)
    if key not in _known or not key[0]:
        members = (field.type for field in plain.fields() if hasattr(field, "bitpos") and not field.is_base_class)
        member = next((each.strip_typedefs().name or each.name or "" for each in members), "")
        _known[key] = PRINTERS.recognise(Type(list(_names(kind)), is_pointer, member))
    return _known[key]


def _item(value: Any) -> Item | None:
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return _item(value.referenced_value())
    # Asking for a handle's address would make gdb copy it into the program, by a call.
    if kind.code == gdb.TYPE_CODE_ARRAY and kind.sizeof == HANDLE_SIZE and kind.target().sizeof == 1:
        return Item.unpack(bytes(int(value[index]) & 0xFF for index in range(HANDLE_SIZE)))
    is_pointer = kind.code == gdb.TYPE_CODE_PTR
    how = _recognise(kind.target() if is_pointer else value.type, is_pointer=is_pointer)
    if how is None or value.is_optimized_out or not (is_pointer or value.address):
        return None
    address = int(value if is_pointer else value.address)
    return Item(how[0], _Target().memory.number(address) if how[1] and not is_pointer else address)


class _Printer:
    """Where gdb prints a value, it would follow every child to the end, through shared nodes and cycles.

    The text is enough there. Such printing asks for the hint first, and an editor's variable asks for the text first.
    """

    def __init__(self, item: Item) -> None:
        self._item = item
        self._target = _Target()
        self._is_printed: bool | None = None

    def display_hint(self) -> None:
        self._is_printed = self._is_printed is not False

    def to_string(self) -> str:
        self._is_printed = bool(self._is_printed)
        return PRINTERS.text(self._item, self._target)

    def children(self) -> Iterator[tuple[str, Any]]:
        handle = gdb.lookup_type("unsigned char").array(HANDLE_SIZE - 1)
        for name, child in () if self._is_printed else PRINTERS.children(self._item, self._target):
            yield name, gdb.Value(child.pack(), handle)


def _look_up(value: Any) -> _Printer | None:
    with contextlib.suppress(gdb.error, Unreadable):
        item = _item(value)
        return item and _Printer(item)
    return None


def _enable(argument: str) -> None:
    _known.clear()
    registry.enable(argument, "gdb", lambda path: gdb.execute(f"source {path}"))


def _print_repr(expression: str) -> None:
    item = _item(gdb.parse_and_eval(expression))
    if item is None or not item.address:
        raise gdb.GdbError(f"`{expression}` is no object that devenv knows")
    print(PRINTERS.of(item, _Target()).own_repr(item))


def _register_libstdcxx() -> None:
    """gdb's own auto-loading finds these only beside a distribution's libstdc++, and only in its safe path."""
    prefix = os.path.dirname(os.path.dirname(os.path.realpath("/proc/self/exe")))
    for root in (prefix, "/usr/local", "/usr"):
        if found := sorted(glob.glob(os.path.join(glob.escape(root), "share/gcc*/python/libstdcxx"))):
            sys.path.insert(0, os.path.dirname(found[-1]))
            importlib.import_module("libstdcxx.v6").register_libstdcxx_printers(None)
            return


def install() -> None:
    if "libstdcxx.v6" not in sys.modules:
        _register_libstdcxx()
    gdb.pretty_printers.insert(0, _look_up)
    for name, action, help_text in (
        ("devenv-printers", _enable, "Turn on more printers: tvm-ffi, or those in a Python file."),
        ("devenv-repr", _print_repr, "Print an object's own repr. This runs code in the program."),
    ):
        members = {"invoke": lambda self, argument, from_tty, action=action: action(argument), "__doc__": help_text}
        type("Command", (gdb.Command,), members)(name, gdb.COMMAND_DATA)

"""Connects the printers to gdb, and adds the commands `devenv-printers` and `devenv-repr`."""

from __future__ import annotations

import contextlib
import functools
import glob
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from ..cpython.memory import Memory, Unreadable
from . import registry, rust, toolchain
from .api import HANDLE_SIZE, CppType, Item, Recognised
from .registry import PRINTERS

gdb: Any = importlib.import_module("gdb")
# What the printers said of each type, by its name and whether it was behind a pointer.
_recognised: dict[tuple[str, bool], Recognised | None] = {}


class _Program:
    """The `StoppedProgram` of gdb's selected inferior."""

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
        expression = f"(({cast}) {function})({', '.join(map(str, arguments))})"
        # The frame may be in another language, and then gdb prints a warning beside the result.
        printed = gdb.execute(f'with language c -- printf "result: %lu\\n", {expression}', to_string=True)
        return int(printed.partition("result: ")[2].split()[0])


def _names(kind: Any) -> Iterator[str]:
    """The names of a class, with and without typedefs, and those of its bases."""
    yield from (kind.name or "", kind.strip_typedefs().name or "")
    for field in kind.strip_typedefs().fields():
        if field.is_base_class:
            yield from _names(field.type)


def _recognise(kind: Any, *, is_pointer: bool) -> Recognised | None:
    plain = kind.strip_typedefs()
    if plain.code != gdb.TYPE_CODE_STRUCT:
        return None
    key = (plain.name or kind.name or "", is_pointer)
    if key not in _recognised or not key[0]:
        members = (field.type for field in plain.fields() if hasattr(field, "bitpos") and not field.is_base_class)
        member = next((each.strip_typedefs().name or each.name or "" for each in members), "")
        _recognised[key] = PRINTERS.recognise(CppType(list(_names(kind)), is_pointer, member))
    return _recognised[key]


def _item(value: Any) -> Item | None:
    """The item that a `gdb.Value` stands for, or None if no printer knows its type."""
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return _item(value.referenced_value())
    # Asking for a handle's address would make gdb copy it into the program, by a call.
    if kind.code == gdb.TYPE_CODE_ARRAY and kind.sizeof == HANDLE_SIZE and kind.target().sizeof == 1:
        return Item.unpack(bytes(int(value[index]) & 0xFF for index in range(HANDLE_SIZE)))
    if kind.code == gdb.TYPE_CODE_PTR:
        recognised = _recognise(kind.target(), is_pointer=True)
        if recognised is None or value.is_optimized_out:
            return None
        return Item(recognised.kind, int(value))
    recognised = _recognise(value.type, is_pointer=False)
    if recognised is None or value.is_optimized_out or not value.address:
        return None
    address = int(value.address)
    if recognised.is_indirect:
        address = _Program().memory.number(address)
    return Item(recognised.kind, address, recognised.size)


class _Printer:
    """gdb's pretty-printer for one item. It gives children to an editor's variable, and none to `print`.

    `print` would follow every child to the end, through shared nodes and cycles, and the text is enough there.
    The order of calls tells them apart: `print` asks for the hint first, and a variable asks for the text first.
    """

    def __init__(self, item: Item) -> None:
        self._item = item
        self._program = _Program()
        self._is_printed: bool | None = None

    def display_hint(self) -> None:
        if self._is_printed is None:
            self._is_printed = True

    def to_string(self) -> str:
        if self._is_printed is None:
            self._is_printed = False
        return PRINTERS.text(self._item, self._program)

    def children(self) -> Iterator[tuple[str, Any]]:
        if self._is_printed:
            return
        handle = gdb.lookup_type("unsigned char").array(HANDLE_SIZE - 1)
        for name, child in PRINTERS.children(self._item, self._program):
            yield name, gdb.Value(child.pack(), handle)


def _look_up(value: Any) -> _Printer | None:
    with contextlib.suppress(gdb.error, Unreadable):
        if item := _item(value):
            return _Printer(item)
    return None


def _enable(argument: str) -> None:
    _recognised.clear()
    registry.enable(argument, "gdb", lambda path: gdb.execute(f"source {path}"))


def _print_repr(expression: str) -> None:
    item = _item(gdb.parse_and_eval(expression))
    if item is None or not item.address:
        raise gdb.GdbError(f"`{expression}` is not an object that devenv knows")
    print(PRINTERS.printer_for(item, _Program()).own_repr(item))


def _register_libstdcxx() -> None:
    """Load GCC's printers. gdb finds them itself only beside a distribution's libstdc++, and only in its safe path."""
    for root in (toolchain.prefix(), "/usr/local", "/usr"):
        if found := sorted(glob.glob(os.path.join(glob.escape(root), "share/gcc*/python/libstdcxx"))):
            sys.path.insert(0, os.path.dirname(found[-1]))
            importlib.import_module("libstdcxx.v6").register_libstdcxx_printers(None)
            return


@functools.cache
def _rust_printers() -> list[Any]:
    """Rust's own printers. Only a program asks gdb for them, and a library does not."""
    holder = SimpleNamespace(pretty_printers=[])
    if folder := rust.beside_debugger() or rust.of_compiler_on_path():
        sys.path.append(folder)
        importlib.import_module("gdb_lookup").register_printers(holder)
    return list(holder.pretty_printers)


def _look_up_rust(value: Any) -> Any:
    if not (value.type.tag or "").startswith(rust.TYPE_PREFIXES):
        return None
    return next(filter(None, (printer(value) for printer in _rust_printers())), None)


def _add_command(name: str, action: Callable[[str], None], help_text: str) -> None:
    """Define a gdb command. gdb takes its help from the docstring of its class."""
    members = {"invoke": lambda self, argument, from_tty: action(argument), "__doc__": help_text}
    type("Command", (gdb.Command,), members)(name, gdb.COMMAND_DATA)


def install() -> None:
    """Register the printers and the commands."""
    if "libstdcxx.v6" not in sys.modules:
        _register_libstdcxx()
    gdb.pretty_printers.insert(0, _look_up)
    gdb.pretty_printers.append(_look_up_rust)
    _add_command("devenv-printers", _enable, "Turn on more printers: tvm-ffi, or those in a Python file.")
    _add_command("devenv-repr", _print_repr, "Print an object's own repr. This runs code in the program.")

"""Connects the printers to lldb, and adds the commands `devenv-printers` and `devenv-repr`."""

from __future__ import annotations

import contextlib
import importlib
import itertools
from collections.abc import Iterator
from typing import Any

from ..cpython.memory import Memory, Unreadable
from . import registry, rust
from .api import HANDLE_SIZE, CppType, Item, Recognised
from .registry import PRINTERS

lldb: Any = importlib.import_module("lldb")
# lldb finds these by name, through a module that it has imported itself.
HOOKS = ("is_ours", "summary", "Children", "printers_command", "repr_command")
_ADDRESS_LIMIT = 1 << 63
_POINTER_SIZE = 8
_MOST_CHILDREN = 1 << 30
_MOST_CHILDREN_SEARCHED = 1000


class _Program:
    """The `StoppedProgram` of an `SBTarget`."""

    def __init__(self, target: Any) -> None:
        self.sb_target = target
        self.process = target.GetProcess()
        self.pid = self.process.GetProcessID()
        self.memory = Memory(self._read)

    def _read(self, address: int, size: int) -> bytes:
        content = None
        if 0 < address < _ADDRESS_LIMIT:
            content = self.process.ReadMemory(address, size, lldb.SBError())
        if content is None or len(content) != size:
            raise Unreadable(f"cannot read {address:#x}")
        return bytes(content)

    def write(self, address: int, content: bytes) -> None:
        self.process.WriteMemory(address, content, lldb.SBError())

    def symbol(self, name: str) -> int:
        addresses = (found.symbol.addr.GetLoadAddress(self.sb_target) for found in self.sb_target.FindSymbols(name))
        return next((int(address) for address in addresses if address != lldb.LLDB_INVALID_ADDRESS), 0)

    def call(self, function: str, *arguments: int) -> int:
        cast = f"unsigned long (*)({', '.join(['unsigned long'] * len(arguments))})"
        value = self.sb_target.EvaluateExpression(
            f"(({cast}) {self.symbol(function)})({', '.join(map(str, arguments))})"
        )
        return int(value.GetValueAsUnsigned())


def _names(kind: Any) -> Iterator[str]:
    """The names of a class, with and without typedefs, and those of its bases."""
    plain = kind.GetCanonicalType().GetUnqualifiedType()
    yield from (kind.GetUnqualifiedType().GetName() or "", plain.GetName() or "")
    for index in range(plain.GetNumberOfDirectBaseClasses()):
        yield from _names(plain.GetDirectBaseClassAtIndex(index).GetType())


def _is_handle(kind: Any) -> bool:
    return bool(kind.GetName() in (f"unsigned char[{HANDLE_SIZE}]", f"unsigned char [{HANDLE_SIZE}]"))


def _recognise(kind: Any) -> Recognised | None:
    if kind.IsReferenceType():
        kind = kind.GetDereferencedType()
    is_pointer = kind.GetCanonicalType().IsPointerType()
    if is_pointer:
        kind = kind.GetCanonicalType().GetPointeeType()
    plain = kind.GetCanonicalType()
    member = plain.GetFieldAtIndex(0).GetType().GetCanonicalType().GetName() if plain.GetNumberOfFields() else ""
    return PRINTERS.recognise(CppType(list(_names(kind)), is_pointer, member))


def is_ours(kind: Any, _: object) -> bool:
    """Whether a printer knows this type. lldb calls it for each type that it shows."""
    return _is_handle(kind) or _recognise(kind) is not None


def _item(value: Any) -> Item | None:
    """The item that an `SBValue` stands for, or None if no printer knows its type."""
    value = value.GetNonSyntheticValue()
    if value.GetType().IsReferenceType():
        value = value.Dereference().GetNonSyntheticValue()
    if _is_handle(value.GetType()):
        return Item.unpack(bytes(value.GetData().uint8s))
    recognised = _recognise(value.GetType())
    if recognised is None:
        return None
    if recognised.is_indirect:
        return Item(recognised.kind, value.GetData().GetAddress(lldb.SBError(), 0))
    return Item(recognised.kind, value.GetLoadAddress(), recognised.size)


def summary(value: Any, _: object) -> str:
    """The text that lldb shows for a value."""
    item = _item(value)
    return PRINTERS.text(item, _Program(value.GetTarget())) if item else ""


class Children:
    """lldb's synthetic children of one value."""

    def __init__(self, value: Any, _: object) -> None:
        self.value = value
        self.update()

    def update(self) -> bool:
        self.item, self.program = _item(self.value), _Program(self.value.GetTarget())
        return False

    def num_children(self) -> int:
        return min(PRINTERS.length(self.item, self.program), _MOST_CHILDREN) if self.item else 0

    def get_child_at_index(self, index: int) -> Any:
        found = next(self._children(index), None)
        if found is None:
            return None
        name, child = found
        data = lldb.SBData()
        data.SetData(lldb.SBError(), child.pack(), lldb.eByteOrderLittle, _POINTER_SIZE)
        kind = self.program.sb_target.GetBasicType(lldb.eBasicTypeUnsignedChar).GetArrayType(HANDLE_SIZE)
        return self.value.CreateValueFromData(name, data, kind)

    def get_child_index(self, name: str) -> int:
        with contextlib.suppress(ValueError):
            return int(name.strip("[]"))
        for index, (child_name, _) in enumerate(itertools.islice(self._children(0), _MOST_CHILDREN_SEARCHED)):
            if child_name == name:
                return index
        return -1

    def _children(self, start: int) -> Iterator[tuple[str, Item]]:
        if self.item:
            yield from PRINTERS.children(self.item, self.program, start)


def printers_command(debugger: Any, argument: str, result: Any, _: object) -> None:
    """Turn on more printers: tvm-ffi, or those in a Python file."""
    registry.enable(argument.strip(), "lldb", lambda path: debugger.HandleCommand(f'command script import "{path}"'))


def repr_command(debugger: Any, argument: str, result: Any, _: object) -> None:
    """Print an object's own repr. This runs code in the program."""
    target = debugger.GetSelectedTarget()
    item = _item(target.GetProcess().GetSelectedThread().GetSelectedFrame().EvaluateExpression(argument))
    if item is None or not item.address:
        result.SetError(f"`{argument}` is not an object that devenv knows")
    else:
        result.AppendMessage(PRINTERS.printer_for(item, _Program(target)).own_repr(item))


def install(debugger: Any, module: str) -> None:
    """Register the printers and the commands. `module` is the one through which lldb finds the `HOOKS`."""
    # Rust's printers claim every type, so they are loaded only in a toolchain that has Rust, and before ours.
    if folder := rust.beside_debugger():
        debugger.HandleCommand(f'command script import "{folder}/lldb_lookup.py"')
        debugger.HandleCommand(f'command source --silent-run true "{folder}/lldb_commands"')
    recognised = f"--category devenv --recognizer-function {module}.is_ours"
    for command in (
        f"type summary add --no-value --python-function {module}.summary {recognised}",
        f"type synthetic add --python-class {module}.Children {recognised}",
        "type category enable devenv",
        f"command script add --overwrite --function {module}.printers_command devenv-printers",
        f"command script add --overwrite --function {module}.repr_command devenv-repr",
    ):
        debugger.HandleCommand(command)

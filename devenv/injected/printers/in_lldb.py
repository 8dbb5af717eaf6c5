"""Our printers in lldb, and its commands `devenv-printers` and `devenv-repr`."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from ..cpython.objects import Memory, Unreadable
from . import registry
from .api import HANDLE_SIZE, Item, Type
from .registry import PRINTERS

lldb: Any = importlib.import_module("lldb")
# lldb finds these by name, through a module that it has imported itself.
HOOKS = ("is_ours", "summary", "Children", "printers_command", "repr_command")


class _Target:
    def __init__(self, target: Any) -> None:
        self.target = target
        self.process = target.GetProcess()
        self.pid = self.process.GetProcessID()
        self.memory = Memory(self._read)

    def _read(self, address: int, size: int) -> bytes:
        content = self.process.ReadMemory(address, size, lldb.SBError()) if 0 < address < 1 << 63 else None
        if content is None or len(content) != size:
            raise Unreadable(f"cannot read {address:#x}")
        return bytes(content)

    def write(self, address: int, content: bytes) -> None:
        self.process.WriteMemory(address, content, lldb.SBError())

    def symbol(self, name: str) -> int:
        places = (found.symbol.addr.GetLoadAddress(self.target) for found in self.target.FindSymbols(name))
        return next((int(place) for place in places if place != lldb.LLDB_INVALID_ADDRESS), 0)

    def call(self, function: str, *arguments: int) -> int:
        cast = f"unsigned long (*)({', '.join(['unsigned long'] * len(arguments))})"
        value = self.target.EvaluateExpression(f"(({cast}) {self.symbol(function)})({', '.join(map(str, arguments))})")
        return int(value.GetValueAsUnsigned())


def _names(kind: Any) -> Iterator[str]:
    plain = kind.GetCanonicalType().GetUnqualifiedType()
    yield from (kind.GetUnqualifiedType().GetName() or "", plain.GetName() or "")
    for index in range(plain.GetNumberOfDirectBaseClasses()):
        yield from _names(plain.GetDirectBaseClassAtIndex(index).GetType())


def _is_handle(kind: Any) -> bool:
    return bool(kind.GetName() in (f"unsigned char[{HANDLE_SIZE}]", f"unsigned char [{HANDLE_SIZE}]"))


def _recognise(kind: Any) -> tuple[int, bool] | None:
    kind = kind.GetDereferencedType() if kind.IsReferenceType() else kind
    is_pointer = kind.GetCanonicalType().IsPointerType()
    named = kind.GetCanonicalType().GetPointeeType() if is_pointer else kind
    plain = named.GetCanonicalType()
    member = plain.GetFieldAtIndex(0).GetType().GetCanonicalType().GetName() if plain.GetNumberOfFields() else ""
    return PRINTERS.recognise(Type(list(_names(named)), is_pointer, member))


def is_ours(kind: Any, _: object) -> bool:
    return _is_handle(kind) or _recognise(kind) is not None


def _item(value: Any) -> Item | None:
    value = value.GetNonSyntheticValue()
    value = value.Dereference().GetNonSyntheticValue() if value.GetType().IsReferenceType() else value
    if _is_handle(value.GetType()):
        return Item.unpack(bytes(value.GetData().uint8s))
    how = _recognise(value.GetType())
    if how is None:
        return None
    return Item(how[0], value.GetData().GetAddress(lldb.SBError(), 0) if how[1] else value.GetLoadAddress())


def summary(value: Any, _: object) -> str:
    item = _item(value)
    return PRINTERS.text(item, _Target(value.GetTarget())) if item else ""


class Children:
    def __init__(self, value: Any, _: object) -> None:
        self.value = value
        self.update()

    def update(self) -> bool:
        self.item, self.target = _item(self.value), _Target(self.value.GetTarget())
        return False

    def num_children(self) -> int:
        return min(PRINTERS.length(self.item, self.target), 1 << 30) if self.item else 0

    def get_child_at_index(self, index: int) -> Any:
        for name, child in PRINTERS.children(self.item, self.target, index) if self.item else ():
            data = lldb.SBData()
            data.SetData(lldb.SBError(), child.pack(), lldb.eByteOrderLittle, 8)
            kind = self.target.target.GetBasicType(lldb.eBasicTypeUnsignedChar).GetArrayType(HANDLE_SIZE)
            return self.value.CreateValueFromData(name, data, kind)
        return None

    def get_child_index(self, name: str) -> int:
        with contextlib.suppress(ValueError):
            return int(name.strip("[]"))
        listed = PRINTERS.children(self.item, self.target) if self.item else ()
        return next((index for index, (own, _) in zip(range(1000), listed) if own == name), -1)


def printers_command(debugger: Any, argument: str, result: Any, _: object) -> None:
    """Turn on more printers: tvm-ffi, or those in a Python file."""
    registry.enable(argument.strip(), "lldb", lambda path: debugger.HandleCommand(f'command script import "{path}"'))


def repr_command(debugger: Any, argument: str, result: Any, _: object) -> None:
    """Print an object's own repr. This runs code in the program."""
    target = debugger.GetSelectedTarget()
    item = _item(target.GetProcess().GetSelectedThread().GetSelectedFrame().EvaluateExpression(argument))
    if item is None or not item.address:
        result.SetError(f"`{argument}` is no object that devenv knows")
    else:
        result.AppendMessage(PRINTERS.of(item, _Target(target)).own_repr(item))


def install(debugger: Any, module: str) -> None:
    recognised = f"--category devenv --recognizer-function {module}.is_ours"
    for command in (
        f"type summary add --no-value --python-function {module}.summary {recognised}",
        f"type synthetic add --python-class {module}.Children {recognised}",
        "type category enable devenv",
        f"command script add --overwrite --function {module}.printers_command devenv-printers",
        f"command script add --overwrite --function {module}.repr_command devenv-repr",
    ):
        debugger.HandleCommand(command)

"""`PyObject *`, and the handles of pybind11 and nanobind, as their Python values."""

from __future__ import annotations

from collections.abc import Iterator

from ..cpython.objects import Objects
from .api import Item, Target, Type

_OBJECT = 1


class PythonValues:
    kinds = range(_OBJECT, _OBJECT + 1)

    def __init__(self, target: Target) -> None:
        self.target = target
        # Python has had this variable since 3.11.
        stated = target.symbol("Py_Version")
        self.objects = Objects(target.memory, (3, target.memory.number(stated + 2, 1) if stated else 10))

    @staticmethod
    def recognise(kind: Type) -> tuple[int, bool] | None:
        names = ("_object", "PyObject") if kind.is_pointer else ("pybind11::handle", "nanobind::handle")
        return (_OBJECT, True) if kind.is_a(*names) else None

    def text(self, item: Item) -> str:
        return self.objects.text(item.address)

    def length(self, item: Item) -> int:
        return self.objects.length(item.address) if item.address else 0

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        return ((name, Item(_OBJECT, address)) for name, address in self.objects.children(item.address, start))

    def own_repr(self, item: Item) -> str:
        call = self.target.call
        if not call("PyGILState_Check") & 0xFFFFFFFF:
            return "<this thread does not hold the GIL>"
        text = call("PyObject_Repr", item.address)
        if not text:
            call("PyErr_Clear")
            return "<its repr raised an exception>"
        shown = self.objects.string(text, 1 << 20)
        call("Py_DecRef", text)
        return shown

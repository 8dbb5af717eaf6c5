"""Prints `PyObject *`, and the handles of pybind11 and nanobind, as their Python values."""

from __future__ import annotations

from collections.abc import Iterator

from ..cpython.arrays import OBJECT
from ..cpython.layouts import Build
from ..cpython.objects import Objects
from ..cpython.opening import find_build
from . import elements
from .api import C_INT_MASK, CppType, Item, Recognised, StoppedProgram

_OBJECT = 1
_POINTED_CLASSES = ("_object", "PyObject", "PyArrayObject", "tagPyArrayObject", "tagPyArrayObject_fields")
# The objects of earlier Pythons are laid out as this one's.
_OLDEST = Build(3, 10)
_LONGEST_REPR = 1 << 20


class PythonValues:
    """The printer of Python objects."""

    kinds = range(_OBJECT, _OBJECT + 1)

    def __init__(self, program: StoppedProgram) -> None:
        self.program = program
        self.objects = Objects(program.memory, find_build(program.memory, program.symbol) or _OLDEST)

    @staticmethod
    def recognise(kind: CppType) -> Recognised | None:
        names = _POINTED_CLASSES if kind.is_pointer else ("pybind11::handle", "nanobind::handle")
        return Recognised(_OBJECT, is_indirect=True) if kind.is_a(*names) else None

    def text(self, item: Item) -> str:
        return self.objects.text(item.address)

    def length(self, item: Item) -> int:
        if not item.address:
            return 0
        array = self.objects.array(item.address)
        return array.length if array else self.objects.length(item.address)

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        array = self.objects.array(item.address)
        if array is None:
            return ((name, Item(_OBJECT, address)) for name, address in self.objects.children(item.address, start))
        if array.dtype == OBJECT:
            number = self.program.memory.number
            return ((index, Item(_OBJECT, number(address))) for index, address in array.elements(start))
        return elements.children(array, start)

    def own_repr(self, item: Item) -> str:
        call = self.program.call
        if not call("PyGILState_Check") & C_INT_MASK:
            return "<this thread does not hold the GIL>"
        text = call("PyObject_Repr", item.address)
        if not text:
            call("PyErr_Clear")
            return "<its repr raised an exception>"
        result = self.objects.string(text, _LONGEST_REPR)
        call("Py_DecRef", text)
        return result

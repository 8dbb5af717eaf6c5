"""Prints Eigen's matrices and arrays, and nanobind's `ndarray`, with their shape, dtype and values."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..cpython.arrays import Array, checked, item_size, number_text
from ..cpython.memory import POINTER_SIZE
from . import dlpack, elements
from .api import CppType, Item, Recognised, StoppedProgram

_NANOBIND, _EIGEN = 4, 5
_EIGEN_TYPE = re.compile(r"Eigen::(Matrix|Array)<(.+?), (-?\d+), (-?\d+), (\d+), (-?\d+), (-?\d+)>")
_DYNAMIC = -1
_ROW_MAJOR = 1
# An item has one byte for the number of its type.
_MOST_TYPES = 256
_SCALARS = {
    "bool": "bool",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned int": "uint32",
    "long": "int64",
    "long long": "int64",
    "unsigned long": "uint64",
    "unsigned long long": "uint64",
    "Eigen::half": "float16",
    "float": "float32",
    "double": "float64",
    "std::complex<float>": "complex64",
    "std::complex<double>": "complex128",
}


class _EigenType(NamedTuple):
    """A type's template arguments. One that `is_inline` has its elements in itself, and any other on the heap."""

    name: str
    dtype: str
    rows: int
    columns: int
    is_row_major: bool
    is_inline: bool


# The types that have been recognised. An item's `size` is an index into this.
_eigen_types: list[_EigenType] = []


def _eigen_type(name: str) -> _EigenType | None:
    """None for another type, and for one with a bounded dynamic size, whose layout depends on the compiler's flags."""
    found = _EIGEN_TYPE.fullmatch(name)
    if found is None or found[2] not in _SCALARS:
        return None
    rows, columns, options, most_rows, most_columns = map(int, found.groups()[2:])
    is_inline = _DYNAMIC not in (most_rows, most_columns)
    if is_inline and _DYNAMIC in (rows, columns):
        return None
    return _EigenType(found[1], _SCALARS[found[2]], rows, columns, bool(options & _ROW_MAJOR), is_inline)


class CppArrays:
    """The printer of these arrays."""

    kinds = range(_NANOBIND, _EIGEN + 1)

    def __init__(self, program: StoppedProgram) -> None:
        self.memory = program.memory

    @staticmethod
    def recognise(kind: CppType) -> Recognised | None:
        if kind.is_pointer:
            return None
        if kind.is_a("nanobind::ndarray"):
            return Recognised(_NANOBIND, is_indirect=False)
        # A class that extends one may have more before it, so the names of its bases do not count.
        eigen = _eigen_type(kind.names[1])
        if eigen is None:
            return None
        if eigen not in _eigen_types:
            _eigen_types.append(eigen)
        number = _eigen_types.index(eigen)
        return Recognised(_EIGEN, is_indirect=False, size=number) if number < _MOST_TYPES else None

    def _array(self, item: Item) -> Array:
        if item.kind == _NANOBIND:
            # The tensor follows a pointer to its owner.
            return dlpack.read_tensor(self.memory, item.address + POINTER_SIZE)
        eigen = _eigen_types[item.size]
        data = item.address if eigen.is_inline else self.memory.number(item.address)
        # Each size that the type does not fix follows the pointer to the elements.
        stored = (self.memory.count(item.address + POINTER_SIZE * position) for position in (1, 2))
        rows, columns = checked(
            tuple(next(stored) if size == _DYNAMIC else size for size in (eigen.rows, eigen.columns))
        )
        size = item_size(eigen.dtype)
        if 1 in (eigen.rows, eigen.columns):
            return Array(data, (rows * columns,), (size,), eigen.dtype)
        strides = (columns * size, size) if eigen.is_row_major else (size, rows * size)
        return Array(data, (rows, columns), strides, eigen.dtype)

    def text(self, item: Item) -> str:
        array = self._array(item)
        name = "ndarray" if item.kind == _NANOBIND else _eigen_types[item.size].name
        return array.text(name, lambda address: number_text(self.memory, address, array.dtype))

    def length(self, item: Item) -> int:
        return self._array(item).length

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        return elements.children(self._array(item), start)

    def own_repr(self, item: Item) -> str:
        return self.text(item)

"""Prints the numbers of an array, as the children of any printer's item."""

from __future__ import annotations

from collections.abc import Iterator

from ..cpython.arrays import FORMATS, Array, number_text
from ..cpython.memory import Unreadable
from .api import CppType, Item, StoppedProgram

# The kinds of item. Its `size` is the position of its dtype in `_DTYPES`.
_LITTLE_ENDIAN, _BIG_ENDIAN = 2, 3
_DTYPES = list(FORMATS)


def children(array: Array, start: int) -> Iterator[tuple[str, Item]]:
    kind = _BIG_ENDIAN if array.is_big_endian else _LITTLE_ENDIAN
    return ((index, Item(kind, address, _DTYPES.index(array.dtype))) for index, address in array.elements(start))


class Elements:
    """The printer of one number in an array."""

    kinds = range(_LITTLE_ENDIAN, _BIG_ENDIAN + 1)

    def __init__(self, program: StoppedProgram) -> None:
        self.memory = program.memory

    @staticmethod
    def recognise(kind: CppType) -> None:
        """No C++ type is an element."""

    def text(self, item: Item) -> str:
        if item.size >= len(_DTYPES):
            raise Unreadable("not an element")
        return number_text(self.memory, item.address, _DTYPES[item.size], is_big_endian=item.kind == _BIG_ENDIAN)

    def length(self, item: Item) -> int:
        return 0

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        return iter(())

    def own_repr(self, item: Item) -> str:
        return self.text(item)

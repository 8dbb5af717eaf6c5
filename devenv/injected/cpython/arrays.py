"""Reads the elements of a strided array from memory, whichever library made it."""

from __future__ import annotations

import itertools
import math
import operator
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .memory import MOST_ITEMS, Memory, Unreadable

OBJECT = "object"
# The dtypes whose values can be read, by numpy's names, each with its format for `struct`.
FORMATS = {
    "bool": "?",
    **{f"int{8 * struct.calcsize(code)}": code for code in "bhiq"},
    **{f"uint{8 * struct.calcsize(code)}": code for code in "BHIQ"},
    **{f"float{8 * struct.calcsize(code)}": code for code in "efd"},
    "bfloat16": "H",
    "complex64": "2f",
    "complex128": "2d",
    OBJECT: "Q",
}
_MOST_DIMENSIONS = 64
_ELEMENTS_SHOWN = 24
_MOST_DIGITS = 17


class Array(NamedTuple):
    """Where an array's elements are. `strides` are in bytes. `device` is set if they are not in the host's memory."""

    data: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: str
    is_big_endian: bool = False
    device: str = ""

    @property
    def has_values(self) -> bool:
        return self.dtype in FORMATS and not self.device

    @property
    def length(self) -> int:
        """The number of elements that can be read."""
        return math.prod(self.shape) if self.has_values else 0

    def elements(self, start: int) -> Iterator[tuple[str, int]]:
        """The index and the address of each element from the `start`th on, row by row."""
        for number in range(start, self.length):
            index = [number // math.prod(self.shape[axis + 1 :]) % size for axis, size in enumerate(self.shape)]
            yield str(index), self.data + sum(map(operator.mul, index, self.strides))

    def text(self, kind: str, element_text: Callable[[int], str]) -> str:
        """Its shape, its dtype and its first values, under the name of its `kind`."""
        device = f", device={self.device}" if self.device else ""
        summary = f"{kind}(shape={self.shape}, dtype={self.dtype}{device})"
        if not self.length:
            return summary
        texts = (element_text(address) for _, address in itertools.islice(self.elements(0), _ELEMENTS_SHOWN))
        return f"{summary} {_nested(self.shape, list(texts))}"


def _nested(shape: tuple[int, ...], texts: list[str]) -> str:
    """The first elements, in nested brackets."""
    if not shape:
        return texts[0]
    size = math.prod(shape[1:])
    parts = [_nested(shape[1:], texts[start : start + size]) for start in range(0, len(texts), size)]
    return f"[{', '.join(parts if len(parts) == shape[0] else [*parts, '...'])}]"


def read_sizes(memory: Memory, address: int, dimensions: int) -> tuple[int, ...]:
    """A shape or strides."""
    if not 0 <= dimensions <= _MOST_DIMENSIONS:
        raise Unreadable("too many dimensions")
    return struct.unpack(f"<{dimensions}q", memory.read(address, 8 * dimensions)) if dimensions else ()


def checked(shape: tuple[int, ...]) -> tuple[int, ...]:
    if min(shape, default=0) < 0 or math.prod(shape) >= MOST_ITEMS << 16:
        raise Unreadable("not a shape")
    return shape


def item_size(dtype: str) -> int:
    return struct.calcsize(FORMATS.get(dtype, "0x"))


def number_text(memory: Memory, address: int, dtype: str, *, is_big_endian: bool = False) -> str:
    order, code = ">" if is_big_endian else "<", FORMATS[dtype]
    parts = struct.unpack(order + code, memory.read(address, item_size(dtype)))
    if dtype == "bfloat16":
        # It is the upper half of a float32, and four digits tell any two apart.
        return repr(float(f"{struct.unpack('<f', struct.pack('<I', parts[0] << 16))[0]:.4g}"))
    if code[-1] in "ef":
        parts = tuple(_shortest(part, code[-1]) for part in parts)
    return repr(complex(*parts) if code[0] == "2" else parts[0])


def _shortest(value: float, code: str) -> float:
    """The number with the fewest digits that is the same in a narrower type, so that its 0.1 is shown as 0.1."""
    for digits in range(1, _MOST_DIGITS):
        rounded = float(f"{value:.{digits}g}")
        try:
            if struct.pack(f"<{code}", rounded) == struct.pack(f"<{code}", value):
                return rounded
        except OverflowError:
            continue
    return value

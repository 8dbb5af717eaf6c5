"""Prints PyTorch's `at::Tensor` with its shape, dtype and values, or with its device if it is not on the CPU.

An extension's debug information only declares `c10::TensorImpl`, and PyTorch's libraries have none. So each known
layout is tried, and the one is taken in which the number of elements agrees with the shape.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator

from ..cpython.arrays import Array, checked, item_size, number_text, read_sizes
from ..cpython.memory import POINTER_SIZE, Unreadable
from . import elements
from .api import CppType, Item, Recognised, StoppedProgram

_TENSOR = 6
# By their numbers in `c10::ScalarType` and `c10::DeviceType`.
_DTYPES = (
    *("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"),
    *("complex32", "complex64", "complex128", "bool", "qint8", "quint8", "qint32", "bfloat16"),
)
_DEVICES = {0: "cpu", 1: "cuda", 6: "hip", 9: "xla", 12: "xpu", 13: "mps", 14: "meta", 15: "hpu", 20: "privateuseone"}
# `SizesAndStrides` has the number of dimensions, and then room for this many sizes and as many strides.
_INLINE_DIMENSIONS = 5
_SIZES_AND_STRIDES_BYTES = POINTER_SIZE * (1 + 2 * _INLINE_DIMENSIONS)
# What follows it: the offset in the storage, the number of elements, the dtype, and an optional device with its index.
_AFTER_STRIDES = struct.Struct("<qqHbbB")
# The offset of `SizesAndStrides` in `TensorImpl`: in PyTorch 2.5, and in 2.16.
_SIZES_AND_STRIDES_OFFSETS = (64, 56)
# The offset of the storage in `TensorImpl`, and of the data in `StorageImpl`. It follows the reference counts.
_FIRST_MEMBER = 16


class Tensors:
    """The printer of these tensors. An item's address is that of the `TensorImpl`."""

    kinds = range(_TENSOR, _TENSOR + 1)

    def __init__(self, program: StoppedProgram) -> None:
        self.memory = program.memory

    @staticmethod
    def recognise(kind: CppType) -> Recognised | None:
        is_tensor = not kind.is_pointer and kind.names[1] in ("at::Tensor", "at::TensorBase")
        return Recognised(_TENSOR, is_indirect=True) if is_tensor else None

    def _array(self, item: Item) -> Array | None:
        """None for a tensor that is not defined."""
        for offset in _SIZES_AND_STRIDES_OFFSETS:
            try:
                return self._read(item.address, item.address + offset)
            except Unreadable:
                continue
        raise Unreadable("not a tensor of a known layout")

    def _read(self, tensor: int, start: int) -> Array | None:
        """`start` is where its `SizesAndStrides` is taken to be."""
        memory = self.memory
        following = memory.read(start + _SIZES_AND_STRIDES_BYTES, _AFTER_STRIDES.size)
        offset, count, dtype_number, device_type, device_index, has_device = _AFTER_STRIDES.unpack(following)
        dimensions, sizes, room = memory.number(start), start + POINTER_SIZE, _INLINE_DIMENSIONS
        if dimensions > _INLINE_DIMENSIONS:
            sizes, room = memory.number(sizes), dimensions
        shape = checked(read_sizes(memory, sizes, dimensions))
        if count != math.prod(shape) or has_device > 1:
            raise Unreadable("another layout")
        if not has_device:
            if shape != (0,):
                raise Unreadable("another layout")
            return None
        dtype = _DTYPES[dtype_number] if dtype_number < len(_DTYPES) else f"dtype{dtype_number}"
        strides = tuple(step * item_size(dtype) for step in read_sizes(memory, sizes + POINTER_SIZE * room, dimensions))
        device = _DEVICES.get(device_type, f"device{device_type}") + (f":{device_index}" if device_index >= 0 else "")
        # A sparse tensor has no storage, and one that has been freed has no data.
        storage = memory.number(tensor + _FIRST_MEMBER)
        data = memory.number(storage + _FIRST_MEMBER) if storage else 0
        if device_type or not data:
            return Array(0, shape, strides, dtype, device=device)
        return Array(data + offset * item_size(dtype), shape, strides, dtype)

    def text(self, item: Item) -> str:
        array = self._array(item)
        if array is None:
            return "Tensor(undefined)"
        return array.text("Tensor", lambda address: number_text(self.memory, address, array.dtype))

    def length(self, item: Item) -> int:
        array = self._array(item)
        return array.length if array else 0

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        array = self._array(item)
        return elements.children(array, start) if array else iter(())

    def own_repr(self, item: Item) -> str:
        return self.text(item)

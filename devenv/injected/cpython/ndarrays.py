"""Finds the elements of a numpy array. These offsets are the same in numpy 1 and 2."""

from __future__ import annotations

import struct

from .arrays import Array, checked, read_sizes
from .layouts import ObjectLayout
from .memory import Memory

TYPE_NAME = "numpy.ndarray"
# `PyArrayObject_fields` after an object's header: the data, the number of dimensions, the shape, strides, base, dtype.
_ARRAY = struct.Struct("<Qi4xQQ8xQ")
# `PyArray_Descr` after the header: the scalars' type, and the byte order.
_DTYPE = struct.Struct("<Q2xc")
# The scalar types whose names are not those of their dtypes.
_DTYPES = {"bool_": "bool", "object_": "object", "longlong": "int64", "ulonglong": "uint64"}


def read(memory: Memory, layout: ObjectLayout, address: int) -> Array:
    header = layout.object_size
    data, dimensions, shape, strides, dtype = _ARRAY.unpack(memory.read(address + header, _ARRAY.size))
    scalar_type, order = _DTYPE.unpack(memory.read(dtype + header, _DTYPE.size))
    name = memory.c_string(memory.number(scalar_type + layout.type_name)).removeprefix("numpy.")
    return Array(
        data,
        checked(read_sizes(memory, shape, dimensions)),
        read_sizes(memory, strides, dimensions),
        _DTYPES.get(name, name),
        is_big_endian=order == b">",
    )

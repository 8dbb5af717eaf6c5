"""Reads DLPack's structures, which tvm-ffi's tensors and nanobind's arrays hold."""

from __future__ import annotations

import math
import struct

from ..cpython.arrays import Array, checked, item_size, read_sizes
from ..cpython.memory import Memory

_DTYPES = {0: "int", 1: "uint", 2: "float", 3: "handle", 4: "bfloat", 5: "complex", 6: "bool"}
_DEVICES = {1: "cpu", 2: "cuda", 3: "cuda_host", 4: "opencl", 7: "vulkan", 8: "metal", 10: "rocm", 14: "oneapi"}
_IN_HOST_MEMORY = ("cpu:", "cuda_host:")
# Offsets in `DLTensor`.
DEVICE, DIMENSIONS, DTYPE, SHAPE, _STRIDES, _BYTE_OFFSET = 8, 16, 20, 24, 32, 40


def dtype_text(memory: Memory, address: int) -> str:
    code, bits, lanes = struct.unpack("<BBH", memory.read(address, 4))
    if not lanes:
        return "void"
    name = _DTYPES.get(code, f"dtype{code}_")
    if name not in ("handle", "bool"):
        name += str(bits)
    return name if lanes == 1 else f"{name}x{lanes}"


def device_text(memory: Memory, address: int) -> str:
    code, number = struct.unpack("<II", memory.read(address, 8))
    name = _DEVICES.get(code, f"device{code}")
    return f"{name}:{number}"


def read_tensor(memory: Memory, address: int) -> Array:
    dimensions = memory.number(address + DIMENSIONS, 4)
    shape = checked(read_sizes(memory, memory.number(address + SHAPE), dimensions))
    dtype, device = dtype_text(memory, address + DTYPE), device_text(memory, address + DEVICE)
    if strides := memory.number(address + _STRIDES):
        steps = read_sizes(memory, strides, dimensions)
    else:
        steps = tuple(math.prod(shape[axis + 1 :]) for axis in range(dimensions))
    return Array(
        memory.number(address) + memory.number(address + _BYTE_OFFSET),
        shape,
        tuple(step * item_size(dtype) for step in steps),
        dtype,
        device="" if device.startswith(_IN_HOST_MEMORY) else device,
    )

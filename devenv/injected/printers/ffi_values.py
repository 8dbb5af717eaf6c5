"""Prints tvm-ffi's values: each object by its real type, and `Any`, strings, containers and tensors by content."""

from __future__ import annotations

import itertools
import json
import struct
from collections.abc import Iterator

from ..cpython.memory import Unreadable
from . import dlpack
from .api import C_INT_MASK, CppType, Item, Recognised, StoppedProgram
from .ffi_types import POINTER_SIZE, ObjectField, TypeTable

# The kinds of item. A small string is stored inside its `Any`, and an opaque item is one of unknown type.
OBJECT, ANY, INT, BOOL, FLOAT, POINTER, DTYPE, DEVICE, TENSOR, STD_STRING, C_STRING, SMALL, OPAQUE = range(16, 29)


class _Index:
    """The values of `TVMFFITypeIndex`."""

    ANY = -1
    NONE = 0
    RVALUE_REFERENCE = 10
    SMALL_STRINGS = (11, 12)
    FIRST_OBJECT = 64
    STRINGS = (65, 66)
    SHAPE = 69
    TENSOR = 70
    SEQUENCES = (71, 75)
    MAPS = (72, 76)


# The kind of item for each type index whose value is in the `Any` itself, and for each where it points to the value.
_INLINE_KINDS = {1: INT, 2: BOOL, 3: FLOAT, 4: POINTER, 5: DTYPE, 6: DEVICE}
_POINTED_KINDS = {7: TENSOR, 8: C_STRING}


class _Any:
    """Offsets and sizes in `TVMFFIAny`, which begins with a type index."""

    SMALL_LENGTH = 4
    PAYLOAD = 8
    PAYLOAD_SIZE = 8
    LONGEST_SMALL = 7
    SIZEOF = 16


class _Object:
    """Offsets in an object. Strings, shapes and containers begin their body with a pointer and a length."""

    TYPE_INDEX = 8
    BODY = 24
    LENGTH = 32


class _Map:
    """Offsets and sizes in a map object. A dense one has blocks of slots, which are linked in order of insertion."""

    SLOTS = 40
    IS_SMALL_BIT = 63
    FIRST_SLOT = 64
    PAIR_SIZE = 2 * _Any.SIZEOF
    SLOT_NEXT = 40
    SLOT_SIZE = 48
    SLOTS_PER_BLOCK = 16
    BLOCK_HEADER = 16
    BLOCK_SIZE = BLOCK_HEADER + SLOTS_PER_BLOCK * SLOT_SIZE


class _Scratch:
    """Offsets in the memory that a call to `ffi.ReprPrint` uses, and its size."""

    NAME = 0
    FUNCTION = 16
    ARGUMENT = 24
    RESULT = 40
    NAME_TEXT = 56
    SIZEOF = 80


_STD_STRING_SIZE = 32
_FLOAT_FORMATS = {2: "<e", 4: "<f"}

# The kind of item for each C++ class: one that a pointer points to, one that holds a pointer, and a plain value.
_POINTED_CLASSES = {"tvm::ffi::Object": OBJECT, "DLTensor": TENSOR}
_REFERENCE_CLASSES = ("tvm::ffi::ObjectRef", "tvm::ffi::ObjectPtr")
_VALUE_CLASSES = {
    "tvm::ffi::Any": ANY,
    "tvm::ffi::AnyView": ANY,
    "tvm::ffi::String": ANY,
    "tvm::ffi::Bytes": ANY,
    "TVMFFIAny": ANY,
    "DLTensor": TENSOR,
    "DLDataType": DTYPE,
    "DLDevice": DEVICE,
}

_CHILDREN_SHOWN = 12
_MAX_DEPTH = 4
_KEY_DEPTH = 2
_MAX_DIMENSIONS = 64
_LONGEST_TEXT = 700
_LONGEST_REPR = 1 << 24


class FfiValues:
    """The printer of tvm-ffi's values."""

    kinds = range(OBJECT, OPAQUE + 1)

    def __init__(self, program: StoppedProgram) -> None:
        self.program = program
        self.memory = program.memory
        self.types = TypeTable(program)

    @staticmethod
    def recognise(kind: CppType) -> Recognised | None:
        if kind.is_pointer:
            for name, item_kind in _POINTED_CLASSES.items():
                if kind.is_a(name):
                    return Recognised(item_kind, is_indirect=True)
            return None
        if kind.is_a("tvm::ffi::Optional", "tvm::ffi::Variant") and kind.member in ("tvm::ffi::Any", "TVMFFIAny"):
            return Recognised(ANY, is_indirect=False)
        if kind.is_a(*_REFERENCE_CLASSES):
            return Recognised(OBJECT, is_indirect=True)
        for name, item_kind in _VALUE_CLASSES.items():
            if kind.is_a(name):
                return Recognised(item_kind, is_indirect=False)
        return None

    def length(self, item: Item) -> int:
        item = self._unwrap(item)
        index = self._type_index(item)
        if index in (*_Index.SEQUENCES, *_Index.MAPS):
            return self.memory.count(item.address + _Object.LENGTH)
        if index in (_Index.NONE, *_Index.STRINGS, _Index.SHAPE, _Index.TENSOR):
            return 0
        return len(self.types.fields(index))

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        item = self._unwrap(item)
        index = self._type_index(item)
        if index in _Index.SEQUENCES:
            data = self.memory.number(item.address + _Object.BODY)
            for position in range(start, self.length(item)):
                yield f"[{position}]", Item(ANY, data + _Any.SIZEOF * position)
        elif index in _Index.MAPS:
            for pair in itertools.islice(self._pairs(item.address), start, None):
                yield self._text(Item(ANY, pair), _KEY_DEPTH), Item(ANY, pair + _Any.SIZEOF)
        elif self.length(item):
            for field in self.types.fields(index)[start:]:
                yield field.name, self._field(item.address, field)

    def text(self, item: Item) -> str:
        """The item, to the greatest depth that fits in a few lines."""
        text = self._text(item, 1)
        for depth in range(2, _MAX_DEPTH + 1):
            deeper = self._text(item, depth)
            if len(deeper) > _LONGEST_TEXT:
                break
            text = deeper
        return text

    def own_repr(self, item: Item) -> str:
        """Call `ffi.ReprPrint` on the item, through the C ABI."""
        program, name, inner = self.program, b"ffi.ReprPrint", self._unwrap(item)
        if inner.kind != OBJECT or not inner.address:
            return self.text(item)
        scratch = program.call("malloc", _Scratch.SIZEOF)
        content = bytearray(_Scratch.NAME_TEXT) + name
        struct.pack_into("<QQ", content, _Scratch.NAME, scratch + _Scratch.NAME_TEXT, len(name))
        struct.pack_into("<i4xQ", content, _Scratch.ARGUMENT, self._type_index(inner), inner.address)
        program.write(scratch, bytes(content))

        program.call("TVMFFIFunctionGetGlobal", scratch + _Scratch.NAME, scratch + _Scratch.FUNCTION)
        function = self.memory.number(scratch + _Scratch.FUNCTION)
        argument, result = scratch + _Scratch.ARGUMENT, scratch + _Scratch.RESULT
        if not function or program.call("TVMFFIFunctionCall", function, argument, 1, result) & C_INT_MASK:
            return "<ffi.ReprPrint failed>"
        string = self._unwrap(Item(ANY, result))
        if string.kind == OBJECT:
            text = self.types.text_at(string.address + _Object.BODY, _LONGEST_REPR)
        else:
            text = self._plain_text(string).removeprefix('"').removesuffix('"')
        program.call("free", scratch)
        return text

    def _unwrap(self, item: Item) -> Item:
        """What an `Any` holds. Any other item is returned as it is."""
        if item.kind != ANY:
            return item
        index, payload = self.memory.number(item.address, 4, signed=True), item.address + _Any.PAYLOAD
        if index == _Index.NONE:
            return Item(OBJECT, 0)
        if index in _INLINE_KINDS:
            return Item(_INLINE_KINDS[index], payload, _Any.PAYLOAD_SIZE)
        if index in _Index.SMALL_STRINGS:
            length = self.memory.number(item.address + _Any.SMALL_LENGTH, 4)
            return Item(SMALL, payload, min(length, _Any.LONGEST_SMALL))
        pointer = self.memory.number(payload)
        if index == _Index.RVALUE_REFERENCE:
            return Item(OBJECT, self.memory.number(pointer))
        if index in _POINTED_KINDS:
            return Item(_POINTED_KINDS[index], pointer)
        if index >= _Index.FIRST_OBJECT:
            return Item(OBJECT, pointer)
        raise Unreadable("not an Any")

    def _type_index(self, item: Item) -> int:
        if item.kind != OBJECT or not item.address:
            return _Index.NONE
        return self.memory.number(item.address + _Object.TYPE_INDEX, 4)

    def _field(self, owner: int, field: ObjectField) -> Item:
        """The value of a field in the object at `owner`."""
        address, static = owner + field.offset, field.static_type
        if static in _INLINE_KINDS and field.size <= _Any.PAYLOAD_SIZE:
            return Item(_INLINE_KINDS[static], address, field.size)
        if field.size == POINTER_SIZE and (static >= _Index.FIRST_OBJECT or static == _Index.ANY):
            return Item(OBJECT, self.memory.number(address))
        if field.size == _STD_STRING_SIZE and "std::string" in field.schema:
            return Item(STD_STRING, address)
        return Item(ANY if field.size == _Any.SIZEOF else OPAQUE, address)

    def _pairs(self, address: int) -> Iterator[int]:
        """The address of each key and value in a map. A small map is a plain array of them."""
        number = self.memory.number
        data, length = number(address + _Object.BODY), self.memory.count(address + _Object.LENGTH)
        if number(address + _Map.SLOTS) >> _Map.IS_SMALL_BIT:
            yield from range(data, data + length * _Map.PAIR_SIZE, _Map.PAIR_SIZE)
            return
        slot = number(address + _Map.FIRST_SLOT)
        for _ in range(length):
            block, position = divmod(slot, _Map.SLOTS_PER_BLOCK)
            pair = data + block * _Map.BLOCK_SIZE + _Map.BLOCK_HEADER + position * _Map.SLOT_SIZE
            yield pair
            slot = number(pair + _Map.SLOT_NEXT)

    def _text(self, item: Item, depth: int) -> str:
        try:
            inner = self._unwrap(item)
            return self._object_text(inner, depth) if inner.kind == OBJECT else self._plain_text(inner)
        except Unreadable:
            return "<unreadable>"

    def _object_text(self, item: Item, depth: int) -> str:
        if not item.address:
            return "None"
        index, body = self._type_index(item), item.address + _Object.BODY
        if index in _Index.STRINGS:
            return _quoted(self.types.text_at(body))
        if index == _Index.SHAPE:
            return self._shape_text(self.memory.number(body), self.memory.count(item.address + _Object.LENGTH))
        if index == _Index.TENSOR:
            return self._tensor_text(body)
        if index in _Index.SEQUENCES:
            return "[" + self._children_text(item, "{value}", depth) + "]"
        if index in _Index.MAPS:
            return "{" + self._children_text(item, "{name}: {value}", depth) + "}"
        return self.types.key(index) + "(" + self._children_text(item, "{name}={value}", depth) + ")"

    def _children_text(self, item: Item, form: str, depth: int) -> str:
        """The first children, each in this `form`, and an ellipsis for the rest."""
        length = self.length(item)
        first = itertools.islice(self.children(item, 0), _CHILDREN_SHOWN if depth else 0)
        parts = [form.format(name=name, value=self._text(child, depth - 1)) for name, child in first]
        if parts and length > _CHILDREN_SHOWN:
            parts.append(f"... {length} in all")
        elif len(parts) < length:
            parts.append("...")
        return ", ".join(parts)

    def _plain_text(self, item: Item) -> str:
        """The text of an item that is not an object."""
        kind, address, size = item
        number, read = self.memory.number, self.memory.read
        if not address:
            return "None"
        if kind == INT:
            return str(number(address, size, signed=True))
        if kind == BOOL:
            return str(bool(number(address, 1)))
        if kind == FLOAT:
            return repr(struct.unpack(_FLOAT_FORMATS.get(size, "<d"), read(address, size))[0])
        if kind == DTYPE:
            return dlpack.dtype_text(self.memory, address)
        if kind == DEVICE:
            return dlpack.device_text(self.memory, address)
        if kind == TENSOR:
            return self._tensor_text(address)
        if kind == POINTER:
            return f"{number(address):#x}"
        if kind == OPAQUE:
            return f"<at {address:#x}>"
        if kind == SMALL:
            return _quoted(read(address, size).decode(errors="replace") if size else "")
        if kind == C_STRING:
            return _quoted(self.memory.c_string(address))
        return _quoted(self.types.text_at(address))

    def _shape_text(self, address: int, dimensions: int) -> str:
        if dimensions > _MAX_DIMENSIONS:
            raise Unreadable("not a shape")
        return str(self._unpack(f"<{dimensions}q", address)) if dimensions else "()"

    def _tensor_text(self, address: int) -> str:
        number = self.memory.number
        shape = self._shape_text(number(address + dlpack.SHAPE), number(address + dlpack.DIMENSIONS, 4))
        dtype = dlpack.dtype_text(self.memory, address + dlpack.DTYPE)
        device = dlpack.device_text(self.memory, address + dlpack.DEVICE)
        return f"Tensor(shape={shape}, dtype={dtype}, device={device})"

    def _unpack(self, layout: str, address: int) -> tuple[int, ...]:
        return struct.unpack(layout, self.memory.read(address, struct.calcsize(layout)))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

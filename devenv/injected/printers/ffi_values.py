"""tvm-ffi's values: each object by its real type, and `Any`, strings, containers and tensors by their content."""

from __future__ import annotations

import itertools
import json
import struct
from collections.abc import Iterator

from ..cpython.objects import Unreadable
from .api import Item, Target, Type
from .ffi_types import Field, TypeTable

# The kinds of item.
OBJECT, ANY, INT, BOOL, FLOAT, POINTER, DTYPE, DEVICE, TENSOR, STD_STRING, C_STRING, SMALL, OPAQUE = range(16, 29)
# tvm-ffi's type indices.
_PLAIN = {1: INT, 2: BOOL, 3: FLOAT, 4: POINTER, 5: DTYPE, 6: DEVICE}
_POINTED = {7: TENSOR, 8: C_STRING}
_RVALUE, _SMALL_STRINGS, _FIRST_OBJECT = 10, (11, 12), 64
_STRINGS, _SHAPE, _TENSOR, _SEQUENCES, _MAPS = (65, 66), 69, 70, (71, 75), (72, 76)
_BODY = 24

_DTYPES = {0: "int", 1: "uint", 2: "float", 3: "handle", 4: "bfloat", 5: "complex", 6: "bool"}
_DEVICES = {1: "cpu", 2: "cuda", 3: "cuda_host", 4: "opencl", 7: "vulkan", 8: "metal", 10: "rocm", 14: "oneapi"}
_CLASSES = {
    "tvm::ffi::ObjectRef": (OBJECT, True),
    "tvm::ffi::ObjectPtr": (OBJECT, True),
    **dict.fromkeys(("tvm::ffi::Any", "tvm::ffi::AnyView", "tvm::ffi::String", "tvm::ffi::Bytes"), (ANY, False)),
    "TVMFFIAny": (ANY, False),
    "DLTensor": (TENSOR, False),
    "DLDataType": (DTYPE, False),
    "DLDevice": (DEVICE, False),
}
_SHOWN, _DEEPEST, _LONGEST = 12, 4, 700


class FfiValues:
    kinds = range(OBJECT, OPAQUE + 1)

    def __init__(self, target: Target) -> None:
        self.target = target
        self.memory = target.memory
        self.types = TypeTable(target)

    @staticmethod
    def recognise(kind: Type) -> tuple[int, bool] | None:
        if kind.is_pointer:
            return (
                (OBJECT, True) if kind.is_a("tvm::ffi::Object") else (TENSOR, True) if kind.is_a("DLTensor") else None
            )
        if kind.is_a("tvm::ffi::Optional", "tvm::ffi::Variant") and kind.member in ("tvm::ffi::Any", "TVMFFIAny"):
            return ANY, False
        return next((how for name, how in _CLASSES.items() if kind.is_a(name)), None)

    def _inner(self, item: Item) -> Item:
        """What an `Any` holds."""
        if item.kind != ANY:
            return item
        index, payload = self.memory.number(item.address, 4, signed=True), item.address + 8
        if index in _PLAIN:
            return Item(_PLAIN[index], payload, 8)
        if index in _SMALL_STRINGS:
            return Item(SMALL, payload, min(self.memory.number(item.address + 4, 4), 7))
        pointer = self.memory.number(payload) if index else 0
        if index == _RVALUE:
            return Item(OBJECT, self.memory.number(pointer))
        if index in _POINTED or index == 0 or index >= _FIRST_OBJECT:
            return Item(_POINTED.get(index, OBJECT), pointer)
        raise Unreadable("not an Any")

    def _index(self, item: Item) -> int:
        return self.memory.number(item.address + 8, 4) if item.kind == OBJECT and item.address else 0

    def _field(self, owner: int, field: Field) -> Item:
        address, static = owner + field.offset, field.static_type
        if static in _PLAIN and field.size <= 8:
            return Item(_PLAIN[static], address, field.size)
        if field.size == 8 and (static >= _FIRST_OBJECT or static == -1):
            return Item(OBJECT, self.memory.number(address))
        if field.size == 32 and "std::string" in field.schema:
            return Item(STD_STRING, address)
        return Item(ANY if field.size == 16 else OPAQUE, address)

    def _entries(self, address: int) -> Iterator[int]:
        """Where a map's pairs are. A small map is an array, and a dense one a list through blocks of sixteen."""
        number = self.memory.number
        data, size = number(address + _BODY), self.memory.count(address + _BODY + 8)
        is_small = number(address + _BODY + 16) >> 63
        slot = 0 if is_small else number(address + _BODY + 40)
        for place in range(size):
            pair = data + 32 * place if is_small else data + slot // 16 * 784 + 16 + slot % 16 * 48
            yield pair
            slot = 0 if is_small else number(pair + 40)

    def length(self, item: Item) -> int:
        item = self._inner(item)
        index = self._index(item)
        if index in (*_SEQUENCES, *_MAPS):
            return self.memory.count(item.address + _BODY + 8)
        return len(self.types.fields(index)) if index and index not in (*_STRINGS, _SHAPE, _TENSOR) else 0

    def children(self, item: Item, start: int) -> Iterator[tuple[str, Item]]:
        item = self._inner(item)
        index = self._index(item)
        if index in _SEQUENCES:
            data = self.memory.number(item.address + _BODY)
            return ((f"[{place}]", Item(ANY, data + 16 * place)) for place in range(start, self.length(item)))
        if index in _MAPS:
            pairs = itertools.islice(self._entries(item.address), start, None)
            return ((self._text(Item(ANY, pair), 2), Item(ANY, pair + 16)) for pair in pairs)
        fields = self.types.fields(index)[start:] if self.length(item) else []
        return ((field.name, self._field(item.address, field)) for field in fields)

    def text(self, item: Item) -> str:
        """As deep as fits in a line or two."""
        shown = self._text(item, 1)
        for depth in range(2, _DEEPEST + 1):
            deeper = self._text(item, depth)
            if len(deeper) > _LONGEST:
                break
            shown = deeper
        return shown

    def _text(self, item: Item, depth: int) -> str:
        try:
            inner = self._inner(item)
            return self._object(inner, depth) if inner.kind == OBJECT else self._plain(inner)
        except Unreadable:
            return "<unreadable>"

    def _object(self, item: Item, depth: int) -> str:
        index, body = self._index(item), item.address + _BODY
        if not item.address:
            return "None"
        if index in _STRINGS:
            return _quoted(self.types.span(body))
        if index == _SHAPE:
            return self._shape(self.memory.number(body), self.memory.count(body + 8))
        if index == _TENSOR:
            return self._plain(Item(TENSOR, body))
        forms = {**dict.fromkeys(_SEQUENCES, ("[", "", "]")), **dict.fromkeys(_MAPS, ("{", "{}: ", "}"))}
        opening, label, closing = forms.get(index) or (f"{self.types.key(index)}(", "{}=", ")")
        length = self.length(item)
        page = itertools.islice(self.children(item, 0), _SHOWN if depth else 0)
        parts = [label.format(name) + self._text(child, depth - 1) for name, child in page]
        rest = ["..." if length <= _SHOWN or not parts else f"... {length} in all"] * (len(parts) < length)
        return opening + ", ".join(parts + rest) + closing

    def _shape(self, address: int, count: int) -> str:
        if count > 64:
            raise Unreadable("not a shape")
        return str(tuple(self.memory.number(address + 8 * axis, signed=True) for axis in range(count)))

    def _plain(self, item: Item) -> str:
        kind, address, size = item
        number, read = self.memory.number, self.memory.read
        if not address:
            return "None"
        if kind == INT:
            return str(number(address, size, signed=True))
        if kind == BOOL:
            return str(bool(number(address, 1)))
        if kind == FLOAT:
            return repr(struct.unpack({2: "<e", 4: "<f"}.get(size, "<d"), read(address, size))[0])
        if kind == DTYPE:
            code, bits, lanes = struct.unpack("<BBH", read(address, 4))
            name = _DTYPES.get(code, f"dtype{code}_") + ("" if code in (3, 6) else str(bits))
            return "void" if not lanes else name + (f"x{lanes}" if lanes != 1 else "")
        if kind == DEVICE:
            return f"{_DEVICES.get(number(address, 4), f'device{number(address, 4)}')}:{number(address + 4, 4)}"
        if kind == TENSOR:
            shape = self._shape(number(address + 24), number(address + 16, 4))
            dtype, device = self._plain(Item(DTYPE, address + 20)), self._plain(Item(DEVICE, address + 8))
            return f"Tensor(shape={shape}, dtype={dtype}, device={device})"
        if kind in (POINTER, OPAQUE):
            return f"{number(address):#x}" if kind == POINTER else f"<at {address:#x}>"
        if kind == SMALL:
            return _quoted(read(address, size).decode(errors="replace") if size else "")
        return _quoted(self.memory.c_string(address) if kind == C_STRING else self.types.span(address))

    def own_repr(self, item: Item) -> str:
        """Calls `ffi.ReprPrint`, through the C ABI."""
        target, name, inner = self.target, b"ffi.ReprPrint", self._inner(item)
        if inner.kind != OBJECT or not inner.address:
            return self.text(item)
        scratch = target.call("malloc", 80)
        function, argument, result = scratch + 16, scratch + 24, scratch + 40
        layout = struct.pack("<QQQiIQ16x", scratch + 56, len(name), 0, self._index(inner), 0, inner.address)
        target.write(scratch, layout + name)
        target.call("TVMFFIFunctionGetGlobal", scratch, function)
        handle = self.memory.number(function)
        if not handle or target.call("TVMFFIFunctionCall", handle, argument, 1, result) & 0xFFFFFFFF:
            return "<ffi.ReprPrint failed>"
        text = self._inner(Item(ANY, result))
        shown = self.types.span(text.address + _BODY, 1 << 24) if text.kind == OBJECT else self._plain(text)[1:-1]
        target.call("free", scratch)
        return shown


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)

"""Python's values as an editor shows them, and expressions in a frame."""

from __future__ import annotations

import ctypes
import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import FrameType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Description(TypedDict):
        """A value as devenv gets it. A `handle` other than 0 asks for its children."""

        name: str
        value: str
        type: str
        handle: int
        length: int | None


# In a `PyFrameObject`, the pointer to the interpreter's frame follows the object's header and `f_back`.
FRAME_POINTER_OFFSET = object.__basicsize__ + ctypes.sizeof(ctypes.c_void_p)
_LONGEST = 1000
_SHOWN_IN_A_LINE = 100
_PLAIN = (int, float, complex, str, bytes, bool, type(None))
_SEQUENCES = (list, tuple, set, frozenset)


def address_of(frame: FrameType) -> int:
    """Where the interpreter keeps this frame, which is how devenv names it."""
    return ctypes.c_size_t.from_address(id(frame) + FRAME_POINTER_OFFSET).value


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def evaluate(text: str, frame: FrameType) -> object:
    """An expression's value. A statement is run, and may assign to the frame's variables."""
    names = frame.f_locals
    try:
        code = compile(text.strip(), "<expression>", "eval")
    except SyntaxError:
        exec(compile(text.strip(), "<statement>", "exec"), frame.f_globals, names)
        if sys.version_info < (3, 13):
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
        return None
    # A comprehension or a lambda sees only globals.
    return eval(code, frame.f_globals if names is frame.f_globals else {**frame.f_globals, **names})


def fill_in(pieces: tuple[str, ...], frame: FrameType) -> str:
    """A log point's message, from pieces that alternate between text and expressions."""
    texts = list(pieces)
    for index in range(1, len(texts), 2):
        try:
            texts[index] = str(evaluate(texts[index], frame))
        except Exception as error:
            texts[index] = f"<{explain(error)}>"
    return "".join(texts)


def plain_text(value: object) -> str:
    """`str` of a value, and never an instance of a subclass, which could not be sent."""
    return str.__str__(str(value))


def explain(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _text(value: Any) -> str:
    try:
        if type(value) in (*_SEQUENCES, dict) and len(value) > _SHOWN_IN_A_LINE:
            items = value.items() if type(value) is dict else value
            start = repr(type(value)(itertools.islice(items, _SHOWN_IN_A_LINE)))
            return f"{start[:-1][:_LONGEST]}, ...{start[-1]}"
        text = repr(value)
    except Exception as error:
        text = f"<its repr raised {explain(error)}>"
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "..."


def _attributes(value: object) -> Iterator[tuple[str, object]]:
    """What the object stores. A property may do anything, so it is read only when it is asked for."""
    stored = getattr(value, "__dict__", None)
    if isinstance(stored, Mapping):
        yield from list(stored.items())
    for kind in type(value).__mro__[:-1]:
        for name, member in list(vars(kind).items()):
            is_field = type(member).__name__ in ("member_descriptor", "getset_descriptor")
            is_bound = isinstance(member, property) and not hasattr(member.fget, "__code__")
            if (is_field or is_bound) and not name.startswith("_"):
                try:
                    yield name, getattr(value, name)
                except Exception:
                    continue


class Values:
    """Keeps each value that can be expanded, until the program runs on."""

    def __init__(self) -> None:
        self.kept: list[object] = []

    def describe(self, name: str, value: object) -> Description:
        handle = 0
        if type(value) not in _PLAIN:
            self.kept.append(value)
            handle = len(self.kept)
        return {
            "name": str.__str__(name),
            "value": str.__str__(_text(value)),
            "type": plain_text(type(value).__name__),
            "handle": handle,
            "length": len(value) if isinstance(value, (*_SEQUENCES, dict)) else None,
        }

    def _page(self, pairs: Iterable[tuple[object, object]], start: int, count: int) -> list[Description]:
        return [self.describe(str(name), value) for name, value in itertools.islice(pairs, start, start + count)]

    def of_scope(self, names: Mapping[str, object], start: int, count: int) -> list[Description]:
        own = ((n, v) for n, v in list(names.items()) if not str(n).startswith("__") and not isinstance(v, ModuleType))
        return self._page(own, start, count)

    def children(self, handle: int, start: int, count: int) -> list[Description]:
        value = self.kept[handle - 1]
        if isinstance(value, dict):
            page = itertools.islice(value.items(), start, start + count)
            return [self.describe(_text(key), item) for key, item in page]
        if isinstance(value, _SEQUENCES):
            return self._page(((f"[{index}]", item) for index, item in enumerate(value)), start, count)
        return self._page(_attributes(value), start, count)

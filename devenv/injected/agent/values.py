"""Python's values as an editor shows and changes them."""

from __future__ import annotations

import ctypes
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FrameType, ModuleType

from . import expressions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Description(TypedDict):
        """A value as devenv gets it. A `handle` other than 0 asks for its children, and a `slot` replaces it."""

        name: str
        value: str
        type: str
        handle: int
        length: int | None
        expression: str
        slot: int

    Setter = Callable[[object], None]


# In a `PyFrameObject`, the pointer to the interpreter's frame follows the object's header and `f_back`.
FRAME_POINTER_OFFSET = object.__basicsize__ + ctypes.sizeof(ctypes.c_void_p)
_LONGEST = 1000
_SHOWN_IN_A_LINE = 100
_PLAIN = (int, float, complex, str, bytes, bool, type(None))
# Keys whose `repr` is an expression for them.
_LITERALS = (int, str, bytes, bool, type(None))
_SEQUENCES = (list, tuple, set, frozenset)


def address_of(frame: FrameType) -> int:
    """Where the interpreter keeps this frame, which is how devenv names it."""
    if sys.version_info < (3, 11):
        return id(frame)
    return ctypes.c_size_t.from_address(id(frame) + FRAME_POINTER_OFFSET).value


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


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


def _bound(function: Callable[..., None], *arguments: object) -> Setter:
    return lambda value: function(*arguments, value)


def _set_item(container: Any, key: object, value: object) -> None:
    container[key] = value


def _is_operand(expression: str) -> bool:
    """Whether an expression can take an index or an attribute without brackets around it."""
    return all(character.isalnum() or character in "_.[]'\"" for character in expression)


class Values:
    """Keeps each value that can be expanded, and the way to replace each one, until the program runs on."""

    def __init__(self) -> None:
        self._kept: list[tuple[object, str]] = []
        self._slots: list[tuple[str, str, Setter]] = []

    def describe(self, name: str, value: object, expression: str = "", setter: Setter | None = None) -> Description:
        """`expression` gives this value in its frame, if any does."""
        handle = slot = 0
        if type(value) not in _PLAIN:
            self._kept.append((value, expression))
            handle = len(self._kept)
        if setter:
            self._slots.append((name, expression, setter))
            slot = len(self._slots)
        return {
            "name": str.__str__(name),
            "value": str.__str__(_text(value)),
            "type": plain_text(type(value).__name__),
            "handle": handle,
            "length": len(value) if isinstance(value, (*_SEQUENCES, dict)) else None,
            "expression": str.__str__(expression),
            "slot": slot,
        }

    def of_expression(self, text: str, value: object, *, whole: bool) -> Description:
        text = text.strip()
        # A call may give another object each time, and has effects.
        expression = "" if "(" in text else text if _is_operand(text) else f"({text})"
        description = self.describe("", value, expression)
        if whole:
            description["value"] = str.__str__(repr(value))
        return description

    def replace(self, slot: int, value: object) -> Description:
        name, expression, setter = self._slots[slot - 1]
        setter(value)
        return self.describe(name, value, expression, setter)

    def of_scope(self, frame: FrameType, scope: str, start: int, count: int) -> list[Description]:
        local_names = frame.f_locals
        names = local_names if scope == "locals" else frame.f_globals
        own = [(n, v) for n, v in list(names.items()) if not str(n).startswith("__") and not isinstance(v, ModuleType)]
        found = []
        for name, value in own[start : start + count]:
            if names is local_names:
                expression, setter = str(name), _bound(expressions.set_local, frame, name)
            else:
                expression, setter = "" if name in local_names else str(name), _bound(_set_item, names, name)
            found.append(self.describe(str(name), value, expression if expression.isidentifier() else "", setter))
        return found

    def children(self, handle: int, start: int, count: int) -> list[Description]:
        parent, expression = self._kept[handle - 1]
        found = []

        def add(name: str, value: object, suffix: str, setter: Setter | None) -> None:
            found.append(self.describe(name, value, expression + suffix if expression and suffix else "", setter))

        if isinstance(parent, dict):
            for key, item in itertools.islice(parent.items(), start, start + count):
                add(_text(key), item, f"[{key!r}]" if type(key) in _LITERALS else "", _bound(_set_item, parent, key))
        elif isinstance(parent, _SEQUENCES):
            for index, item in itertools.islice(enumerate(parent), start, start + count):
                suffix = f"[{index}]" if isinstance(parent, (list, tuple)) else ""
                add(f"[{index}]", item, suffix, _bound(_set_item, parent, index) if isinstance(parent, list) else None)
        else:
            for key, item in itertools.islice(_attributes(parent), start, start + count):
                name = str(key)
                add(name, item, f".{name}" if name.isidentifier() else "", _bound(setattr, parent, key))
        return found

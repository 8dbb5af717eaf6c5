"""Runs in gdb, and defines `$_devenv_is(VALUE, "text")`, which compares a string of any type with a literal."""

import importlib
from typing import Any

gdb: Any = importlib.import_module("gdb")


def _bytes_of(value: Any, length: int = -1) -> bytes:
    return bytes(value.string("latin-1", length=length).encode("latin-1"))


def _has_string_printer(value: Any) -> bool:
    return bool(getattr(gdb.default_visualizer(value), "display_hint", str)() == "string")


def _text(value: Any) -> "bytes | None":
    """The bytes of a string, or None for a null pointer. A string class is read through its printer."""
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return _text(value.referenced_value())
    if kind.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ARRAY) and kind.target().sizeof == 1:
        return None if kind.code == gdb.TYPE_CODE_PTR and not int(value) else _bytes_of(value).partition(b"\0")[0]
    if kind.code == gdb.TYPE_CODE_STRING:
        # Fortran pads its strings.
        return _bytes_of(value).rstrip()
    if not _has_string_printer(value):
        raise gdb.GdbError(f"a `{value.type}` cannot be compared with a string")
    text = gdb.default_visualizer(value).to_string()
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, gdb.Value):
        return _text(text)
    return bytes(gdb.selected_inferior().read_memory(text.address, text.length)) if text.length else b""


def _invoke(self: object, value: Any, literal: Any) -> bool:
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return _invoke(self, value.referenced_value(), literal)
    if kind.code == gdb.TYPE_CODE_STRUCT and not _has_string_printer(value):
        # The class's own `operator==` decides.
        gdb.set_convenience_variable("_devenv_left", value.address)
        quoted = literal.format_string(max_elements=0, repeat_threshold=0)
        return bool(gdb.parse_and_eval(f"*$_devenv_left == {quoted}"))
    return _text(value) == _text(literal)


type("Comparison", (gdb.Function,), {"invoke": _invoke, "__doc__": __doc__})("_devenv_is")

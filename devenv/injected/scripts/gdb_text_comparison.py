"""Runs in gdb, and defines `$_devenv_is(VALUE, "text")`, which compares a string of any type with a literal."""

import importlib
from typing import Any

gdb: Any = importlib.import_module("gdb")


def _bytes_of(value: Any, length: int = -1) -> bytes:
    return bytes(value.string("latin-1", length=length).encode("latin-1"))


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
    printer = gdb.default_visualizer(value)
    if getattr(printer, "display_hint", str)() != "string":
        raise gdb.GdbError(f"a `{value.type}` cannot be compared with a string")
    text = printer.to_string()
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, gdb.Value):
        return _text(text)
    return bytes(gdb.selected_inferior().read_memory(text.address, text.length)) if text.length else b""


def _invoke(self: object, value: Any, literal: Any) -> bool:
    return _text(value) == _text(literal)


type("Comparison", (gdb.Function,), {"invoke": _invoke, "__doc__": __doc__})("_devenv_is")

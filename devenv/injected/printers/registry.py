"""The table of devenv's printers, and those that are turned on in this debugger."""

from __future__ import annotations

import re
from collections.abc import Callable

from .api import Printer, Printers
from .cpp_arrays import CppArrays
from .elements import Elements
from .ffi_values import FfiValues
from .python_values import PythonValues
from .tensors import Tensors

# An import of a debugger's module, or lldb's `__lldb_init_module`.
_DEBUGGER_API = re.compile(r"\b(?:import |from |__)(gdb|lldb)(?:\b|_init_module)")

OPTIONAL: dict[str, type[Printer]] = {"tvm-ffi": FfiValues}
PRINTERS = Printers()
PRINTERS.enabled += [PythonValues, CppArrays, Tensors, Elements]


def enable(name: str, debugger: str, load: Callable[[str], object]) -> None:
    """Turn on a built-in printer, or `load` a project's file of them unless it is only for the other debugger."""
    if name in OPTIONAL:
        if OPTIONAL[name] not in PRINTERS.enabled:
            PRINTERS.enabled.append(OPTIONAL[name])
        return
    with open(name, errors="replace") as stream:
        meant_for = _DEBUGGER_API.findall(stream.read())
    if debugger in meant_for or not meant_for:
        load(name)

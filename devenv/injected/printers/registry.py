"""The printers of this debugger, and which of them the settings turn on."""

from __future__ import annotations

import re
from collections.abc import Callable

from .api import Printer, Printers
from .ffi_values import FfiValues
from .python_values import PythonValues

OPTIONAL: dict[str, type[Printer]] = {"tvm-ffi": FfiValues}
PRINTERS = Printers()
PRINTERS.enabled.append(PythonValues)


def enable(name: str, debugger: str, load: Callable[[str], object]) -> None:
    """A name of ours, or a project's file. One that imports only the other debugger's module is left out."""
    if name in OPTIONAL:
        PRINTERS.enabled += [OPTIONAL[name]] if OPTIONAL[name] not in PRINTERS.enabled else []
        return
    with open(name, errors="replace") as stream:
        meant_for = re.findall(r"\b(?:import |from |__)(gdb|lldb)(?:\b|_init_module)", stream.read())
    if debugger in meant_for or not meant_for:
        load(name)

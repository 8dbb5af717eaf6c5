"""Tells which build of CPython a program has, and chooses the reader for it."""

from __future__ import annotations

from collections.abc import Callable

from . import debug_offsets
from .frames import Interpreter
from .frames_310 import Interpreter310
from .layouts import Build
from .memory import Memory


def find_build(memory: Memory, symbol_address: Callable[[str], int | None]) -> Build | None:
    """The build, by its symbols. Python has had `Py_Version` since 3.11, and `Py_NewRef` since 3.10."""
    version, runtime = symbol_address("Py_Version"), symbol_address("_PyRuntime")
    if not version:
        return Build(3, 10) if symbol_address("Py_NewRef") else None
    _, _, minor, major = memory.read(version, 4)
    return Build(major, minor, bool(runtime and debug_offsets.is_free_threaded(memory, runtime)))


def open_interpreter(memory: Memory, runtime: int, build: Build) -> Interpreter:
    """The reader for the Python whose `_PyRuntime` is at this address. An unknown build is Unreadable."""
    reader = Interpreter310 if build.version == (3, 10) else Interpreter
    return reader(memory, runtime, build)

"""Loads a library as ctypes does, and enters one of its functions if a debugger has a breakpoint in that.

    call_library.py LIBRARY FUNCTION SIZE [PACKAGE...]

The function's arguments are not known, so its body must never run. The debugger ends the program at the stop.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import sys

# As many as a processor passes in registers. Pointers among them are null, and a debugger does not follow those.
ARGUMENTS = [None] * 8


def mappings() -> list[tuple[range, int, str]]:
    """The addresses, the offset and the path of each mapped file."""
    with open("/proc/self/maps", "rb") as listing:
        rows = [os.fsdecode(line).rstrip("\n").split(None, 5) for line in listing if b" /" in line]
    return [(range(*(int(end, 16) for end in row[0].split("-"))), int(row[2], 16), row[5]) for row in rows]


def has_breakpoint(address: int, size: int) -> bool:
    """Whether the code in memory differs from that in its file."""
    addresses, offset, path = next(mapping for mapping in mappings() if address in mapping[0])
    with open(path, "rb") as stream:
        stream.seek(offset + address - addresses.start)
        return stream.read(size) != ctypes.string_at(address, size)


def main(library: str, name: str, size: str, *packages: str) -> None:
    for package in packages:
        with contextlib.suppress(Exception):
            importlib.import_module(package)
    # The project may have loaded an installed copy.
    loaded = (path for _, _, path in mappings() if os.path.basename(path) == os.path.basename(library))
    function = ctypes.CDLL(next(loaded, library))[name]
    if has_breakpoint(ctypes.cast(function, ctypes.c_void_p).value or 0, int(size)):
        function(*ARGUMENTS)


# This folder holds programs, not modules.
del sys.path[0]
main(*sys.argv[1:])

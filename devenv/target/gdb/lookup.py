"""Asks gdb about a binary without running it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from devenv.log import suppress
from devenv.target.errors import DebuggerError
from devenv.target.gdb import mi, records
from devenv.target.gdb.mi import quote
from devenv.target.inbox import Deadline
from devenv.target.values import Frame


def locate(debugger: Sequence[str], binary: Path, functions: Iterable[str], timeout: float) -> list[Frame]:
    """Where a breakpoint on each function would stop, for those that the binary has."""
    return [frame for frames in locate_each(debugger, binary, functions, timeout).values() for frame in frames]


def locate_each(
    debugger: Sequence[str], binary: Path, functions: Iterable[str], timeout: float
) -> dict[str, list[Frame]]:
    """Like `locate`, by function."""
    found: dict[str, list[Frame]] = {}
    with suppress(DebuggerError), mi.connect(debugger, os.environ, Deadline(timeout).remaining) as gdb:
        gdb.send(f"-file-exec-and-symbols {quote(binary)}")
        for function in functions:
            if fields := gdb.try_send(f"-break-insert --function {quote(function)}").get("bkpt"):
                found[function] = [location.source for location in records.native_breakpoint(fields).locations]
    return found

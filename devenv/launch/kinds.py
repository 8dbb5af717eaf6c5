"""The table of entry kinds: for each debugger, how devenv starts it, and how VS Code's entries for it are written."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic

from devenv.config.debuggers import CUDA_GDB, DEBUGPY, GDB, GDB_ONEAPI, LLDB, MIXED, MSDEBUG, ROCGDB
from devenv.config.model import TargetSettings
from devenv.launch import msdebug, starts, vscode_keys
from devenv.launch.context import LaunchContext
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.runs import NativeRun, Run, TargetResolver
from devenv.launch.starts import DebuggerStart
from devenv.launch.vscode_keys import Entry


@dataclass(frozen=True)
class EntryKind(Generic[Run]):
    """One debugger's row."""

    # Ends the names of its entries.
    label: str
    # What a target runs under this debugger, or None if the debugger cannot run it.
    resolve: Callable[[TargetResolver, TargetSettings], Run | None]
    start: Callable[[Run, DebuggerSetup, LaunchContext], DebuggerStart]
    launch_keys: Callable[[Run, DebuggerSetup], Entry]
    attach_keys: Callable[[DebuggerSetup], Entry]


def _native(
    start: Callable[[NativeRun, DebuggerSetup, LaunchContext], DebuggerStart],
    launch_keys: Callable[[NativeRun, DebuggerSetup], Entry],
    attach_keys: Callable[[DebuggerSetup], Entry] = vscode_keys.cppdbg_attach,
) -> EntryKind[NativeRun]:
    return EntryKind("native", TargetResolver.native, start, launch_keys, attach_keys)


def _cppdbg(gdb: str) -> EntryKind[NativeRun]:
    return _native(partial(starts.gdb, name=gdb), partial(vscode_keys.cppdbg, gdb=gdb))


def _lldb_attach(setup: DebuggerSetup) -> Entry:
    """The entry with devenv's process picker. That of lldb-dap's extension needs a newer lldb than the lock has."""
    return vscode_keys.lldb_attach(setup) | {"pid": "${command:devenv.pickProcess}"}


ENTRY_KINDS: dict[str, EntryKind[Any]] = {
    GDB.name: _cppdbg(GDB.name),
    GDB_ONEAPI.name: _cppdbg(GDB_ONEAPI.name),
    ROCGDB.name: _cppdbg(ROCGDB.name),
    CUDA_GDB.name: _native(starts.cuda_gdb, vscode_keys.nsight),
    MSDEBUG.name: _native(starts.msdebug, msdebug.entry),
    LLDB.name: _native(starts.lldb, vscode_keys.lldb, _lldb_attach),
    DEBUGPY.name: EntryKind(
        "Python", TargetResolver.python, starts.debugpy, vscode_keys.debugpy, vscode_keys.debugpy_attach
    ),
    MIXED.name: EntryKind(
        "Python + native", TargetResolver.python, starts.mixed, vscode_keys.mixed, vscode_keys.mixed_attach
    ),
}

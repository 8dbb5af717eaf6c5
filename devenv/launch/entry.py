"""What an editor would start, with every variable filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from devenv.config.debuggers import DEBUGGERS, Debugger
from devenv.config.location import ResolvedLocation

__all__ = ["GDB_FAMILY", "ONE_PROCESS_ONLY", "Launch", "ResolvedLocation", "SetupCommand"]

# The debuggers that speak GDB/MI.
GDB_FAMILY = ("gdb", "cuda-gdb", "gdb-oneapi", "rocgdb")
# Those that hang in gdb's non-stop mode, which following children and the mixed debugger need. CUDA's driver forks a
# helper when it starts under cuda-gdb, and waits for it for ever if the debugger keeps that child.
ONE_PROCESS_ONLY = ("cuda-gdb",)


@dataclass(frozen=True)
class SetupCommand:
    text: str
    may_fail: bool = False


@dataclass(frozen=True)
class Launch:
    """`env` is the program's whole environment. `options` are the entry's keys that an adapter reads itself.

    It `is_in_editor` if launch.json has it, and it was not made for one command.
    """

    name: str
    debugger: str
    debugger_command: tuple[str, ...]
    program: str
    args: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str]
    setup: tuple[SetupCommand, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    is_in_editor: bool = False

    @property
    def tool(self) -> Debugger:
        """The row of this entry's debugger in the table."""
        return DEBUGGERS[self.debugger]

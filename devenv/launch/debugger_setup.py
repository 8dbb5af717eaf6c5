"""Which gdb a profile's entries use, and the commands that gdb and lldb run before the program starts."""

import functools
import json
import platform
from dataclasses import dataclass

from devenv import data
from devenv.config.debuggers import DEBUGGERS, GDB, MIXED_PROCESSORS
from devenv.config.model import Debug
from devenv.config.variables import WORKSPACE
from devenv.launch.entry import SetupCommand
from devenv.launch.tools import Tools, resolve_path

# Programs use these for their own ends, and a debugger would stop at each.
_PASSED_SIGNALS = "SIGPIPE SIGUSR1 SIGUSR2 SIGHUP"


@dataclass(frozen=True)
class DebuggerSetup:
    """What every entry of a profile tells its debugger, whatever the target and the editor."""

    settings: Debug
    tools: Tools

    @property
    def gdb(self) -> str:
        """The name of the gdb that suits the profile, for the entries that can have no other kind of debugger."""
        native = DEBUGGERS[self.settings.native]
        return native.name if native.speaks_mi else GDB.name

    @property
    def mixed_comes_first(self) -> bool:
        """False on a processor that the mixed debugger is not written for."""
        return platform.machine() in MIXED_PROCESSORS

    @property
    def printer_commands(self) -> list[str]:
        """The commands that load the printers that the settings name. They are the same in gdb and lldb."""
        commands = []
        for name in self.settings.printers:
            argument = resolve_path(WORKSPACE, name) if name.endswith(".py") else name
            commands.append(f"devenv-printers {argument}")
        return commands

    @property
    def gdb_printer_arguments(self) -> list[str]:
        """The arguments that make a gdb load the printers. One that has no Python reports an error, and goes on."""
        return as_gdb_arguments(self._gdb_printer_commands)

    @property
    def required_gdb_commands(self) -> list[str]:
        """The commands that must succeed, and that need no Python in gdb."""
        return [f"handle {_PASSED_SIGNALS} nostop noprint pass", *self.settings.gdb_commands]

    @property
    def gdb_commands(self) -> list[str]:
        """Every command for a gdb that goes on after one fails."""
        return [*self._gdb_printer_commands, *self.required_gdb_commands]

    @property
    def cppdbg_commands(self) -> list[SetupCommand]:
        """Every command for a gdb that is driven over GDB/MI, which stops at a failed one unless it may fail."""
        # The printers need a gdb with Python, and breakpoints do not.
        optional = [SetupCommand(text, may_fail=True) for text in self._gdb_printer_commands]
        return [*_cppdbg_own_commands(), *optional, *map(SetupCommand, self.required_gdb_commands)]

    @property
    def lldb_commands(self) -> list[str]:
        """lldb-dap's `initCommands`. It prints the output of one that begins with `?` only if that fails."""
        return [
            "settings set target.process.stop-on-exec false",
            # Unlike gdb, lldb compares paths as text. An older one lacks this setting, hence the `?`.
            "?settings set target.source-realpath-prefixes /",
            f'?command script import "{self.tools.gdb_init}"',
            *(f"?{command}" for command in self.printer_commands),
            f"process handle --stop false --notify false --pass true {_PASSED_SIGNALS}",
            *self.settings.lldb_commands,
        ]

    @property
    def _gdb_printer_commands(self) -> list[str]:
        return [f"source {self.tools.gdb_init}", *self.printer_commands]


@functools.cache
def _cppdbg_own_commands() -> tuple[SetupCommand, ...]:
    """The commands that every cppdbg entry begins with. Without them it shows no printer's output."""
    template = json.loads((data.TEMPLATES / "launch" / "cppdbg.json").read_bytes())
    return tuple(SetupCommand(item["text"], item["ignoreFailures"]) for item in template["setupCommands"])


def as_gdb_arguments(commands: list[str]) -> list[str]:
    """The arguments that make gdb run these commands before it loads the program."""
    return [word for command in commands for word in ("-iex", command)]

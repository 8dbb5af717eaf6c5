"""A program and its debugger, ready to start: a launch entry with every `${...}` variable filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from devenv.config.debuggers import DEBUGGERS, Debugger


@dataclass(frozen=True)
class SetupCommand:
    """A command that the debugger runs before the program starts."""

    text: str
    may_fail: bool = False


@dataclass(frozen=True)
class Attachment:
    """The process of an `attach` entry."""

    # The debugpy launch that starts it.
    python: "Launch"
    # The binary that the entry tells its debugger to expect, if it names one.
    symbols: Path | None


@dataclass(frozen=True)
class Pipe:
    """What a launch needs whose `debugger_command` leads to a gdb in another place."""

    # The folder and the environment of that command.
    cwd: Path
    environ: Mapping[str, str]
    # What the entry adds to the far end's environment.
    program_env: Mapping[str, str]
    # This machine's folder for each of the far end's, and the workspace.
    folders: Mapping[str, str]
    root: Path


@dataclass(frozen=True)
class Launch:
    """What an editor would start for one launch entry."""

    name: str
    debugger: str
    debugger_command: tuple[str, ...]
    program: str
    args: tuple[str, ...]
    cwd: Path
    # The program's whole environment.
    env: Mapping[str, str]
    setup: tuple[SetupCommand, ...] = ()
    # The entry's keys that a debug adapter reads itself.
    options: Mapping[str, Any] = field(default_factory=dict)
    # True if launch.json has the entry, and False if it was made in memory for one command.
    is_in_editor: bool = False
    # One rank of a job is debugged: the program itself, or else the `rank` among the processes that it starts.
    is_in_job: bool = False
    rank: int | None = None
    # The arguments as one line, if the editor gives a shell one that it expands. `args` is then only for show.
    shell_args: str | None = None
    attachment: Attachment | None = None
    pipe: Pipe | None = None

    @property
    def program_launch(self) -> "Launch":
        """The launch that starts the program: this one, or the one that an `attach` entry is paired with."""
        return self.attachment.python if self.attachment else self

    @property
    def tool(self) -> Debugger:
        """The row of this entry's debugger in the table."""
        return DEBUGGERS[self.debugger]

    @property
    def debugs_python_children(self) -> bool:
        """For a debugpy entry: an editor debugs Python's children too, unless the entry says otherwise."""
        return self.options.get("subProcess") is not False

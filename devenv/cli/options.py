"""The options and arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from devenv.config.runtimes import AUTO, FROM_HOST
from devenv.fastpath.digests import REMOTE_VARIABLE


def _profiles() -> list[str]:
    from devenv.config.layers import built_in_profiles

    return list(built_in_profiles())


def _runtimes() -> list[str]:
    return [AUTO, *FROM_HOST]


def _debuggers() -> list[str]:
    from devenv.config.debuggers import DEBUGGERS

    return list(DEBUGGERS)


def _check_rank(rank: int | None) -> int | None:
    if rank is not None and rank < 0:
        raise typer.BadParameter("ranks are counted from 0")
    return rank


ProfileOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", autocompletion=_profiles, help="A built-in profile, or a path to a YAML file."),
]
RuntimeOption = Annotated[
    str | None, typer.Option(metavar="NAME", autocompletion=_runtimes, help="auto, container, local or system.")
]
DebuggerOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", autocompletion=_debuggers, help="Such as gdb, lldb, debugpy, or mixed for both languages."
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
JunitOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report as JUnit XML.")]
LockedFlag = Annotated[bool, typer.Option("--locked", help="Fail if the lock is out of date, and do not change it.")]
TargetOption = Annotated[str | None, typer.Option(metavar="NAME", help="Run this target in place of a command.")]
CommandWords = Annotated[list[str] | None, typer.Argument(metavar="-- COMMAND", hidden=True)]
PidOption = Annotated[int | None, typer.Option(metavar="N", help="A running process, in place of a command.")]
CoreOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A core file, in place of a command.")]
RankOption = Annotated[
    int | None, typer.Option(metavar="N", callback=_check_rank, help="Debug only this rank of a job.")
]
RemoteOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", envvar=REMOTE_VARIABLE, help="Run through this remote of the settings, or SSH host."),
]

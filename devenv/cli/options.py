"""The options and arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from devenv.fastpath.digests import REMOTE_VARIABLE

ProfileOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="A built-in profile, or a path to a YAML file.")
]
RuntimeOption = Annotated[str | None, typer.Option(metavar="NAME", help="auto, container, local or system.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
JunitOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report as JUnit XML.")]
LockedFlag = Annotated[bool, typer.Option("--locked", help="Fail if the lock is out of date, and do not change it.")]
TargetOption = Annotated[str | None, typer.Option(metavar="NAME", help="Run this target in place of a command.")]
CommandWords = Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND]", show_default=False)]
PidOption = Annotated[int | None, typer.Option(metavar="N", help="A running process, in place of a command.")]
CoreOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A core file, in place of a command.")]
RankOption = Annotated[int | None, typer.Option(metavar="N", min=0, help="Debug only this rank of a job.")]
RemoteOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", envvar=REMOTE_VARIABLE, help="Run through this remote of the settings, or SSH host."),
]

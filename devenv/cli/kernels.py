"""`devenv kernel-object`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from devenv.cli.context import Profile, Runtime, Target, Words
from devenv.errors import UsageError


def kernel_object(
    context: typer.Context,
    command: Words = None,
    search: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="Look for objects here.")] = None,
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="Read msdebug's output; run nothing.")] = None,
    target: Target = None,
    profile: Profile = None,
    runtime: Runtime = None,
) -> None:
    """Print the object file of each Ascend kernel that a program launches."""
    from devenv.vendors import ascend
    from devenv.verify import kernel_search as kernels
    from devenv.verify.launcher import Launcher

    if sum(map(bool, (log, command, target))) != 1:
        raise UsageError(
            "give one of `--log FILE`, `--target NAME` and `-- COMMAND`", hint="see `devenv kernel-object --help`"
        )
    if absent := next((path for path in (*(search or ()), *([log] if log else ())) if not path.exists()), None):
        raise UsageError(f"there is no {absent}", hint="check its path")
    session = context.obj.session(profile, runtime, as_is=True)
    if log:
        names, variables = ascend.launched(_text(log)), dict(os.environ)
    else:
        launcher = Launcher(context.obj.enter(session))
        name = "" if command else session.plan.target_name(target, "--target")
        launch = launcher.for_command(command, "msdebug") if command else launcher.for_target(name, "msdebug")
        names, variables = kernels.launched(session, launch, session.plan.settings.debug.timeout), dict(launch.env)
    context.obj.terminal.stop()
    if not names:
        hint = "run the program under msdebug with no breakpoint, and check that it reaches the NPU"
        raise kernels.Undecided("the output has no line `[Launch of Kernel … on Device …]`", hint=hint)
    searched = [path.absolute() for path in search] if search else kernels.folders(session, variables)
    found = kernels.holders(names, searched)
    for path in dict.fromkeys(paths[0] for paths in found.values() if len(paths) == 1):
        typer.echo(path)
    if open_ones := {name: paths for name, paths in found.items() if len(paths) != 1}:
        raise kernels.undecided(open_ones, searched)


def _text(log: Path) -> str:
    """A terminal's log may hold any bytes, and PowerShell saves one as UTF-16."""
    content = log.read_bytes()
    return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", errors="replace")

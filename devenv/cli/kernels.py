"""The arguments of `kernel-object`."""

from pathlib import Path
from typing import Annotated

import typer

from devenv.cli.invocation import invocation_of
from devenv.cli.options import CommandWords, ProfileOption, RuntimeOption, TargetOption
from devenv.config.runtimes import SYSTEM
from devenv.errors import UsageError


def kernel_object(
    context: typer.Context,
    command: CommandWords = None,
    search: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="Look for objects here.")] = None,
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="Read msdebug's output; run nothing.")] = None,
    target: TargetOption = None,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
) -> None:
    """Print the object file of each Ascend kernel that a program launches."""
    from devenv.commands.kernel_object import read_log, run_program, show_objects

    if sum(map(bool, (log, command, target))) != 1:
        raise UsageError(
            "give one of `--log FILE`, `--target NAME` and `-- COMMAND`", hint="see `devenv kernel-object --help`"
        )
    folders = search or []
    for path in (*folders, log):
        if path and not path.exists():
            raise UsageError(f"there is no {path}", hint="check its path")
    invocation = invocation_of(context)
    plan, environment, _ = invocation.choose(profile, runtime, auto=SYSTEM.runtime)
    if log:
        kernels = read_log(log)
    else:
        invocation.exit_if_forwarded(plan, environment)
        kernels = run_program(plan, environment, invocation.terminal, cwd=Path.cwd(), words=command, target=target)
    invocation.terminal.stop()
    show_objects(plan.root, kernels, folders, typer.echo)

"""The arguments and output of `dap`, `trace` and `where`, which cross from Python into native code."""

import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from devenv import ranks
from devenv.cli.invocation import invocation_of
from devenv.cli.options import CommandWords, JsonFlag, ProfileOption, RankOption, RemoteOption, RuntimeOption
from devenv.cli.results import print_json
from devenv.config.location import source_lines
from devenv.config.runtimes import SYSTEM
from devenv.errors import UsageError
from devenv.files import display_path

if TYPE_CHECKING:
    from devenv.mixed.trace import Call


def dap(
    context: typer.Context,
    rank: RankOption = None,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
) -> None:
    """Serve the Debug Adapter Protocol on stdio, for Python and native code in one session."""
    from devenv.commands.dap import serve

    invocation = invocation_of(context)
    invocation.exit_if_remote(remote, rank=rank)
    plan, environment, _ = invocation.choose(profile, runtime, auto=SYSTEM.runtime)
    invocation.exit_if_forwarded(plan, environment, reads_input=True)
    # A thread is still reading at the end, and must not hold the lock of `sys.stdin`, which Python then takes.
    requests = os.fdopen(os.dup(0), "rb")
    if rank is not None and (task := ranks.own_task()) and task.is_other_than(rank):
        from devenv.commands.other_ranks import follow_session

        os._exit(follow_session(plan, environment, invocation.terminal, requests))
    serve(plan, environment, invocation.terminal, requests, sys.stdout.buffer, rank)
    os._exit(0)


def trace(
    context: typer.Context,
    command: CommandWords = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE|FUNCTION", help="List only the calls from or into it. Repeatable."),
    ] = None,
    skip_imports: Annotated[
        bool, typer.Option("--skip-imports", help="Leave out the calls made during imports.")
    ] = False,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    as_json: JsonFlag = False,
) -> int:
    """Run a command, and list the native function that each line of Python entered."""
    from devenv.commands.trace import trace

    if not command:
        raise UsageError("there is no command to trace", hint="write it as in `devenv trace -- python main.py`")
    invocation = invocation_of(context)
    plan, environment, _ = invocation.choose(profile, runtime, auto=SYSTEM.runtime)
    invocation.exit_if_forwarded(plan, environment, reads_input=True)
    calls, status = trace(
        plan, environment, command, Path.cwd(), invocation.terminal, only=only or (), skip_imports=skip_imports
    )
    if as_json:
        print_json({"version": 1, "status": status, "calls": [_call_as_json(call, plan.root) for call in calls]})
    elif calls:
        _print_calls(calls, plan.root)
    elif only or skip_imports:
        invocation.terminal.warn("no call is left to list; without `--only` and `--skip-imports` all are listed")
    else:
        invocation.terminal.warn("no line of Python entered a native function with debug information; run `devenv up`")
    return status


def _call_as_json(call: "Call", root: Path) -> dict[str, object]:
    return {
        "python": {"file": display_path(call.python_file, root), "line": call.python_line},
        "native": {"function": call.function, "file": display_path(call.file, root), "line": call.line},
    }


def _print_calls(calls: Sequence["Call"], root: Path) -> None:
    """Print each line of Python, and under it the functions that it entered."""

    def call_site(call: "Call") -> tuple[str, int]:
        return call.python_file, call.python_line

    for (file, line), entered in itertools.groupby(sorted(calls, key=call_site), key=call_site):
        typer.echo(f"{display_path(file, root)}:{line}  {_source_line(file, line)}")
        for call in entered:
            typer.echo(f"    {call.function}  {display_path(call.file, root)}:{call.line}")


def _source_line(file: str, line: int) -> str:
    if not os.path.isfile(file):
        return ""
    lines = source_lines(Path(file))
    return lines[line - 1].strip() if 1 <= line <= len(lines) else ""


def where(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", hidden=True)],
    file: Annotated[Path | None, typer.Option("--from", metavar="FILE", help="Read it by this file's imports.")] = None,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the file and line of a native function, given its FFI name or its Python name.

    A Python name begins with its module. This imports the project's modules.
    """
    from devenv.commands.where import where

    invocation = invocation_of(context)
    plan, environment, _ = invocation.choose(profile, runtime, auto=SYSTEM.runtime)
    invocation.exit_if_forwarded(plan, environment)
    name, found = where(plan, environment, name, invocation.terminal, cwd=Path.cwd(), importer=file)
    if as_json:
        print_json({"version": 1, "name": name, "file": display_path(found.file, plan.root), "line": found.line})
    else:
        typer.echo(f"{display_path(found.file, Path.cwd())}:{found.line}")

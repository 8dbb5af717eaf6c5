"""`dap`, `trace` and `where`, which cross the border between Python and native code."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from devenv.cli.context import Json, Profile, Runtime, Words, print_json
from devenv.errors import ProvisionError, UsageError
from devenv.files import display_path


def dap(context: typer.Context, profile: Profile = None, runtime: Runtime = None) -> None:
    """Serve the Debug Adapter Protocol on stdio, for Python and native code in one session."""
    from devenv.commands.dap import Workspace
    from devenv.dap.server import Server

    session = context.obj.enter(context.obj.session(profile, runtime, as_is=True), with_input=True)
    # A thread is still reading at the end, and must not hold the lock of `sys.stdin`, which Python then takes.
    Server(Workspace(session), os.fdopen(os.dup(0), "rb"), sys.stdout.buffer).serve()
    os._exit(0)


def trace(
    context: typer.Context,
    command: Words = None,
    profile: Profile = None,
    runtime: Runtime = None,
    as_json: Json = False,
) -> int:
    """Run a command, and list the native function that each line of Python entered."""
    from devenv.build import freshness
    from devenv.commands import dap as adapting
    from devenv.config.location import source_lines
    from devenv.mixed import trace
    from devenv.target.errors import DebuggerError

    if not command:
        raise UsageError("there is no command to trace", hint="write it as in `devenv trace -- python main.py`")
    session = context.obj.enter(context.obj.session(profile, runtime, as_is=True), with_input=True)
    try:
        with trace.own_streams() as redirections:
            launch = adapting.under_gdb(session, command, "`trace`")
            if warning := freshness.warning(session):
                session.progress.warn(warning)
            calls, status = trace.trace(launch, adapting.glue(session), redirections, session.progress.warn)
    except DebuggerError as error:
        raise ProvisionError(str(error), hint="run `devenv doctor`") from None
    rows = [
        {
            "python": {"file": display_path(call.python_file, session.root), "line": call.python_line},
            "native": {"function": call.function, "file": display_path(call.file, session.root), "line": call.line},
        }
        for call in calls
    ]
    if as_json:
        print_json({"version": 1, "status": status, "calls": rows})
    elif not calls:
        session.progress.warn("no line of Python entered a native function with debug information; run `devenv up`")
    site = None
    for call in () if as_json else sorted(calls, key=lambda call: (call.python_file, call.python_line)):
        if site != (site := (call.python_file, call.python_line)):
            lines = source_lines(Path(call.python_file)) if os.path.isfile(call.python_file) else []
            typer.echo(
                f"{display_path(site[0], session.root)}:{site[1]}  {''.join(lines[site[1] - 1 : site[1]]).strip()}"
            )
        typer.echo(f"    {call.function}  {display_path(call.file, session.root)}:{call.line}")
    return status


def where(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="An FFI name, or a Python name with its module.")],
    file: Annotated[Path | None, typer.Option("--from", metavar="FILE", help="Read it by this file's imports.")] = None,
    profile: Profile = None,
    runtime: Runtime = None,
    as_json: Json = False,
) -> None:
    """Print the file and line of a native function. It imports the project's modules."""
    from devenv.commands import dap as adapting
    from devenv.config.plan import IMPORT_SCRIPT
    from devenv.mixed import where
    from devenv.verify.launcher import Launcher

    session = context.obj.enter(context.obj.session(profile, runtime, as_is=True))
    python = Launcher(session).for_command(["python", "-c", ""], "gdb")
    name = where.full_name(name, file.absolute()) if file else name
    imports = session.environment.bin / Path(IMPORT_SCRIPT).name
    found = where.find(name, [python.program], imports, python.env, adapting.glue(session))
    if as_json:
        print_json({"version": 1, "name": name, "file": display_path(found.file, session.root), "line": found.line})
    else:
        typer.echo(f"{display_path(found.file, session.cwd)}:{found.line}")

"""The command line: the list of commands, the global options, and the one handler of errors.

Each command imports its module of `devenv.commands` only when it runs, so that none pays for the others' imports.
"""

import io
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from devenv import __version__, crashlog
from devenv.cli import inspect, kernels, mixed, programs, stack, stages, verify
from devenv.cli.invocation import Invocation, invocation_of
from devenv.cli.terminal import TerminalLogHandler
from devenv.errors import UsageError
from devenv.fastpath.digests import VERBOSE_VARIABLE

# After the first word of the user's command, options belong to that.
_TAKES_A_COMMAND = {"allow_interspersed_args": False}

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for _command in (stages.up, stages.init, stages.lock, stages.build, stages.render):
    app.command()(_command)
for _runner in (verify.verify, programs.run, programs.debug, stack.stack, mixed.trace, kernels.kernel_object):
    app.command(context_settings=_TAKES_A_COMMAND)(_runner)
for _other in (
    programs.shell,
    mixed.dap,
    mixed.where,
    stack.processes,
    inspect.status,
    inspect.profiles,
    inspect.doctor,
    inspect.cache,
    stages.down,
    stages.clean,
):
    app.command()(_other)


@app.callback(invoke_without_command=True)
def devenv(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Option("-C", metavar="DIR", help="Run as if started in DIR.")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log what devenv does, on stderr.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """From a checkout of Python and native code to a breakpoint that is proven to hit. Begin with `devenv up`."""
    if version:
        typer.echo(f"devenv {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit
    invocation = invocation_of(context)
    invocation.args = _without_global_options(invocation.args, context.invoked_subcommand)
    # Taken out, so that it does not reach the user's programs.
    is_host_verbose = bool(os.environ.pop(VERBOSE_VARIABLE, None))
    invocation.verbose = verbose or is_host_verbose
    if invocation.verbose:
        logging.getLogger("devenv").addHandler(TerminalLogHandler(invocation.terminal))
    logging.getLogger(__name__).debug("devenv %s runs `%s`, under %s", __version__, invocation.args[0], sys.executable)
    if folder:
        if not folder.is_dir():
            raise UsageError(f"-C: {folder} is not a folder", hint="give the project's folder")
        os.chdir(folder)
        os.environ["PWD"] = os.getcwd()


def _without_global_options(args: list[str], command: str) -> list[str]:
    index = 0
    while args[index] != command:
        if args[index] == "-C":
            # Its folder may have the command's name.
            index += 1
        index += 1
    return args[index:]


def _asks_for_json(args: list[str]) -> bool:
    """Whether `--json` is given. It is needed before parsing, so that a wrong flag is reported as JSON too."""
    if "--" in args:
        args = args[: args.index("--")]
    return "--json" in args


def main() -> None:
    crashlog.keep_records()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    args = sys.argv[1:]
    invocation = Invocation(args=list(args), json=_asks_for_json(args))
    command = typer.main.get_command(app)
    try:
        with command.make_context("devenv", args, obj=invocation) as context:
            status = command.invoke(context) or 0
    except typer.Exit as ending:
        status = ending.exit_code
    except (Exception, KeyboardInterrupt) as error:
        status = invocation.fail(error)
    finally:
        invocation.terminal.stop()
    sys.exit(int(status))

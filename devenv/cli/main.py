"""The command line: the list of commands, the global options, and the one handler of errors.

Each command imports its module of `devenv.commands` only when it runs, so that none pays for the others' imports.
"""

import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from devenv import __version__, crashlog
from devenv.cli import inspect, kernels, manual, mixed, programs, stack, stages, verify
from devenv.cli.invocation import Invocation, invocation_of
from devenv.cli.terminal import TerminalLogHandler
from devenv.errors import UsageError
from devenv.fastpath.digests import VERBOSE_VARIABLE

# After the first word of the user's command, options belong to that.
_TAKES_A_COMMAND = {"allow_interspersed_args": False}

_GROUPS: dict[str, tuple[Callable[..., object], ...]] = {
    "Set up": (stages.up, stages.init, stages.lock, stages.build, stages.render),
    "Run and debug": (verify.verify, programs.debug, programs.run, programs.shell, mixed.dap),
    "Crashes and hangs": (stack.stack, stack.processes),
    "Find native code": (mixed.where, mixed.trace, kernels.kernel_object),
    "Look around": (inspect.status, inspect.doctor, inspect.profiles, manual.show_help),
    "Clean up": (stages.down, stages.clean, inspect.cache),
}
_RUNNERS = (verify.verify, programs.run, programs.debug, stack.stack, mixed.trace, kernels.kernel_object)
_HELP_OPTIONS = ["-h", "--help"]
_PROGRAM_NAMES = ("devenv", "devenv-debug")

app = typer.Typer(
    context_settings={"help_option_names": _HELP_OPTIONS}, epilog="`devenv help` also lists the pages of the manual."
)
for _group, _functions in _GROUPS.items():
    for _function in _functions:
        app.command(
            name="help" if _function is manual.show_help else None,
            rich_help_panel=_group,
            context_settings=_TAKES_A_COMMAND if _function in _RUNNERS else None,
        )(_function)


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


def _hide_flag_types(command: Any) -> None:
    """Typer's help would show `<bool>` after each flag."""
    for parameter in (
        *command.params,
        command.get_help_option(typer.Context(command, help_option_names=_HELP_OPTIONS)),
    ):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_flag_types(subcommand)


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
    _hide_flag_types(command)
    called_as = os.path.basename(sys.argv[0])
    name = called_as if called_as in _PROGRAM_NAMES else _PROGRAM_NAMES[0]
    if f"_{name}_COMPLETE".replace("-", "_").upper() in os.environ:
        # A shell asks for completions. Typer answers, and exits.
        command.main(prog_name=name)
    try:
        with command.make_context(name, args, obj=invocation) as context:
            status = command.invoke(context) or 0
    except typer.Exit as ending:
        status = ending.exit_code
    except (Exception, KeyboardInterrupt) as error:
        status = invocation.fail(error)
    finally:
        invocation.terminal.stop()
    sys.exit(int(status))

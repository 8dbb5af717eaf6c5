"""`run`, `shell` and `debug`.

Each becomes its program, so signals, the terminal and the exit status are that one's. The mixed debugger is the
exception, since it is devenv itself.
"""

import logging
import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from devenv.cli.invocation import Invocation, invocation_of
from devenv.cli.options import (
    CommandWords,
    CoreOption,
    DebuggerOption,
    PidOption,
    ProfileOption,
    RankOption,
    RemoteOption,
    RuntimeOption,
    TargetOption,
)
from devenv.config.location import FORMS
from devenv.errors import DevenvError, UsageError

if TYPE_CHECKING:
    from devenv.config.plan import Plan
    from devenv.config.workspace import Environment
    from devenv.process import Command


class _ProgramNotFoundError(DevenvError):
    """There is no such program. The status is a shell's."""

    status = 127


class _CannotExecuteError(DevenvError):
    """The program exists, and cannot be started. The status is a shell's."""

    status = 126


def _become(command: "Command") -> NoReturn:
    """Replace this process with the program."""
    args = [str(word) for word in command.args]
    logging.getLogger(__name__).debug("becoming %s", command.masked())
    if command.cwd:
        os.chdir(command.cwd)
    # Python ignores these for itself, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    install = "check its name, or add its package to `toolchain.pip` or `toolchain.conda`"
    try:
        os.execvpe(args[0], args, dict(command.env or os.environ))
    except ValueError:
        raise _ProgramNotFoundError(f"cannot run `{args[0]}`: it has no name", hint=install) from None
    except FileNotFoundError as error:
        raise _ProgramNotFoundError(f"cannot run `{args[0]}`: {error.strerror}", hint=install) from None
    except OSError as error:
        raise _CannotExecuteError(f"cannot run `{args[0]}`: {error.strerror}", hint="check its mode") from None


def exit_if_another_rank(
    invocation: Invocation,
    plan: "Plan",
    environment: "Environment",
    rank: int | None,
    words: list[str] | None,
    target: str | None,
) -> None:
    """If a launcher has started this devenv for another rank, become the program. Stdout is the debugged rank's."""
    if rank is None:
        return
    from devenv.commands import other_ranks

    terminal = invocation.terminal
    program = other_ranks.program(plan, environment, terminal, rank=rank, words=words, target=target, cwd=Path.cwd())
    if program:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        _become(program)


def run(
    context: typer.Context,
    command: CommandWords = None,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
) -> None:
    """Run a command in the environment. It rebuilds nothing, and warns if the build is out of date."""
    from devenv.commands.run import prepare

    if not command:
        raise UsageError("there is no command to run", hint="write it as in `devenv run -- python main.py`")
    invocation = invocation_of(context)
    invocation.exit_if_remote(remote)
    plan, environment, _ = invocation.choose(profile, runtime)
    invocation.exit_if_forwarded(plan, environment, reads_input=True)
    _become(prepare(plan, environment, command, invocation.terminal))


def shell(
    context: typer.Context, profile: ProfileOption = None, runtime: RuntimeOption = None, remote: RemoteOption = None
) -> None:
    """Open your shell in the environment."""
    from devenv.commands.shell import prepare

    invocation = invocation_of(context)
    invocation.exit_if_remote(remote)
    plan, environment, _ = invocation.choose(profile, runtime)
    invocation.exit_if_forwarded(plan, environment, reads_input=True)
    _become(prepare(plan, environment))


def debug(
    context: typer.Context,
    command: CommandWords = None,
    at: Annotated[list[str] | None, typer.Option("--break", metavar="LOCATION", help=f"{FORMS}.")] = None,
    target: TargetOption = None,
    pid: PidOption = None,
    core: CoreOption = None,
    rank: RankOption = None,
    debugger: DebuggerOption = None,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
) -> int:
    """Debug a command at a prompt: gdb's or lldb's, pdb's for a line of Python, or one for both. It builds nothing."""
    from devenv.commands.debug import at_existing, at_mixed_prompt, is_mixed, prepare

    invocation = invocation_of(context)
    invocation.exit_if_remote(remote, rank=rank, runs_program=pid is None and core is None)
    if pid is not None or core is not None:
        if command or target or rank is not None or (pid is not None and core is not None):
            hint = "give one of `--pid`, `--core`, `--target` and a command; `--rank` goes with the last two"
            raise UsageError("`debug` opens one process, core file or program", hint=hint)
        if debugger and not is_mixed(debugger):
            hint = f"leave out `--debugger`, or start {debugger} yourself with `devenv run`"
            raise UsageError("only the mixed debugger takes `--pid` and `--core`", hint=hint)
        if core and at:
            raise UsageError("a core file cannot run to a breakpoint", hint="leave out `--break`")
        plan, environment = invocation.choose_without_up(profile, runtime, pid)
        invocation.exit_if_forwarded(plan, environment, reads_input=True)
        at_existing(plan, environment, invocation.terminal, cwd=Path.cwd(), pid=pid, core=core, breakpoints=at or ())
        return 0
    plan, environment, _ = invocation.choose(profile, runtime)
    invocation.exit_if_forwarded(plan, environment, reads_input=True)
    if rank is not None and debugger and not is_mixed(debugger):
        raise UsageError("only the mixed debugger takes `--rank`", hint="leave out `--debugger`")
    exit_if_another_rank(invocation, plan, environment, rank, command, target)
    if is_mixed(debugger) or rank is not None:
        return at_mixed_prompt(
            plan,
            environment,
            invocation.terminal,
            cwd=Path.cwd(),
            words=command,
            target=target,
            breakpoints=at or (),
            rank=rank,
        )
    program = prepare(
        plan,
        environment,
        invocation.terminal,
        cwd=Path.cwd(),
        words=command,
        target=target,
        breakpoints=at or (),
        debugger=debugger,
    )
    invocation.terminal.stop()
    _become(program)

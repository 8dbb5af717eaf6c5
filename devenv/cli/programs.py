"""`run`, `shell` and `debug`. Each becomes its program, so signals, the terminal and the exit status are that one's."""

import os
import shutil
import signal
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from devenv import data
from devenv.cli.context import Profile, Runtime, Target, Words
from devenv.config.location import FORMS, Location
from devenv.config.model import NativeDebugger
from devenv.config.variables import expand_all
from devenv.errors import DevenvError, UsageError, suggest
from devenv.files import write_atomic

if TYPE_CHECKING:
    from devenv.runtimes.choice import Session


def _variables(session: "Session") -> dict[str, str]:
    from devenv.toolchain import activation
    from devenv.verify.launcher import Launcher

    if Launcher(session).is_bare:
        return {**os.environ, **expand_all(session.plan.settings.env, session.root, os.environ)}
    return activation.env_for(session.plan, session.environment)


def _become(command: Sequence[str], variables: Mapping[str, str]) -> NoReturn:
    # Python ignores these for itself, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(command[0], list(command), dict(variables))
    except (OSError, ValueError) as error:
        missing = isinstance(error, FileNotFoundError | ValueError)
        hint = (
            "check its name, or add its package to `toolchain.pip` or `toolchain.conda`"
            if missing
            else "check its mode"
        )
        failure = DevenvError(f"cannot run `{command[0]}`: {getattr(error, 'strerror', 'it has no name')}", hint=hint)
        failure.status = 127 if missing else 126
        raise failure from None


def run(context: typer.Context, command: Words = None, profile: Profile = None, runtime: Runtime = None) -> None:
    """Run a command in the environment. It rebuilds nothing, and warns if the build is out of date."""
    from devenv.state import replay_records as shortcuts

    if not command:
        raise UsageError("there is no command to run", hint="write it as in `devenv run -- python main.py`")
    session = context.obj.enter(context.obj.session(profile, runtime), with_input=True)
    variables = _variables(session)
    shortcuts.for_run(session, variables)
    _become(command, variables)


def shell(context: typer.Context, profile: Profile = None, runtime: Runtime = None) -> None:
    """Open your shell in the environment."""
    session = context.obj.enter(context.obj.session(profile, runtime), with_input=True)
    variables = _variables(session)
    command = [os.environ.get("SHELL") or shutil.which("bash") or "/bin/sh"]
    if Path(command[0]).name == "bash" and session.environment.bin.is_dir():
        # ~/.bashrc may put another Python first on PATH, as pyenv and conda do.
        startup = session.environment.folder / "bashrc"
        write_atomic(startup, data.fill("state/bashrc.j2", environment=session.environment))
        command += ["--rcfile", str(startup)]
    _become(command, variables)


def debug(
    context: typer.Context,
    command: Words = None,
    at: Annotated[list[str] | None, typer.Option("--break", metavar="LOCATION", help=f"{FORMS}.")] = None,
    target: Target = None,
    chosen: Annotated[str | None, typer.Option("--debugger", metavar="NAME", help="Such as gdb or lldb.")] = None,
    profile: Profile = None,
    runtime: Runtime = None,
) -> None:
    """Debug a command at gdb's or lldb's prompt, or at pdb's for a line of Python. It rebuilds nothing."""
    from devenv.build import freshness
    from devenv.target import terminal
    from devenv.verify import kernel_search as kernels
    from devenv.verify.launcher import Launcher
    from devenv.verify.stage import default_debugger

    session = context.obj.enter(context.obj.session(profile, runtime), with_input=True)
    try:
        places = [Location.parse(text).resolve(session.cwd, session.root) for text in at or ()]
    except ValueError as error:
        raise UsageError(f"--break: {error}", hint="see `devenv debug --help`") from None
    launcher = Launcher(session)
    native = chosen or launcher.native
    if native not in typing.get_args(NativeDebugger):
        raise UsageError(f"--debugger cannot be `{native}`", hint=suggest(native, typing.get_args(NativeDebugger)))
    debugger = chosen or default_debugger(places, native)
    if not chosen and any(place.file and default_debugger([place], native) != debugger for place in places):
        raise UsageError("one prompt cannot stop both in Python and in native code", hint="break on one side")
    name = None if command else session.plan.target_name(target, "--target")
    launch = launcher.for_command(command, debugger) if command else launcher.for_target(name or "", debugger)
    if debugger == "msdebug":
        file = next((place.file for place in places), None)
        launch = kernels.with_object(session, launch, file, name, session.plan.settings.debug.timeout)
        context.obj.terminal.stop()
    words = terminal.command(launch, places)
    if warning := freshness.warning(session):
        session.progress.warn(warning)
    os.chdir(launch.cwd)
    _become(words, launch.env)

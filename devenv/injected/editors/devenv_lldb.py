"""lldb's commands `devenv-target`, `devenv-build` and `devenv-run`. `lldbinit` loads this."""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .devenv_targets import CommandError, PromptWorkspace
else:
    # lldb has put this file's folder on `sys.path`.
    from devenv_targets import CommandError, PromptWorkspace

lldb: Any = importlib.import_module("lldb")
_workspace = PromptWorkspace(os.path.dirname(os.path.realpath(__file__)))
# Programs use these for their own ends, and lldb would stop at each.
_PASS_SIGNALS = "process handle --stop false --notify false --pass true SIGPIPE SIGUSR1 SIGUSR2 SIGHUP"


def _select(debugger: Any, name: str) -> None:
    wanted = _workspace.prepare(name)
    error = lldb.SBError()
    target = debugger.CreateTarget(wanted.program, None, None, True, error)
    if not target:
        raise CommandError(error.GetCString())
    launch = target.GetLaunchInfo()
    launch.SetArguments(wanted.args, False)
    # lldb trims each value, then takes off one pair of quotes.
    launch.SetEnvironmentEntries([f'{key}="{value}"' for key, value in wanted.env.items()], False)
    target.SetLaunchInfo(launch)
    debugger.SetSelectedTarget(target)
    # `run` ignores the folder in the launch info.
    if not target.GetPlatform().SetWorkingDirectory(wanted.cwd):
        raise CommandError(f"cannot enter {wanted.cwd}")
    debugger.GetCommandInterpreter().HandleCommand(_PASS_SIGNALS, lldb.SBCommandReturnObject())
    print(f"devenv: the target is `{name}`")


def target_command(debugger: Any, argument: str, result: Any, _: object) -> None:
    """Set the program, arguments, folder and environment variables of a target."""
    try:
        _select(debugger, argument.strip())
    except CommandError as error:
        result.SetError(str(error))


def build_command(debugger: Any, argument: str, result: Any, _: object) -> None:
    """Rebuild what has changed."""
    try:
        _workspace.build()
    except CommandError as error:
        result.SetError(str(error))


def run_command(debugger: Any, argument: str, result: Any, _: object) -> None:
    """Rebuild what has changed, then launch the target."""
    try:
        _workspace.build()
    except CommandError as error:
        result.SetError(str(error))
    else:
        debugger.GetCommandInterpreter().HandleCommand(f"process launch {argument}", result)


def __lldb_init_module(debugger: Any, _: object) -> None:
    for name in ("target", "build", "run"):
        debugger.HandleCommand(f"command script add -o -s current -f {__name__}.{name}_command devenv-{name}")
    if os.path.exists(_workspace.printers_script):
        # lldb refuses some characters in a path, and a relative one usually leaves out the workspace's name.
        debugger.HandleCommand(f'command script import "{os.path.relpath(_workspace.printers_script)}"')
        for command in _workspace.printer_commands:
            debugger.HandleCommand(command)
    # A target may begin with `env` or a shell.
    debugger.HandleCommand("settings set target.process.stop-on-exec false")
    debugger.HandleCommand(f"devenv-target {_workspace.first_target}")

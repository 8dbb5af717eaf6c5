"""How each debugger is started for a run. The run's own text is final here; the set-up's variables are filled in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from devenv.config.debuggers import CUDA_GDB, DEBUGPY, LLDB, MIXED, MSDEBUG
from devenv.launch import requests
from devenv.launch.context import LaunchContext
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.entry import SetupCommand
from devenv.launch.runs import NativeRun, PythonRun
from devenv.launch.tools import DEVENV, debugpy_adapter

# A `Launch` has fields of its own for these keys of a request.
_NOT_OPTIONS = ("args", "cwd", "env")


@dataclass(frozen=True)
class DebuggerStart:
    """The part of a `Launch` that depends on its debugger."""

    debugger: str
    command: tuple[str, ...]
    program: str
    setup: tuple[SetupCommand, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)


def gdb(run: NativeRun, setup: DebuggerSetup, context: LaunchContext, *, name: str) -> DebuggerStart:
    """Starts gdb, or the vendor's build of it with this name, as cppdbg would."""
    command = (context.expand(setup.tools.debugger(name)),)
    return DebuggerStart(name, command, run.program, _expanded(setup.cppdbg_commands, context))


def cuda_gdb(run: NativeRun, setup: DebuggerSetup, context: LaunchContext) -> DebuggerStart:
    """Starts cuda-gdb as NVIDIA's extension would."""
    words = [setup.tools.debugger(CUDA_GDB.name)]
    if not setup.tools.scripts:
        # The state folder's `cuda-gdb` loads the printers by itself, and any other must be told to.
        words += setup.gdb_printer_arguments
    commands = _expanded(map(SetupCommand, setup.required_gdb_commands), context)
    return DebuggerStart(CUDA_GDB.name, tuple(map(context.expand, words)), run.program, commands)


def lldb(run: NativeRun, setup: DebuggerSetup, context: LaunchContext) -> DebuggerStart:
    """Starts lldb-dap."""
    commands = _expanded(map(SetupCommand, setup.lldb_commands), context)
    options = {"preRunCommands": [], "sourceMap": [], **requests.LLDB_OPTIONS}
    return DebuggerStart(LLDB.name, (context.expand(setup.tools.lldb),), run.program, commands, options)


def msdebug(run: NativeRun, setup: DebuggerSetup, context: LaunchContext) -> DebuggerStart:
    """Starts msdebug at its prompt."""
    return DebuggerStart(MSDEBUG.name, (context.expand(setup.tools.debugger(MSDEBUG.name)),), run.program)


def debugpy(run: PythonRun, setup: DebuggerSetup, context: LaunchContext) -> DebuggerStart:
    """Starts debugpy's adapter."""
    options = _options({"type": requests.DEBUGPY_TYPE, **requests.for_debugpy(run)})
    # It is the `Launch`'s program.
    del options["python"]
    return DebuggerStart(DEBUGPY.name, debugpy_adapter(context.adapter_python), run.interpreter, options=options)


def mixed(run: PythonRun, setup: DebuggerSetup, context: LaunchContext) -> DebuggerStart:
    """Starts `devenv dap`."""
    options = _options({"type": requests.MIXED_TYPE, **requests.for_mixed(run)})
    return DebuggerStart(MIXED.name, (*DEVENV, "dap"), run.interpreter, options=options)


def _expanded(commands: Iterable[SetupCommand], context: LaunchContext) -> tuple[SetupCommand, ...]:
    return tuple(SetupCommand(context.expand(command.text), command.may_fail) for command in commands)


def _options(request: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in request.items() if key not in _NOT_OPTIONS}

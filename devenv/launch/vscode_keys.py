"""The keys of VS Code's launch entries, for each debug extension. `types.py` reads them back."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from devenv import preload
from devenv.config.debuggers import CUDA_GDB, MSDEBUG
from devenv.config.variables import WORKSPACE
from devenv.launch import requests
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.quoting import ArgumentWriter
from devenv.launch.runs import NativeRun, PythonRun
from devenv.launch.tools import DEVENV_SCRIPT

# One item of `configurations` in launch.json.
Entry = dict[str, Any]

_PICKED_PROCESS = "${command:pickProcess}"


def _environment(env: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in env.items()]


def _program_keys(run: NativeRun, write_args: Callable[[ArgumentWriter, Iterable[str]], object]) -> Entry:
    """What cppdbg's entries and NVIDIA's have in common."""
    writer = ArgumentWriter()
    args = write_args(writer, run.args)
    return {
        "request": "launch",
        "program": run.program,
        "args": args,
        "cwd": run.cwd,
        "environment": _environment({**run.env, **writer.env}),
    }


def _cppdbg_setup_commands(setup: DebuggerSetup) -> list[Entry]:
    items = []
    for command in setup.cppdbg_commands:
        item: Entry = {"text": command.text}
        if command.may_fail:
            item["ignoreFailures"] = True
        items.append(item)
    return items


def _cppdbg_debugger_keys(setup: DebuggerSetup, gdb: str) -> Entry:
    return {
        "MIMode": "gdb",
        "miDebuggerPath": setup.tools.debugger(gdb),
        "setupCommands": _cppdbg_setup_commands(setup),
    }


def cppdbg(run: NativeRun, setup: DebuggerSetup, *, gdb: str) -> Entry:
    """An entry for Microsoft's C/C++ extension, with the gdb of this name."""
    program = _program_keys(run, ArgumentWriter.for_cppdbg)
    return {"type": "cppdbg", **program, **_cppdbg_debugger_keys(setup, gdb)}


def cppdbg_attach(setup: DebuggerSetup) -> Entry:
    """An entry that attaches the profile's gdb."""
    return {
        "type": "cppdbg",
        "request": "attach",
        "processId": _PICKED_PROCESS,
        "program": setup.tools.python,
        **_cppdbg_debugger_keys(setup, setup.gdb),
    }


def cppdbg_in_container(run: NativeRun, setup: DebuggerSetup, path: str | None) -> Entry:
    """A cppdbg entry whose gdb runs in the container. `path` is the program's PATH, or None for the container's."""
    env = {name: value for name, value in preload.without_editors_values(run.env).items() if name != "PATH"}
    if path is not None:
        env["PATH"] = path
    return {
        "type": "cppdbg",
        **_program_keys(dataclasses.replace(run, env=env), ArgumentWriter.for_cppdbg),
        "MIMode": "gdb",
        "setupCommands": _cppdbg_setup_commands(setup),
        "pipeTransport": {
            "pipeCwd": WORKSPACE,
            "pipeProgram": DEVENV_SCRIPT,
            "pipeArgs": ["run", "--runtime", "container", "--", "sh", "-c"],
            "debuggerPath": setup.gdb,
        },
    }


def nsight(run: NativeRun, setup: DebuggerSetup) -> Entry:
    """An entry for NVIDIA's extension.

    That aborts on a failed `initCommands`, so the state's `cuda-gdb` runs the commands that need Python.
    """
    return {
        "type": "cuda-gdb",
        **_program_keys(run, ArgumentWriter.for_nsight),
        "debuggerPath": setup.tools.debugger(CUDA_GDB.name),
        "initCommands": setup.required_gdb_commands,
    }


def _lldb_debugger_keys(setup: DebuggerSetup) -> Entry:
    return {"debugAdapterExecutable": setup.tools.lldb, "initCommands": setup.lldb_commands}


def lldb(run: NativeRun, setup: DebuggerSetup) -> Entry:
    """An entry for the lldb-dap extension."""
    return {"type": "lldb-dap", **requests.for_native(run), **requests.LLDB_OPTIONS, **_lldb_debugger_keys(setup)}


def lldb_attach(setup: DebuggerSetup) -> Entry:
    """An entry that attaches lldb."""
    return {"type": "lldb-dap", "request": "attach", "pid": _PICKED_PROCESS, **_lldb_debugger_keys(setup)}


def msdebug(run: NativeRun, setup: DebuggerSetup) -> Entry:
    """An entry for Ascend's extension."""
    return {
        "type": "msdebug-mi",
        "request": "launch",
        "target": run.program,
        "targetArgs": list(run.args),
        "cwd": run.cwd,
        "environment": _environment(run.env),
        "msdebugMiPath": setup.tools.debugger(MSDEBUG.name) + "-mi",
    }


def debugpy(run: PythonRun, setup: DebuggerSetup) -> Entry:
    """An entry for the Python extension."""
    return {"type": requests.DEBUGPY_TYPE, **requests.for_debugpy(run)}


def debugpy_attach(setup: DebuggerSetup) -> Entry:
    """An entry that attaches debugpy."""
    return {"type": requests.DEBUGPY_TYPE, "request": "attach", "processId": _PICKED_PROCESS, "justMyCode": False}


def mixed(run: PythonRun, setup: DebuggerSetup) -> Entry:
    """An entry for devenv's own extension."""
    return {"type": requests.MIXED_TYPE, **requests.for_mixed(run)}


def mixed_attach(setup: DebuggerSetup) -> Entry:
    """An entry that attaches the mixed debugger. devenv's extension has a `pickProcess` of its own."""
    return {"type": requests.MIXED_TYPE, "request": "attach", "processId": _PICKED_PROCESS}


def mixed_core() -> Entry:
    """An entry that opens a core file in the mixed debugger."""
    return {"type": requests.MIXED_TYPE, "request": "attach", "coreFile": "${command:pickCoreFile}"}

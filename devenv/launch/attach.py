"""Reads an `attach` entry, as a launch of the program that devenv starts for it."""

import dataclasses
import shutil
from pathlib import Path

from devenv.binaries.elf import is_elf
from devenv.config.variables import WORKSPACE
from devenv.errors import UsageError
from devenv.launch import read
from devenv.launch.base_entry import BaseEntry
from devenv.launch.command import PythonCommand, SubjectKind
from devenv.launch.context import LaunchContext
from devenv.launch.entry import Attachment, Launch
from devenv.launch.types import as_usage_errors
from devenv.launch.vscode_keys import Entry

_SUBJECTS: tuple[SubjectKind, ...] = ("program", "module", "code")
# With one of these an entry reaches a process that devenv has not started, or none.
_OTHER_ORIGINS = ("pipeTransport", "attachCommands", "coreFile", "gdb-remote-port", "waitFor", "address", "port")
# These have no effect on a process that is already running.
_NOT_READ = ("processId", "pid", "args", "cwd", "env", "environment", "envFile")


def require_checkable(entry: Entry, *, is_given_the_id: bool) -> None:
    """Raise unless the entry can attach to a process that devenv starts. `is_given_the_id` is by another extension."""
    with as_usage_errors(f"{read.LAUNCH_FILE}: `{entry.get('name')}`"):
        entry = read.on_linux(entry)
        model = read.checked_type(entry | {"request": "launch"})
        if model.process_picker is None:
            message = f"devenv cannot check an `attach` entry of type `{entry['type']}`"
            raise UsageError(message, hint="run `devenv verify --break LOCATION -- COMMAND`, or name a `launch` entry")
        read.refuse_keys(entry, _OTHER_ORIGINS)
        if not is_given_the_id:
            _require_picker(entry, model)


def _require_picker(entry: Entry, model: type[BaseEntry]) -> None:
    picker = model.process_picker
    assert picker is not None
    value = entry.get(picker.key)
    if value in [f"${{command:{name}}}" for name in picker.commands] or (not value and picker.opens_unasked):
        return
    problem = f"it has no `{picker.key}`" if value in (None, "") else f"its `{picker.key}` is {value}"
    hint = f'set `"{picker.key}": "${{command:{picker.commands[0]}}}"`'
    raise UsageError(f"{problem}, so it would not attach to the program that devenv starts for a check", hint=hint)


def launch(entry: Entry, context: LaunchContext, python: Launch) -> Launch:
    """The entry's debugger, on the process of a debugpy launch. The entry has passed `require_checkable`."""
    keys = {key: value for key, value in read.on_linux(entry).items() if key not in _NOT_READ}
    picker = read.checked_type(keys | {"request": "launch"}).process_picker
    assert picker is not None
    if not picker.needs_program:
        keys.setdefault("program", "")
    debugger = read.launch(keys | {"request": "launch", "cwd": WORKSPACE}, context)
    with as_usage_errors(f"{read.LAUNCH_FILE}: `{debugger.name}`"):
        symbols = _binary(debugger) if debugger.program or picker.needs_program else None
    kind = next(kind for kind in _SUBJECTS if python.options.get(kind))
    flags = tuple(python.options.get("pythonArgs", ()))
    command = PythonCommand(None, flags, kind, str(python.options[kind]), python.args)
    return dataclasses.replace(
        debugger,
        program=python.program,
        args=command.arguments,
        cwd=python.cwd,
        env=python.env,
        attachment=Attachment(python, symbols),
    )


def _binary(debugger: Launch) -> Path:
    """The file that the entry's `program` names."""
    name = debugger.program
    found = shutil.which(debugger.cwd / name if "/" in name else name, path=debugger.env.get("PATH"))
    if found is None or not is_elf(Path(found)):
        problem = "is a script" if found else "does not exist"
        hint = "make it the path that `python -c 'import sys; print(sys.executable)'` prints"
        raise UsageError(f"its `program`, {name}, {problem}", hint=hint)
    return Path(found)

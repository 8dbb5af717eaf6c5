"""Finds a launch entry that the user wrote, and what VS Code would add to it: settings, inputs and the open file."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from devenv import log
from devenv.config.variables import expand
from devenv.errors import UsageError, suggest
from devenv.inputs.paths import COPY_RECORD
from devenv.launch.pipe_transport import DEBUGGER_COMMAND
from devenv.launch.read import LAUNCH_FILE, document, entries, objects_in_list, on_linux
from devenv.launch.types import ENTRY_TYPES, DebugpyEntry
from devenv.launch.vscode_keys import Entry

INTERPRETER_VARIABLE = "command:python.interpreterPath"


def find(root: Path, name: str) -> Entry:
    """The entry of launch.json with this name."""
    known = entries(root)
    if name in known:
        return known[name]
    if (root / COPY_RECORD).exists():
        message = f"the remote's copy has no entry `{name}`, since your own {LAUNCH_FILE} is not copied"
        hint = "in place of `--launch`, give the entry's command after `--`"
        raise UsageError(message, hint=f"{hint}; or {suggest(name, known)}" if known else hint)
    if not (root / LAUNCH_FILE).exists():
        raise UsageError(f"there is no {root / LAUNCH_FILE}", hint="run devenv in the folder that holds .vscode")
    compounds = [str(compound.get("name")) for compound in objects_in_list(root, "compounds")]
    raise UsageError(f"{LAUNCH_FILE} has no entry `{name}`", hint=suggest(name, [*known, *compounds]))


def variables(root: Path, environ: Mapping[str, str], open_file: Path | None) -> dict[str, str]:
    """The values of the `${...}` variables that only the editor knows.

    An input stands for its default.
    """
    values = {f"workspaceFolder:{root.name}": str(root), DEBUGGER_COMMAND: f"${{{DEBUGGER_COMMAND}}}"}
    for item in objects_in_list(root, "inputs"):
        if "default" in item:
            values[f"input:{item.get('id')}"] = str(item["default"])
    for key, value in document(root / LAUNCH_FILE.with_name("settings.json")).items():
        if isinstance(value, str | int):
            with log.suppress(UsageError):
                values[f"config:{key}"] = expand(str(value), root, environ)
    configured = values.get("config:python.defaultInterpreterPath")
    values[INTERPRETER_VARIABLE] = _interpreter(root, configured, environ.get("PATH"))
    if open_file:
        values |= _file_variables(root, open_file)
    return values


def _interpreter(root: Path, configured: str | None, path: str | None) -> str:
    """The interpreter that the Python extension would choose."""
    if not configured:
        return shutil.which("python", path=path) or shutil.which("python3", path=path) or "python3"
    return str(root / configured) if "/" in configured else shutil.which(configured, path=path) or configured


def _file_variables(root: Path, file: Path) -> dict[str, str]:
    relative = Path(os.path.relpath(file, root))
    return {
        "file": str(file),
        "fileDirname": str(file.parent),
        "fileDirnameBasename": file.parent.name,
        "fileBasename": file.name,
        "fileBasenameNoExtension": file.stem,
        "fileExtname": file.suffix,
        "fileWorkspaceFolder": str(root),
        "fileWorkspaceFolderBasename": root.name,
        "relativeFile": str(relative),
        "relativeFileDirname": str(relative.parent),
    }


def require_no_open_file(entry: Entry) -> None:
    """Raise if the entry has a variable for the file that is open in the editor."""
    text = str(on_linux(entry))
    for name in _file_variables(Path(), Path("any")):
        if f"${{{name}}}" in text:
            message = f"{LAUNCH_FILE}: `{entry.get('name')}` has ${{{name}}}, and no file is open"
            raise UsageError(message, hint="pass `--file PATH`, with the file that is open in the editor")


def with_defaults(entry: Entry, root: Path) -> Entry:
    """The entry as the Python extension completes it: that supplies the interpreter, and reads `.env` unasked."""
    if ENTRY_TYPES.get(str(entry.get("type"))) is not DebugpyEntry:
        return entry
    defaults = {"python": entry.get("pythonPath") or f"${{{INTERPRETER_VARIABLE}}}"}
    if (root / ".env").is_file():
        defaults["envFile"] = ".env"
    return defaults | {key: value for key, value in entry.items() if key != "pythonPath"}

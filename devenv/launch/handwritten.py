"""Finds a launch entry that the user wrote, and what VS Code would add to it: settings, inputs and the open file."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from devenv import log
from devenv.config.variables import expand
from devenv.errors import UsageError, suggest
from devenv.launch.read import LAUNCH_FILE, document, entries, objects_in_list
from devenv.launch.types import ENTRY_TYPES, DebugpyEntry
from devenv.launch.vscode_keys import Entry

_INTERPRETER_VARIABLE = "command:python.interpreterPath"


def find(root: Path, name: str) -> Entry:
    """The entry of launch.json with this name."""
    if not (root / LAUNCH_FILE).exists():
        raise UsageError(f"there is no {root / LAUNCH_FILE}", hint="run devenv in the folder that holds .vscode")
    known = entries(root)
    if name in known:
        return known[name]
    for compound in objects_in_list(root, "compounds"):
        if compound.get("name") == name:
            parts = compound.get("configurations")
            raise UsageError(f"`{name}` is a compound", hint=f"check its parts one at a time: {parts}")
    raise UsageError(f"{LAUNCH_FILE} has no entry `{name}`", hint=suggest(name, known))


def variables(root: Path, environ: Mapping[str, str], open_file: Path | None) -> dict[str, str]:
    """The values of the `${...}` variables that only the editor knows.

    An input stands for its default, and the file with a Python breakpoint for the open one.
    """
    values = {f"workspaceFolder:{root.name}": str(root)}
    for item in objects_in_list(root, "inputs"):
        if "default" in item:
            values[f"input:{item.get('id')}"] = str(item["default"])
    for key, value in document(root / LAUNCH_FILE.with_name("settings.json")).items():
        if isinstance(value, str | int):
            with log.suppress(UsageError):
                values[f"config:{key}"] = expand(str(value), root, environ)
    configured = values.get("config:python.defaultInterpreterPath")
    values[_INTERPRETER_VARIABLE] = _interpreter(root, configured, environ.get("PATH"))
    if open_file:
        values |= _file_variables(root, open_file)
    return values


def _interpreter(root: Path, configured: str | None, path: str | None) -> str:
    """The interpreter that the Python extension would choose."""
    if not configured:
        return "python" if shutil.which("python", path=path) else "python3"
    return str(root / configured) if "/" in configured else configured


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
        "relativeFile": str(relative),
        "relativeFileDirname": str(relative.parent),
    }


def with_defaults(entry: Entry, root: Path) -> Entry:
    """The entry as the Python extension completes it: that supplies the interpreter, and reads `.env` unasked."""
    if ENTRY_TYPES.get(str(entry.get("type"))) is not DebugpyEntry:
        return entry
    defaults = {"python": entry.get("pythonPath") or f"${{{_INTERPRETER_VARIABLE}}}"}
    if (root / ".env").is_file():
        defaults["envFile"] = ".env"
    return defaults | {key: value for key, value in entry.items() if key != "pythonPath"}

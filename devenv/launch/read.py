"""Reads an entry of launch.json as the editor would."""

from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Any

from devenv import jsonc, textfile
from devenv.errors import UsageError, suggest
from devenv.launch import names, quoting
from devenv.launch.base_entry import BaseEntry
from devenv.launch.context import LaunchContext
from devenv.launch.entry import Launch, Pipe
from devenv.launch.env_files import Variables
from devenv.launch.native_entries import CppdbgEntry
from devenv.launch.types import ENTRY_TYPES, as_usage_errors
from devenv.launch.vscode_keys import Entry

LAUNCH_FILE = PurePath(".vscode/launch.json")
# What the editor does with these has no bearing on a breakpoint, and they may hold any variable.
_IGNORED_KEYS = ("windows", "osx", "linux", "preLaunchTask", "postDebugTask", "presentation", "serverReadyAction")


def document(path: Path) -> dict[str, Any]:
    """The content of one of VS Code's JSON files. One that is absent is empty."""
    if not path.exists():
        return {}
    node = jsonc.parse(textfile.read(path).text, path)
    return node.value if node else {}


def objects_in_list(root: Path, key: str) -> list[dict[str, Any]]:
    """The objects in one of launch.json's lists. Anything else there is skipped."""
    items = document(root / LAUNCH_FILE).get(key)
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict)]


def entries(root: Path) -> dict[str, Entry]:
    """The workspace's launch entries, by name. One of devenv's has its full name, and is found under either."""
    found: dict[str, Entry] = {}
    for entry in objects_in_list(root, "configurations"):
        if full_name := names.full_name(entry):
            found[full_name] = {key: value for key, value in entry.items() if key != "presentation"} | {
                "name": full_name
            }
            found.setdefault(entry["name"], found[full_name])
        elif (name := str(entry.get("name"))) not in found or names.full_name(found[name]):
            # Of two entries with one name, the editor takes the first.
            found[name] = entry
    return found


def launch(entry: Entry, context: LaunchContext) -> Launch:
    """What the editor would start for this entry: its variables filled in, its keys checked, its environment built."""
    with as_usage_errors(f"{LAUNCH_FILE}: `{entry.get('name')}`"):
        entry = on_linux(entry)
        keys = checked_type(entry).model_validate(_expand(entry, context))
        added = keys.added_env(context.root, context.environ)
        env = {**context.environ, **added}
        args, shell_args = _arguments(keys, env)
        if shell_args is None:
            env = {name: value for name, value in env.items() if not name.startswith(quoting.CARRIER_PREFIX)}
        start = keys.debugger_start(context.adapter_python, context.environ.get("PATH"))
        keys.require_accepted(context.root)
        return Launch(
            name=keys.name,
            debugger=start.debugger,
            debugger_command=start.command,
            program=start.program,
            args=args,
            cwd=context.root / keys.cwd,
            env={name: value for name, value in env.items() if value is not None},
            setup=start.setup,
            options=start.options,
            shell_args=shell_args,
            pipe=_pipe(keys, added, context),
        )


def _arguments(keys: BaseEntry, env: Variables) -> tuple[tuple[str, ...], str | None]:
    """The program's arguments, and also their line if only a shell can tell what they are."""
    line = keys.shell_line()
    if line is None:
        return tuple(keys.args), None
    if "\n" in line:
        raise UsageError("its `args` have a line break, which ends gdb's command", hint="put the text in a file")
    if (words := quoting.literal_words(line, env)) is not None:
        return tuple(words), None
    return ((keys.args,) if isinstance(keys.args, str) else tuple(keys.args)), line


def _pipe(keys: BaseEntry, added: Variables, context: LaunchContext) -> Pipe | None:
    if not isinstance(keys, CppdbgEntry) or keys.pipeTransport is None:
        return None
    return Pipe(
        cwd=context.root / keys.pipeTransport.pipeCwd,
        environ={**context.environ, **keys.pipeTransport.pipeEnv},
        program_env={name: value for name, value in added.items() if value is not None},
        folders=keys.source_folders,
        root=context.root,
    )


def _expand(value: Any, context: LaunchContext) -> Any:
    if isinstance(value, dict):
        return {_expand(key, context): _expand(item, context) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, context) for item in value]
    if isinstance(value, str):
        return context.expand(value)
    return value


def on_linux(entry: Entry) -> Entry:
    """The keys that count, with those under `linux` in place of the general ones."""
    if isinstance(entry.get("linux"), dict):
        entry = {**entry, **entry["linux"]}
    return {key: value for key, value in entry.items() if key not in _IGNORED_KEYS}


def checked_type(entry: Entry) -> type[BaseEntry]:
    """The model for the entry's `type`. Refuses an entry that devenv cannot check."""
    name = str(entry.get("type", ""))
    if name not in ENTRY_TYPES:
        problem = f"devenv cannot check an entry of type `{name}`" if name else "it has no `type`"
        raise UsageError(problem, hint=f"it knows {', '.join(ENTRY_TYPES)} and pythoncpp")
    request = str(entry.get("request", "launch"))
    if request != "launch":
        raise UsageError(f"devenv cannot check the `request` `{request}`", hint=suggest(request, ["launch", "attach"]))
    if entry.get("noDebug"):
        raise UsageError("it has `noDebug`, so none of its breakpoints can hit", hint="remove that key")
    refuse_keys(entry, ENTRY_TYPES[name].unsupported_keys)
    return ENTRY_TYPES[name]


def refuse_keys(entry: Entry, unsupported: Iterable[str]) -> None:
    """Raise if the entry has one of these keys."""
    for key in unsupported:
        if entry.get(key):
            hint = "run `devenv verify --break LOCATION -- COMMAND` where the program runs"
            raise UsageError(f"devenv cannot check an entry with `{key}`", hint=hint)

"""VS Code's files. `launch/names.py` says which launch entries are devenv's. Its tasks begin with `devenv: `."""

import json
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path, PurePath
from typing import Any

from devenv.config import runtimes
from devenv.config.debuggers import DEBUGPY, MIXED
from devenv.config.plan import Plan
from devenv.config.variables import WORKSPACE
from devenv.launch import names
from devenv.launch.make import BUILD_TASK, IN_CONTAINER, VERIFY_TASK, Entries, remote_build_task
from devenv.launch.names import PREFIX
from devenv.launch.read import LAUNCH_FILE
from devenv.launch.requests import MIXED_TYPE
from devenv.launch.runs import CURRENT_FILE, editor_targets
from devenv.launch.tools import DEVENV_SCRIPT, STATE_FOLDER, Tools
from devenv.launch.vscode_keys import Entry
from devenv.render.jsonedit import JsonDocument, prefixed_name
from devenv.render.writer import Edit

_our_task = partial(prefixed_name, key="label", prefix=PREFIX)
_HOST_SCRIPT = f"{STATE_FOLDER}/host/devenv"
# devenv indents a compiler's message. meson names a file from its build folder, which is below the workspace.
_FILE = r"(?:\.\./)*([^\s:][^:]*)"
ERROR_PATTERNS = (
    # gcc and clang.
    [{"regexp": rf"^\s*{_FILE}:(\d+):(\d+): (?:fatal )?error: (.+)$", "file": 1, "line": 2, "column": 3, "message": 4}],
    # Cython, which does not say `error`.
    [{"regexp": r"^\s*(?:\.\./)*([^\s:][^:]*\.p(?:yx|xd|xi)):(\d+):(\d+): (.+)$", "file": 1, "line": 2, "message": 4}],
    # nvcc.
    [{"regexp": rf"^\s*{_FILE}\((\d+)\): (?:catastrophic )?error[^:]*: (.+)$", "file": 1, "line": 2, "message": 3}],
    # rustc.
    [
        {"regexp": r"^\s*error(?:\[\w+\])?: (.+)$", "message": 1},
        {"regexp": rf"^\s*--> {_FILE}:(\d+):(\d+)$", "file": 1, "line": 2, "column": 3},
    ],
)


def is_used(root: Path) -> bool:
    return (root / LAUNCH_FILE.parent).is_dir()


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    return {
        LAUNCH_FILE: _json_edit(partial(_update_launch, plan, packages)),
        LAUNCH_FILE.with_name("tasks.json"): _json_edit(partial(_update_tasks, plan.settings.remotes)),
        LAUNCH_FILE.with_name("extensions.json"): _json_edit(partial(_recommend, plan.settings.editor.extensions)),
        LAUNCH_FILE.with_name("settings.json"): _json_edit(_update_settings),
    }


def launch_entries(plan: Plan, packages: Collection[str], *, in_container: bool = False) -> list[Entry]:
    """devenv's entries in the order of a new file. `in_container` adds those whose gdb runs in the container."""
    targets = editor_targets(plan, packages)
    entries = Entries(plan)
    debuggers = [plan.settings.debug.native, DEBUGPY.name]
    if entries.setup.mixed_comes_first:
        debuggers.insert(0, MIXED.name)
    else:
        debuggers.append(MIXED.name)

    listed = [entries.launch(name, target, debugger) for name, target in targets.items() for debugger in debuggers]
    for name, target in targets.items():
        listed += [entries.on_host_only(name, target), *entries.simulated(name, target, packages)]
    for remote in plan.settings.remotes:
        listed += [entries.on_remote(name, targets[name], remote) for name in (*plan.settings.targets, CURRENT_FILE)]
    if in_container:
        listed += [entries.in_container(name, target) for name, target in targets.items()]
    listed += [*map(entries.attach, debuggers), entries.core_file()]
    return [entry for entry in listed if entry is not None]


def _json_edit(change: Callable[[JsonDocument], None]) -> Edit:
    def edit(text: str, path: Path) -> str:
        document = JsonDocument(text, path)
        change(document)
        return document.text

    return edit


def _update_launch(plan: Plan, packages: Collection[str], document: JsonDocument) -> None:
    document.set_default("version", "0.2.0")
    # Once the file has the container's entries they stay, so that teammates on different runtimes can share it.
    in_container = runtimes.is_forwarded(plan.settings.runtime) or IN_CONTAINER in document.text
    entries = launch_entries(plan, packages, in_container=in_container)
    our_group = "1 devenv" if Entries(plan).setup.mixed_comes_first else "3 devenv"
    workspace_files = [file.read_bytes() for file in plan.root.glob("*.code-workspace") if file.is_file()]
    listed = [
        names.as_listed(
            entry,
            our_group if entry["type"] == MIXED_TYPE else "2 other extensions",
            is_shortened=_can_shorten(entry["name"], document.root.value, workspace_files),
        )
        for entry in entries
    ]
    document.sync("configurations", listed, names.full_name)


def _can_shorten(full_name: str, content: dict[str, Any], workspace_files: list[bytes]) -> bool:
    """False if the user's entries, compounds or workspace files refer to the full name, or use the short one."""
    if any(f'"{full_name}"'.encode() in text for text in workspace_files):
        return False
    lists = (content.get(key) for key in ("configurations", "compounds"))
    items = [item for found in lists if isinstance(found, list) for item in found if isinstance(item, dict)]
    users = [item for item in items if not names.full_name(item)]
    is_taken = any(item.get("name") == full_name.removeprefix(PREFIX) for item in users)
    return not is_taken and json.dumps(full_name) not in json.dumps(users)


def _update_tasks(remotes: Collection[str], document: JsonDocument) -> None:
    matchers = [_problem_matcher(patterns) for patterns in ERROR_PATTERNS]
    build = _task(BUILD_TASK, "build", group="build", problemMatcher=matchers, presentation={"reveal": "silent"})
    verify = _task(VERIFY_TASK, "verify", group="test", problemMatcher=[], dependsOn=BUILD_TASK)
    document.set_default("version", "2.0.0")
    on_remotes = [
        build | {"label": remote_build_task(name), "command": _HOST_SCRIPT, "args": ["build", "--remote", name]}
        for name in remotes
    ]
    document.sync("tasks", [build, verify, *on_remotes], _our_task)


def _problem_matcher(patterns: object) -> dict[str, object]:
    """It is written out, since the named ones, such as `$gcc`, come with other extensions."""
    return {"owner": "devenv", "severity": "error", "fileLocation": ["autoDetect", WORKSPACE], "pattern": patterns}


def _task(label: str, command: str, **more: object) -> dict[str, object]:
    return {
        "label": label,
        "type": "process",
        "command": DEVENV_SCRIPT,
        "args": [command],
        "options": {"cwd": WORKSPACE},
        **more,
    }


def _recommend(extensions: Collection[str], document: JsonDocument) -> None:
    unwanted = document.root.value.get("unwantedRecommendations")
    if not isinstance(unwanted, list):
        unwanted = []
    document.add_missing("recommendations", [extension for extension in extensions if extension not in unwanted])


def _update_settings(document: JsonDocument) -> None:
    document.set_default("python.defaultInterpreterPath", Tools().python)
    document.set_default("C_Cpp.default.compileCommands", f"{STATE_FOLDER}/compile_commands.json")

"""VS Code's files. The launch entries and tasks whose names begin with `devenv: ` are ours."""

from collections.abc import Callable, Collection
from pathlib import Path, PurePath
from typing import Any

from devenv.config.plan import Plan
from devenv.launch.make import BUILD_TASK, IN_CONTAINER, PREFIX, STATE_FOLDER, Entries, Entry, Tools, all_targets
from devenv.launch.read import LAUNCH_FILE
from devenv.render.jsonedit import Document
from devenv.render.writer import Edit


def is_used(root: Path) -> bool:
    return (root / ".vscode").is_dir()


def launch_entries(plan: Plan, packages: Collection[str], *, piped: bool = False) -> list[Entry]:
    targets, entries = all_targets(plan, packages), Entries(plan)
    debuggers = (plan.settings.debug.native, "debugpy")
    order = ("mixed", *debuggers) if entries.mixed_comes_first else (*debuggers, "mixed")
    launches = (entries.launch(name, target, debugger) for name, target in targets.items() for debugger in order)
    pipes = (entries.piped(name, target) for name, target in targets.items() if piped)
    simulated = (entry for name, target in targets.items() for entry in entries.simulated(name, target, packages))
    return [*filter(None, launches), *simulated, *pipes, *map(entries.attach, debuggers)]


def _task(label: str, command: str, **more: object) -> dict[str, object]:
    return {
        "label": label,
        "type": "process",
        "command": f"{STATE_FOLDER}/bin/devenv",
        "args": [command],
        "options": {"cwd": "${workspaceFolder}"},
        **more,
    }


def _ours(key: str) -> Callable[[Any], str | None]:
    def identity(item: Any) -> str | None:
        name = item.get(key) if isinstance(item, dict) else None
        return name if isinstance(name, str) and name.startswith(PREFIX) else None

    return identity


def _mixed_for_any_debugger(item: Any) -> str | None:
    name = _ours("name")(item)
    return name if name and item.get("type") == "devenv" and "debugger" not in item else None


def _json(change: Callable[[Document], None]) -> Edit:
    def edit(text: str, path: Path) -> str:
        document = Document(text, path)
        change(document)
        return document.text

    return edit


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    def launch(document: Document) -> None:
        document.set_default("version", "0.2.0")
        # Once there they stay, so that teammates on different runtimes can share the file.
        piped = plan.settings.runtime == "container" or IN_CONTAINER in document.text
        entries = launch_entries(plan, packages, piped=piped)
        if not Entries(plan).mixed_comes_first:
            # An entry keeps its place in the file, so one that was written to come first is removed and added anew.
            document.sync("configurations", [], _mixed_for_any_debugger)
        document.sync("configurations", entries, _ours("name"))

    def tasks(document: Document) -> None:
        build = _task(BUILD_TASK, "build", group="build", problemMatcher="$gcc", presentation={"reveal": "silent"})
        verify = _task(f"{PREFIX}verify", "verify", group="test", problemMatcher=[], dependsOn=BUILD_TASK)
        document.set_default("version", "2.0.0")
        document.sync("tasks", [build, verify], _ours("label"))

    def extensions(document: Document) -> None:
        unwanted = document.root.value.get("unwantedRecommendations")
        wanted = plan.settings.editor.extensions
        document.add_missing(
            "recommendations", [e for e in wanted if not isinstance(unwanted, list) or e not in unwanted]
        )

    def settings(document: Document) -> None:
        document.set_default("python.defaultInterpreterPath", Tools().python)
        document.set_default("C_Cpp.default.compileCommands", f"{STATE_FOLDER}/compile_commands.json")

    return {
        LAUNCH_FILE: _json(launch),
        LAUNCH_FILE.with_name("tasks.json"): _json(tasks),
        LAUNCH_FILE.with_name("extensions.json"): _json(extensions),
        LAUNCH_FILE.with_name("settings.json"): _json(settings),
    }

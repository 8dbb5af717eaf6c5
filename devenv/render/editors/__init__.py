"""The table of editors. A new editor is a name in the settings' `EditorName`, and a module of that name here."""

import importlib
from collections.abc import Collection
from pathlib import Path, PurePath
from typing import Protocol, cast, get_args

from devenv.config.model import EditorName
from devenv.config.plan import Plan
from devenv.render.writer import Edit

DEFAULT: EditorName = "vscode"


class EditorRenderer(Protocol):
    """What an editor's module has."""

    def is_used(self, root: Path) -> bool:
        """Whether the project already has files of this editor's."""

    def render(self, plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
        """The edit for each of the editor's files. `packages` names the environment's Python packages."""


EDITORS: dict[EditorName, EditorRenderer] = {
    name: cast(EditorRenderer, importlib.import_module(f"{__name__}.{name}")) for name in get_args(EditorName)
}


def chosen(plan: Plan) -> list[EditorName]:
    """The editors that the settings name, or else those that the project already uses, or else the default."""
    if plan.settings.editor.use is not None:
        return list(dict.fromkeys(plan.settings.editor.use))
    used = [name for name, editor in EDITORS.items() if editor.is_used(plan.root)]
    return used or [DEFAULT]


def render(plan: Plan, packages: Collection[str]) -> dict[PurePath, Edit]:
    """The edits of every chosen editor, by each file's path from the workspace's root."""
    edits: dict[PurePath, Edit] = {}
    for name in chosen(plan):
        edits |= EDITORS[name].render(plan, packages)
    return edits

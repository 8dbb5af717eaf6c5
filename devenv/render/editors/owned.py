"""Edits for files that devenv owns as a whole. A mark on the first line tells them from the user's."""

import json
from collections.abc import Mapping
from pathlib import Path, PurePath

from devenv import data
from devenv.errors import UsageError
from devenv.render.writer import Edit

FOLDER = PurePath(".devenv-debug")
_MARK = "Written by `devenv render`"
_NOTICE = f"{_MARK}, which undoes changes made here."


def is_ours(text: str) -> bool:
    """Whether devenv may replace a file with this text: it is empty, or it has the mark."""
    return not text or _MARK in text.partition("\n")[0]


def from_template(template: str, /, **values: object) -> Edit:
    """Writes a template of `templates/editors`, which must put `mark` on its first line."""
    return _replace_with(data.fill(f"editors/{template}.j2", mark=_NOTICE, **values))


def from_script(script: Path) -> Edit:
    """Writes a copy of a Python script."""
    return _replace_with(f"# {_NOTICE}\n{script.read_text('utf-8')}")


def from_json(content: Mapping[str, object]) -> Edit:
    """Writes a JSON object. JSON has no comments, so the mark is its first member."""
    text = json.dumps({"note": _NOTICE, **content}, indent=2)
    return _replace_with(text.replace("{\n ", "{", 1) + "\n")


def with_line_endings_of(old: str, new: str) -> str:
    """The new text with the old one's line endings. git may check a file out with CRLF, and it is still up to date."""
    if "\r\n" in old:
        return new.replace("\n", "\r\n")
    return new


def not_ours(path: Path) -> UsageError:
    """The error for a file of the user's that has the name of one of devenv's."""
    return UsageError(
        f"{path} is in the way of a file of devenv's",
        hint="rename it, or leave that editor out of `editor.use`; devenv has left the file as it is",
    )


def _replace_with(wanted: str) -> Edit:
    def edit(text: str, path: Path) -> str:
        if not is_ours(text):
            raise not_ours(path)
        return with_line_endings_of(text, wanted)

    return edit

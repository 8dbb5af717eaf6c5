"""Helpers for reading other tools' settings, whose errors those tools report themselves."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def lookup(table: object, *keys: str, default: T) -> T:
    """The value under these nested keys, or `default` if it is absent or not of the default's type."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, type(default)) else default


def texts(table: object, *keys: str) -> list[str]:
    """The strings in the list under these nested keys."""
    items: list[object] = lookup(table, *keys, default=[])
    return [item for item in items if isinstance(item, str)]


def folders_up_to_checkout(start: Path) -> Iterator[Path]:
    """A folder and those above it, up to the top of its git checkout. Outside a checkout, up to the home folder."""
    home = Path(os.path.expanduser("~"))
    for folder in (start, *start.parents):
        if folder != start and folder in (home, *home.parents):
            return
        yield folder
        if (folder / ".git").exists():
            return

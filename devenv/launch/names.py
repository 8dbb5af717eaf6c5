"""The names of devenv's launch entries, and how they are told from the user's.

An entry's full name begins with `devenv: `. VS Code's list often has room for only a few letters, so there the entry
has the rest of that name, and its digest under `presentation` as a mark. A renamed copy is thus the user's own.
"""

from collections.abc import Mapping
from typing import Any

from devenv.files import value_digest

PREFIX = "devenv: "
_MARK = "devenv"


def _digest(name: str) -> str:
    return value_digest(name)[:8]


def full_name(item: Any) -> str | None:
    """The full name of an item of launch.json, or None if it is not one of devenv's entries."""
    if not isinstance(item, dict) or not isinstance(name := item.get("name"), str):
        return None
    if name.startswith(PREFIX):
        return name
    presentation = item.get("presentation")
    return PREFIX + name if isinstance(presentation, dict) and presentation.get(_MARK) == _digest(name) else None


def as_listed(entry: Mapping[str, Any], group: str, *, is_shortened: bool) -> dict[str, Any]:
    """An entry as launch.json has it. VS Code sorts the groups by their names, and draws a line between them."""
    if not is_shortened:
        return {**entry, "presentation": {"group": group}}
    name = entry["name"].removeprefix(PREFIX)
    return {**entry, "name": name, "presentation": {"group": group, _MARK: _digest(name)}}

"""Keeps a build script from finding the host's headers and libraries, which its compiles could not use."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

_FOR_LINKING = (".so", ".a", ".pc")


def hide(folders: list[str]) -> None:
    """Have `os.path` deny that the headers and the libraries in these folders exist."""
    prefixes = tuple(f"{folder}/" for folder in folders)

    def is_hidden(path: Any) -> bool:
        if not isinstance(path, (str, os.PathLike)):
            return False
        name = os.path.normpath(os.fsdecode(path))
        return f"{name}/".startswith(prefixes) and ("/include/" in f"{name}/" or name.endswith(_FOR_LINKING))

    def denying(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
        return lambda path: test(path) and not is_hidden(path)

    for name in ("exists", "isfile", "isdir"):
        setattr(os.path, name, denying(getattr(os.path, name)))

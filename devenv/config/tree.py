"""Lists the workspace's own files and folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from devenv.inputs import tree

_MAX_FOLDERS_PER_LEVEL = 200


def walk(root: Path) -> Iterator[Path]:
    """Every file outside hidden folders, virtual environments and other tools' build folders."""
    return (Path(entry) for entry in tree.walk(str(root)) if not (entry.is_symlink() and os.path.isdir(entry)))


def is_library(path: Path) -> bool:
    """Whether this is the name of a shared library."""
    return path.name.endswith(".so") or ".so." in path.name


def folders(root: Path, *, depth: int) -> Iterator[Path]:
    """The folders below `root` that `walk` enters, nearest first. In a very wide tree it enters only some."""
    level = [root]
    for _ in range(depth):
        level = sorted(child for folder in level[:_MAX_FOLDERS_PER_LEVEL] for child in _subfolders(folder))
        yield from level


def _subfolders(folder: Path) -> Iterator[Path]:
    for entry in tree.entries(folder):
        if not os.path.isdir(entry) or not tree.is_searched(entry.name):
            continue
        path = Path(entry)
        if not tree.is_generated([inner.name for inner in tree.entries(path)]):
            yield path

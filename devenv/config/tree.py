"""Lists the workspace's own files and folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from devenv.inputs import tree

_WIDEST = 200


def walk(root: Path) -> Iterator[Path]:
    """Every file outside hidden folders, virtual environments and other tools' build folders."""
    return (Path(entry) for entry in tree.walk(str(root)) if not (entry.is_symlink() and os.path.isdir(entry)))


def is_library(path: Path) -> bool:
    return path.name.endswith(".so") or ".so." in path.name


def folders(root: Path, *, depth: int) -> Iterator[Path]:
    """Those below `root` that `walk` enters, nearest first. It gives up on a tree that is far too wide."""
    level = [root]
    for _ in range(depth):
        inner = (Path(entry) for folder in level[:_WIDEST] for entry in tree.entries(folder) if os.path.isdir(entry))
        named = (path for path in inner if tree.is_searched(path.name))
        level = sorted(path for path in named if not tree.is_generated([entry.name for entry in tree.entries(path)]))
        yield from level

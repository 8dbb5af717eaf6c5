"""Finds the workspace's root folder. The fast path uses this, so paths are strings: pathlib is slow to import."""

import os

from devenv.inputs.paths import STATE

_WORKSPACE_FILES = ("devenv.toml", STATE, "pyproject.toml", "setup.py")


def find_root(start: str) -> str:
    """The nearest folder at or above `start` that is a workspace, looking no higher than a git checkout's top."""
    folder = start
    while not any(os.path.exists(f"{folder}/{name}") for name in _WORKSPACE_FILES):
        if os.path.exists(f"{folder}/.git"):
            return folder if os.path.exists(f"{folder}/CMakeLists.txt") else start
        parent = os.path.dirname(folder)
        if parent == folder:
            return start
        folder = parent
    return folder

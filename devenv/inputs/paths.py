"""Finds the workspace's root, and has the one rule for whether a file is the user's."""

import os

STATE = ".devenv-state"
# In a remote's copy of a workspace, the list of what devenv has put there.
COPY_RECORD = ".devenv-copied"
_WORKSPACE_FILES = ("devenv.toml", STATE, "pyproject.toml", "setup.py")
# What lies below a folder with one of these names was installed or generated.
_TOOL_FOLDERS = frozenset((STATE, "site-packages", "dist-packages", "node_modules", "CMakeFiles", "__pycache__"))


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


def is_within(path: object, folder: object) -> bool:
    """Whether an absolute path is `folder` or lies below it. Each may be a string or a `Path`."""
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def is_users(path: object, *roots: object) -> bool:
    """Whether a path is in one of a project's `roots`, and was not installed or generated there.

    Only the folders below a root count, so a project may itself lie in a `site-packages`.
    """
    for root in map(str, roots):
        if is_within(path, root) and _TOOL_FOLDERS.isdisjoint(str(path)[len(root) :].split("/")):
            return True
    return False

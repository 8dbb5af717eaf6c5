"""What a shortcut depends on: where devenv is started, with which variables, and the state of files.

Paths are plain strings here, since pathlib takes longer to import than a shortcut takes to run.
"""

import marshal
import os
from _blake2 import blake2b

from devenv.inputs import tree as trees
from devenv.inputs.paths import STATE
from devenv.inputs.stamps import stamp

MARKS = ("devenv.toml", STATE, "pyproject.toml", "setup.py")
# These differ from one command to the next, and mean nothing to a build or a program.
_PASSING = ("_", "OLDPWD", "PWD", "SHLVL", "DEVENV_DEBUG_RELAY")


def find_root(start: str) -> str:
    """The nearest folder at or above `start` that is a workspace, looking no higher than a git checkout's top."""
    folder = start
    while not any(os.path.exists(f"{folder}/{name}") for name in MARKS):
        if os.path.exists(f"{folder}/.git"):
            return folder if os.path.exists(f"{folder}/CMakeLists.txt") else start
        if folder == (folder := os.path.dirname(folder)):
            return start
    return folder


def digest(value: object) -> str:
    # Version 2 writes equal values as equal bytes.
    return str(blake2b(marshal.dumps(value, 2), digest_size=12).hexdigest())  # type: ignore[arg-type]


def record_path(root: str, kind: str) -> str:
    """Any variable may matter to a program, so each environment has shortcuts of its own."""
    variables = sorted((name, value) for name, value in os.environb.items() if os.fsdecode(name) not in _PASSING)
    return f"{root}/{STATE}/shortcuts/{kind}-{digest([root, os.getuid(), __file__, variables])}"


def tree(folders: list[str]) -> str:
    """A digest of every file that a build could see in these folders."""
    found = blake2b(digest_size=12)
    for folder in folders:
        for entry in trees.walk(folder):
            found.update(os.fsencode(f"{entry.path}\0{stamp(entry.path)}\0"))
    return str(found.hexdigest())


def listing(folder: str, names: frozenset[str], endings: tuple[str, ...]) -> str:
    """A digest of a folder's entries that have one of these names or endings."""
    return digest(
        [entry.name for entry in trees.entries(folder) if entry.name in names or entry.name.endswith(endings)]
    )

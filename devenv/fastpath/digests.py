"""The digests that `record` stores and `replay` compares, and the name of a record's file.

Paths are strings here, since pathlib takes longer to import than a replay takes to run.
"""

import marshal
import os
from _blake2 import blake2b

from devenv.inputs import tree
from devenv.inputs.paths import STATE
from devenv.inputs.stamps import stamp

# Where the host's devenv wants the report of a command that it has forwarded.
RELAY_VARIABLE = "DEVENV_DEBUG_RELAY"
# How `--verbose` reaches the devenv in a container, or on a remote.
VERBOSE_VARIABLE = "DEVENV_DEBUG_VERBOSE"
# The files of a remote's copy that differ from the user's own, one to a line.
EDITED_VARIABLE = "DEVENV_DEBUG_EDITED_ON_REMOTE"
REMOTE_VARIABLE = "DEVENV_DEBUG_REMOTE"
# These differ from one command to the next, and mean nothing to a build or a program.
_IGNORED_VARIABLES = (
    *("_", "OLDPWD", "PWD", "SHLVL", RELAY_VARIABLE),
    *("SSH_AUTH_SOCK", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "XDG_SESSION_ID"),
)
_DIGEST_BYTES = 12
# This version writes equal values as equal bytes.
_MARSHAL_VERSION = 2


def _digest(value: object) -> str:
    content = marshal.dumps(value, _MARSHAL_VERSION)  # type: ignore[arg-type]
    return str(blake2b(content, digest_size=_DIGEST_BYTES).hexdigest())


def record_path(root: str, command: str) -> str:
    """The file of a command's record. Any environment variable may matter, so each set of them has its own."""
    env = sorted((name, value) for name, value in os.environb.items() if os.fsdecode(name) not in _IGNORED_VARIABLES)
    return f"{root}/{STATE}/shortcuts/{command}-{_digest([root, os.getuid(), __file__, env])}"


def of_trees(folders: list[str]) -> str:
    """A digest of the name and stamp of every file that a build could see in these folders."""
    digest = blake2b(digest_size=_DIGEST_BYTES)
    for folder in folders:
        for entry in tree.walk(folder):
            digest.update(os.fsencode(f"{entry.path}\0{stamp(entry.path)}\0"))
    return str(digest.hexdigest())


def of_listing(folder: str, names: frozenset[str], endings: tuple[str, ...]) -> str:
    """A digest of a folder's entries that have one of these names or endings."""
    present = (entry.name for entry in tree.entries(folder))
    return _digest([name for name in present if name in names or name.endswith(endings)])

"""Lists the files of a workspace that are copied to a remote."""

import functools
import os
import re
import stat
import subprocess
from collections.abc import Iterator

from devenv.errors import UsageError
from devenv.inputs import tree
from devenv.inputs.paths import COPY_RECORD, STATE

LOCK_FILE = "devenv.toml.lock"
_ALWAYS = ("devenv.toml", LOCK_FILE)
# The remote's own `up` writes these.
_OURS = (f"{STATE}/", ".vscode/", ".devcontainer/", ".devenv-debug/", ".zed/", ".idea/", ".run/")
_BUILT = re.compile(r"\.(o|so|pyc)$|\.so\.\d[\d.]*$|\.egg-info/")
# A build with one of these asks git for the project's version.
_VERSION_FROM_GIT = re.compile(rb"setuptools[-_]scm|hatch[-_]vcs|versioneer|versioningit|dynamic[-_]versioning|\"scm\"")
_OF_GIT = ("HEAD", "index", "packed-refs", "shallow", "refs", "objects")


def stamp(path: str) -> str | None:
    """What changes when a file or a link does. None for anything else."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
        return None
    return f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}:{status.st_ino}"


def _from_git(folder: str) -> Iterator[str]:
    """What git tracks, and what it would add, also in submodules. A build's outputs count only if they are tracked."""
    command = ("git", "-c", "core.fsmonitor=", "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
    try:
        listed = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError:
        return
    if listed.returncode and os.path.exists(f"{folder}/.git"):
        # Without git's list, ignored files would be copied too.
        message = f"git cannot list the files of {folder}"
        raise UsageError(message, excerpt=os.fsdecode(listed.stderr), hint="make `git status` work there")
    for entry in filter(None, os.fsdecode(listed.stdout).split("\0")):
        name = entry[2:].rstrip("/")
        path = f"{folder}/{name}"
        if os.path.exists(f"{path}/.git") and not os.path.islink(path):
            yield from (f"{name}/{inner}" for inner in _from_git(path))
        elif entry[0] != "?" or not _BUILT.search(name):
            yield name


def _from_walk(root: str) -> Iterator[str]:
    names = (entry.path[len(root) + 1 :] for entry in tree.walk(root))
    return (name for name in names if not _BUILT.search(name))


def _history(root: str) -> Iterator[str]:
    """Enough of the repository for `git describe`, if the build needs that. Its settings may hold passwords."""
    content = b""
    for name in ("pyproject.toml", "setup.py", "setup.cfg"):
        if os.path.isfile(f"{root}/{name}"):
            with open(f"{root}/{name}", "rb") as stream:
                content += stream.read()
    if not _VERSION_FROM_GIT.search(content):
        return
    for name in _OF_GIT:
        yield f".git/{name}"
        for folder, _, files in os.walk(f"{root}/.git/{name}"):
            yield from (f"{folder[len(root) + 1 :]}/{file}" for file in files)


def files(root: str) -> dict[str, str]:
    """Each file's stamp, by its path from the root. Without git, they are those outside hidden and build folders."""
    names = list(_from_git(root)) or _from_walk(root)

    @functools.cache
    def leads_through_a_link(folder: str) -> bool:
        """git still lists the files of a folder that has become a link. Their copies would land where it leads."""
        return bool(folder) and (os.path.islink(f"{root}/{folder}") or leads_through_a_link(os.path.dirname(folder)))

    # A record that is here came back with a copy of the whole folder.
    own = (name for name in names if name != COPY_RECORD and not leads_through_a_link(os.path.dirname(name)))
    wanted = (name for name in (*own, *_ALWAYS, *_history(root)) if not name.startswith(_OURS))
    return {name: found for name in sorted(wanted) if (found := stamp(f"{root}/{name}"))}


def identity(root: str) -> list[int]:
    """The inodes of a folder and its build files, which are the same where it is shared, and on a clone of its disk."""
    paths = (f"{root}/{name}" for name in (".", "devenv.toml", "pyproject.toml", "setup.py", "CMakeLists.txt"))
    return [os.stat(path).st_ino if os.path.exists(path) else 0 for path in paths]

"""Marks the folders that devenv makes, and removes them without touching what is the user's."""

import errno
import os
import shutil
from pathlib import Path

from devenv.errors import UsageError

MARK = ".devenv-made"
# Why `rmdir` may leave a path alone: it is not empty, a link, a mount point, or already gone.
_HARMLESS_RMDIR_ERRORS = (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR, errno.EBUSY, errno.ENOENT)


def is_plain_file(path: Path) -> bool:
    """Whether this is a regular file, and not a link to one."""
    return path.is_file() and not path.is_symlink()


def is_plain_folder(path: Path) -> bool:
    """Whether this is a folder, and not a link to one."""
    return path.is_dir() and not path.is_symlink()


def is_lock_file(path: Path) -> bool:
    """Whether this is an empty regular file, as each of devenv's mutexes is."""
    return is_plain_file(path) and path.stat().st_size == 0


def entries(folder: Path) -> list[Path]:
    """What a folder holds. A link holds nothing, so that nothing is removed through it."""
    return sorted(folder.iterdir()) if is_plain_folder(folder) else []


def is_marked(folder: Path) -> bool:
    """Whether devenv has recorded making this folder."""
    return is_plain_file(folder / MARK)


def mark(folder: Path) -> None:
    """Record that devenv made this folder, and make it if it is not there."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.path.lexists(folder / MARK):
        (folder / MARK).touch()


def remove(path: Path) -> None:
    """Remove a file, a link, or a folder with all that it holds. No link is followed."""
    if is_plain_folder(path):
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def empty_marked(folder: Path) -> None:
    """Remove all but the mark, so that the folder is still known as devenv's if this is interrupted."""
    for entry in entries(folder):
        if entry.name != MARK:
            remove(entry)


def remove_if_empty(folder: Path) -> None:
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno not in _HARMLESS_RMDIR_ERRORS:
            raise


def in_the_way(path: Path, otherwise: str = "") -> UsageError:
    """The error for something of the user's that has a name which devenv needs."""
    alternative = f", or {otherwise}" if otherwise else ""
    return UsageError(
        f"devenv needs the name {path}, and did not make what is there",
        hint=f"move or rename it{alternative}; devenv has left it as it is",
    )

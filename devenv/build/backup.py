"""Backs up the libraries in the source tree that someone else built, since a debug build may overwrite them."""

import json
import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from devenv import ownership
from devenv.config.tree import is_library
from devenv.files import file_digest, write_atomic
from devenv.log import suppress

# The list of backups, in the state folder. Their own folder may hold the user's files too, so only these are devenv's.
RECORD = "aside.json"
_DIGEST_LENGTH_IN_NAMES = 8


def _folder(state: Path) -> Path:
    return state / "aside"


def _backup_of(state: Path, library: Path) -> Path:
    """Where a library's backup goes: at the same path from the backup folder as the library is from the workspace."""
    return _folder(state) / library.relative_to(state.parent)


def _backups(state: Path) -> set[Path]:
    """The backups that devenv has made and that are still there."""
    names = []
    with suppress(FileNotFoundError, ValueError):
        names = json.loads((state / RECORD).read_bytes())
    return set(filter(ownership.is_plain_file, (_folder(state) / name for name in names)))


def _record(state: Path, backups: Iterable[Path]) -> None:
    write_atomic(state / RECORD, json.dumps(sorted(str(backup.relative_to(_folder(state))) for backup in backups)))


def _free_name(path: Path, digest: str) -> Path:
    """`path` if nothing is there, or else an unused name beside it for the version with this hash."""
    while os.path.lexists(path):
        path = path.with_name(f"{path.name}.{digest[:_DIGEST_LENGTH_IN_NAMES]}")
    return path


def adopt(state: Path) -> None:
    """Record the backups that the first release made, which kept no list."""
    if ownership.is_plain_folder(_folder(state)) and not os.path.lexists(state / RECORD):
        _record(state, (path for path in _folder(state).rglob("*") if is_library(path)))


def save(state: Path, libraries: Iterable[Path], ours: Collection[str]) -> list[Path]:
    """Back up each library of the workspace whose hash is not among `ours`, and return those libraries."""
    foreign = [
        library
        for library in libraries
        if library.is_relative_to(state.parent) and not library.is_symlink() and file_digest(library) not in ours
    ]
    for library in foreign:
        _save_one(state, library)
    return foreign


def _save_one(state: Path, library: Path) -> None:
    """Copy a library. An earlier backup with other content is kept under another name."""
    backup, backups = _backup_of(state, library), _backups(state)
    if os.path.lexists(backup) and backup not in backups:
        raise ownership.in_the_way(backup)
    # Each name is recorded before it is used, so that an interruption loses no backup.
    if backup in backups and file_digest(backup) != file_digest(library):
        older = _free_name(backup, file_digest(backup))
        backups.add(older)
        _record(state, backups)
        backup.rename(older)
    _record(state, {*backups, backup})
    backup.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(library, backup)


def keep_if_replaced(state: Path, library: Path) -> Path | None:
    """Return a library's backup if the build has replaced the library. Otherwise remove the backup."""
    backup = _backup_of(state, library)
    if file_digest(backup) != file_digest(library):
        return backup
    backup.unlink()
    _forget(state, backup)
    return None


def _forget(state: Path, backup: Path) -> None:
    """Take a backup that is gone off the list, and remove the folders that held nothing else."""
    _record(state, _backups(state))
    for folder in backup.parents:
        if folder == _folder(state):
            return
        ownership.remove_if_empty(folder)


def restore(state: Path, *, keep: Collection[Path] = (), only_if_free: bool = False) -> list[Path]:
    """Move each backup to its original path, or beside it if that is taken. Returns where they went.

    A backup stays if its original path is in `keep`, or if that path is taken and `only_if_free` is set.
    """
    restored = []
    for backup in sorted(_backups(state)):
        original = state.parent / backup.relative_to(_folder(state))
        if original.resolve() in keep or (only_if_free and os.path.lexists(original)):
            continue
        original.parent.mkdir(parents=True, exist_ok=True)
        restored.append(Path(shutil.move(backup, _free_name(original, file_digest(backup)))))
        _forget(state, backup)
    return restored

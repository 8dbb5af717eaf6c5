"""Keeps libraries in the source tree that someone else built, since a build of ours may overwrite them."""

import json
import os
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from devenv import ownership
from devenv.config.tree import is_library
from devenv.files import file_digest, write_atomic

# In the state folder. It lists the copies, by path from their folder, which may hold the user's files too.
RECORD = "aside.json"


def _folder(state: Path) -> Path:
    return state / "aside"


def _copies(state: Path) -> set[Path]:
    """The copies that devenv has made and that are still there."""
    try:
        names = json.loads((state / RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return set()
    return set(filter(ownership.is_plain_file, (_folder(state) / name for name in names)))


def _record(state: Path, copies: Iterable[Path]) -> None:
    write_atomic(state / RECORD, json.dumps(sorted(str(copy.relative_to(_folder(state))) for copy in copies)))


def adopt(state: Path) -> None:
    """Record the copies that the first release made, which kept no list."""
    if ownership.is_plain_folder(_folder(state)) and not os.path.lexists(state / RECORD):
        _record(state, (path for path in _folder(state).rglob("*") if is_library(path)))


def _beside(path: Path, digest: str) -> Path:
    """A free name for another version of `path`."""
    while os.path.lexists(path):
        path = path.with_name(f"{path.name}.{digest[:8]}")
    return path


def save(state: Path, libraries: Iterable[Path], ours: Collection[str]) -> list[Path]:
    """Copy each library whose hash is not among `ours`, and return those."""
    root = state.parent
    foreign = [
        library
        for library in libraries
        if library.is_relative_to(root) and not library.is_symlink() and file_digest(library) not in ours
    ]
    for library in foreign:
        copy, copies = _folder(state) / library.relative_to(root), _copies(state)
        if os.path.lexists(copy) and copy not in copies:
            raise ownership.in_the_way(copy)
        # Each name is recorded before it is used, so that an interruption loses no copy.
        if copy in copies and file_digest(copy) != file_digest(library):
            older = _beside(copy, file_digest(copy))
            copies.add(older)
            _record(state, copies)
            copy.rename(older)
        _record(state, {*copies, copy})
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(library, copy)
    return foreign


def keep_if_replaced(state: Path, library: Path) -> Path | None:
    """After a build: the saved copy, unless the library is untouched and needs none."""
    copy = _folder(state) / library.relative_to(state.parent)
    if file_digest(copy) != file_digest(library):
        return copy
    copy.unlink()
    _forget(state, copy)
    return None


def _forget(state: Path, copy: Path) -> None:
    """Take a copy that has gone off the list, and remove the folders that held nothing else."""
    _record(state, _copies(state))
    for folder in copy.parents:
        if folder == _folder(state):
            return
        ownership.remove_if_empty(folder)


def restore(state: Path, *, keep: Collection[Path] = (), only_if_free: bool = False) -> list[Path]:
    """Put the saved libraries back: each in its place if that is free, and otherwise beside it.

    Those whose place is in `keep` stay saved, and with `only_if_free` so do all whose place is taken.
    """
    restored = []
    for copy in sorted(_copies(state)):
        place = state.parent / copy.relative_to(_folder(state))
        if place.resolve() in keep or (only_if_free and os.path.lexists(place)):
            continue
        place.parent.mkdir(parents=True, exist_ok=True)
        restored.append(Path(shutil.move(copy, _beside(place, file_digest(copy)))))
        _forget(state, copy)
    return restored

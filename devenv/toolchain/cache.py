"""The cache that all workspaces share: what is in it, and what can go."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import filelock
from pydantic import BaseModel

from devenv import ownership
from devenv.config.workspace import cache_folder
from devenv.files import point, value_digest
from devenv.toolchain import cache_folders
from devenv.toolchain.cache_folders import COMPLETE, DIGEST, KINDS


class Part(BaseModel, frozen=True):
    """`bytes` leaves out files that an earlier part holds too, as hard links."""

    name: str
    holds: str
    bytes: int
    workspaces: list[str] = []


def register(prefix: Path, link: Path) -> None:
    """Note that an environment's link leads to this toolchain."""
    with contextlib.suppress(OSError):
        if prefix.is_relative_to(cache_folder()):
            prefix.with_suffix(".users").mkdir(exist_ok=True)
            point(prefix.with_suffix(".users") / value_digest(str(link)), link)


def _users(prefix: Path) -> list[str]:
    links = (note.readlink() for note in prefix.with_suffix(".users").glob("*") if note.is_symlink())
    return sorted({str(link.parents[3]) for link in links if link.is_symlink() and link.readlink() == prefix})


def _size(paths: Iterable[Path], counted: set[int]) -> int:
    total = 0
    for path in paths:
        below = (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
        for file in below if path.is_dir() else (str(path),):
            with contextlib.suppress(OSError):
                status = os.lstat(file)
                total += 0 if status.st_ino in counted else status.st_size
                counted.add(status.st_ino)
    return total


def parts() -> list[Part]:
    """What devenv has put in the cache. The folder may hold other things too."""
    counted = set[int]()
    found = [
        Part(
            name=f"toolchains/{prefix.name}",
            holds="a toolchain",
            bytes=_size([prefix], counted),
            workspaces=_users(prefix),
        )
        for prefix in sorted(cache_folders.toolchains(), key=lambda prefix: not _users(prefix))
    ]
    for name, kind in KINDS.items():
        if entries := cache_folders.own_entries(name):
            found.append(Part(name=name, holds=kind.holds, bytes=_size(entries, counted)))
    return found


def prune(*, downloads: bool) -> list[Part]:
    """Removes the toolchains that no workspace uses, and if asked all that can be fetched or made again."""
    found, removed = parts(), []
    if found:
        # The toolchains that go may be the only sign that the rest is devenv's.
        cache_folders.adopt()
    for part in found:
        if part.name in KINDS:
            if downloads:
                _remove_downloads(part.name)
                removed.append(part)
        elif not part.workspaces and _remove_toolchain(cache_folder() / part.name):
            removed.append(part)
    return removed


def _remove_toolchain(prefix: Path) -> bool:
    """False if another devenv is installing it."""
    try:
        with filelock.FileLock(prefix.with_suffix(".lock"), timeout=0):
            (prefix / COMPLETE).unlink(missing_ok=True)
            ownership.remove(prefix)
    except filelock.Timeout:
        return False
    for note in ownership.entries(prefix.with_suffix(".users")):
        if note.is_symlink() and DIGEST.fullmatch(note.name):
            note.unlink()
    ownership.remove_if_empty(prefix.with_suffix(".users"))
    return True


def _remove_downloads(name: str) -> None:
    folder = cache_folder() / name
    for entry in cache_folders.own_entries(name):
        ownership.remove(entry)
    (folder / ownership.MARK).unlink(missing_ok=True)
    ownership.remove_if_empty(folder)


def foreign(*, downloads: bool) -> list[str]:
    """What is where `prune` looks, and stays because devenv has no record of making it."""
    top = cache_folder()
    ours = cache_folders.toolchains()
    left = [path for path in sorted(top.glob("toolchains/*")) if path not in ours and not _is_toolchains_note(path)]
    for name in KINDS if downloads else ():
        own = cache_folders.own_entries(name)
        others = (path for path in ownership.entries(top / name) if path.name != ownership.MARK and path not in own)
        if (top / name).is_symlink() or any(others):
            left.append(top / name)
    return [str(path.relative_to(top)) for path in left]


def _is_toolchains_note(path: Path) -> bool:
    return path.suffix in (".lock", ".users") and bool(DIGEST.fullmatch(path.stem))

"""Lists and prunes the cache that all workspaces share."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock
from pydantic import BaseModel

from devenv import ownership
from devenv.config.workspace import cache_folder
from devenv.files import symlink_atomic, value_digest
from devenv.log import suppress
from devenv.toolchain import cache_folders
from devenv.toolchain.cache_folders import COMPLETE, DIGEST, KINDS

# The link is ROOT/.devenv-state/envs/NAME/toolchain, so this indexes ROOT in its parents.
_ROOT_OF_LINK = 3


class Part(BaseModel, frozen=True, defer_build=True):
    """A toolchain or a folder of downloads in the cache.

    `bytes` leaves out files that an earlier part holds too, as hard links.
    """

    name: str
    holds: str
    bytes: int
    workspaces: list[str] = []


def register(prefix: Path, link: Path) -> None:
    """Record that an environment's link leads to this toolchain, so that `prune` keeps it."""
    with suppress(OSError):
        if prefix.is_relative_to(cache_folder()):
            _users_folder(prefix).mkdir(exist_ok=True)
            symlink_atomic(_users_folder(prefix) / value_digest(str(link)), link)


def _users_folder(prefix: Path) -> Path:
    """The folder with a symlink to each environment's link that was registered for this toolchain."""
    return prefix.with_suffix(".users")


def _users(prefix: Path) -> list[str]:
    """The workspaces that still link to this toolchain."""
    links = (record.readlink() for record in _users_folder(prefix).glob("*") if record.is_symlink())
    current = (link for link in links if link.is_symlink() and link.readlink() == prefix)
    return sorted({str(link.parents[_ROOT_OF_LINK]) for link in current})


def _files_in(path: Path) -> Iterator[str]:
    if not path.is_dir():
        yield str(path)
        return
    for folder, _, names in os.walk(path):
        yield from (os.path.join(folder, name) for name in names)


def _size(paths: Iterable[Path], counted: set[int]) -> int:
    """The bytes in these files and folders. It skips the inodes in `counted`, and adds the others to it."""
    total = 0
    for path in paths:
        for file in _files_in(path):
            with suppress(OSError):
                status = os.lstat(file)
                if status.st_ino not in counted:
                    counted.add(status.st_ino)
                    total += status.st_size
    return total


def parts() -> list[Part]:
    """What devenv has put in the cache. The folder may hold other things too."""
    counted = set[int]()
    # Toolchains in use come first, so that an unused one shows only the bytes that are its own.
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
    """Remove a toolchain and its records of users. Returns False if another devenv is installing it."""
    try:
        with filelock.FileLock(prefix.with_suffix(".lock"), timeout=0):
            (prefix / COMPLETE).unlink(missing_ok=True)
            ownership.remove(prefix)
    except filelock.Timeout:
        return False
    for record in ownership.entries(_users_folder(prefix)):
        if record.is_symlink() and DIGEST.fullmatch(record.name):
            record.unlink()
    ownership.remove_if_empty(_users_folder(prefix))
    return True


def _remove_downloads(name: str) -> None:
    folder = cache_folder() / name
    for entry in cache_folders.own_entries(name):
        ownership.remove(entry)
    (folder / ownership.MARK).unlink(missing_ok=True)
    ownership.remove_if_empty(folder)


def foreign(*, downloads: bool) -> list[str]:
    """The paths where `prune` looks, and that it leaves because devenv has no record of making them."""
    top = cache_folder()
    ours = cache_folders.toolchains()
    left = [path for path in sorted(top.glob("toolchains/*")) if path not in ours and not _is_toolchain_record(path)]
    if downloads:
        left += (top / name for name in KINDS if _has_foreign_entries(name))
    return [str(path.relative_to(top)) for path in left]


def _has_foreign_entries(name: str) -> bool:
    folder = cache_folder() / name
    own = cache_folders.own_entries(name)
    others = [path for path in ownership.entries(folder) if path.name != ownership.MARK and path not in own]
    return folder.is_symlink() or bool(others)


def _is_toolchain_record(path: Path) -> bool:
    return path.suffix in (".lock", ".users") and bool(DIGEST.fullmatch(path.stem))

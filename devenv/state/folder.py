"""Claims and locks the state folder, and knows which of its entries are devenv's.

The folder may be a link, and may hold the user's files too.

A new kind of entry needs a name or a pattern here. Otherwise `clean` takes it for the user's, and leaves it.
Nothing under `envs/NAME` does, since that folder is devenv's as a whole.
"""

import contextlib
import os
import re
import typing
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from devenv import ownership, records
from devenv.build import backup
from devenv.build.dependencies import selection
from devenv.config.workspace import PRIVATE, PRIVATE_RECORD, STATE, Environment, Log, split_environment_name
from devenv.errors import ProvisionError, UsageError
from devenv.files import draft_of, write_atomic
from devenv.mutex import hold
from devenv.progress import Progress
from devenv.render import vsix
from devenv.toolchain import environments

_IGNORE, _IGNORE_ALL = ".gitignore", b"*\n"
_FOLDERS = ("aside", "envs", "host", "kernels", "logs", "shortcuts")
_MUTEXES = ("mutex", "container-mutex")
ADDED = "added-files.json"
_FILES = (
    *(ADDED, "current.json", "hosted.json", "in-tree.json", backup.RECORD, vsix.NAME, "host/devenv"),
    selection.RECORD,
    *(f"logs/{stage}.log" for stage in typing.get_args(Log)),
)
_HASHED_FILES = re.compile(r"report-[0-9a-f]{32}\.json|shortcuts/[a-z]+-[0-9a-f]{24}")
_LINKS = tuple(Environment(Path(), "").links)
# Only a container needs these, so other runtimes work while they are taken.
FOR_CONTAINERS = ("container-mutex", "hosted.json", "host", "host/devenv", "logs/image.log")
_ALWAYS_NEEDED = [
    name for name in (*_MUTEXES, "envs", "logs", "shortcuts", *_FILES, *_LINKS) if name not in FOR_CONTAINERS
]


class Claim(BaseModel, frozen=True, defer_build=True):
    """The record that devenv uses a state folder."""

    # The entries that were there before, with names that devenv uses too.
    found: list[str]
    wants_gitignore: bool


def record_path(root: Path) -> Path:
    return root / STATE / ownership.MARK


def _looks_ours(state: Path, name: str) -> bool:
    """Whether the entry has a name and a form that devenv gives to its own."""
    path = state / name
    if drafted := draft_of(path):
        final = drafted.relative_to(state).as_posix()
        return final in (*_FILES, *_LINKS, _IGNORE, ownership.MARK) or bool(_HASHED_FILES.fullmatch(final))
    if path.is_symlink():
        return _is_our_link(state, name)
    if name in _FOLDERS:
        return path.is_dir()
    if name in _MUTEXES:
        return ownership.is_lock_file(path)
    if name == _IGNORE:
        return path.is_file() and path.read_bytes() == _IGNORE_ALL
    return path.is_file() and (name in _FILES or bool(_HASHED_FILES.fullmatch(name)))


def _is_our_link(state: Path, name: str) -> bool:
    target = (state / name).readlink()
    if name == f"kernels/{target.name}":
        return target.is_absolute() and target.suffix == ".o"
    if name not in _LINKS or len(target.parts) < 2 or not split_environment_name(target.parts[1]):
        return False
    return Environment(state.parent, target.parts[1]).links[name] == state / target


def _matching(state: Path) -> list[str]:
    """The entries that look like devenv's, each folder after what it holds."""
    if not state.is_dir():
        return []
    inner = (path for folder in _FOLDERS for path in ownership.entries(state / folder))
    names = (path.relative_to(state).as_posix() for path in (*inner, *sorted(state.iterdir())))
    return [name for name in names if _looks_ours(state, name)]


def _is_from_before_claims(root: Path) -> bool:
    """Whether the first release of devenv, which recorded no claim, has used this folder."""
    state = root / STATE
    if _looks_ours(state, _IGNORE) and _looks_ours(state, "mutex"):
        return True
    return any(_looks_ours(state, name) for name in _LINKS) and bool(environments.made(root))


def _recorded(root: Path) -> Claim | None:
    return records.load(Claim, record_path(root))


def is_ours(root: Path) -> bool:
    """Whether devenv has used this state folder."""
    return _recorded(root) is not None or _is_from_before_claims(root)


def adopt(root: Path) -> None:
    """Record what the first release made in this folder, if that has not been done."""
    if _recorded(root) is None and _is_from_before_claims(root):
        environments.adopt(root)
        backup.adopt(root / STATE)
        records.save(Claim(found=[], wants_gitignore=True), record_path(root))


def claim(root: Path) -> None:
    """Make the state folder if need be, and record that devenv uses it. Raises if a name that it needs is taken."""
    state = root / STATE
    if state.exists() and not state.is_dir():
        raise ownership.in_the_way(state)
    state.resolve().mkdir(parents=True, exist_ok=True)
    adopt(root)
    # Looked at before the record is read: another devenv writes its record before it makes anything.
    found = [name for name in _matching(state) if name not in _MUTEXES]
    # A `.gitignore` in a linked folder would hide the user's other files there from git.
    first = Claim(found=found, wants_gitignore=not (state.is_symlink() and any(state.iterdir())))
    last = _recorded(root) or first
    now = last.model_copy(update={"found": [name for name in last.found if os.path.lexists(state / name)]})
    _require_free(state, _ALWAYS_NEEDED, now.found)
    records.save(now, record_path(root))
    if now.wants_gitignore and not os.path.lexists(state / _IGNORE):
        write_atomic(state / _IGNORE, _IGNORE_ALL)


@contextlib.contextmanager
def exclusive(root: Path, progress: Progress) -> Iterator[None]:
    """Claim the state folder, and be the only devenv that writes in this workspace."""
    for folder in (root, root / STATE):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise ProvisionError(
                f"the workspace is not writable: {folder}", hint="change its owner or mode, or work in a copy"
            )
    claim(root)
    with mutex(root, progress):
        # The devenv that went first may have been a `clean`.
        claim(root)
        yield


def mutex(root: Path, progress: Progress) -> contextlib.AbstractContextManager[None]:
    """Hold the workspace's mutex."""
    return hold(root / STATE / "mutex", "waiting for another devenv in this workspace", progress)


def require_free(root: Path, names: Iterable[str]) -> None:
    """Raises if writing one of these entries of a claimed folder would replace something of the user's."""
    record = _recorded(root)
    _require_free(root / STATE, names, record.found if record else _matching(root / STATE))


def _require_free(state: Path, names: Iterable[str], found: list[str]) -> None:
    for name in names:
        path = state / name
        if not os.path.lexists(path):
            continue
        # Each environment has a mark of its own, so `envs` may lead to another disk.
        if name == "envs" and path.is_dir():
            continue
        if not _looks_ours(state, name) or (name in found and name not in _FOLDERS):
            raise _taken(state, path)


def _taken(state: Path, path: Path) -> UsageError:
    if state.is_symlink():
        return ownership.in_the_way(path, f"make {STATE} a link to an empty folder")
    return ownership.in_the_way(path)


def own_entries(root: Path) -> list[Path]:
    """What devenv made here, each folder after what it holds. Environments and saved libraries are not listed."""
    record = _recorded(root)
    if record is None:
        return []
    return [root / STATE / name for name in _matching(root / STATE) if name not in record.found]


def release(root: Path) -> None:
    """Remove devenv's own entries and its claim, and then the folder if that is empty and no link."""
    for path in own_entries(root):
        if ownership.is_plain_folder(path):
            ownership.remove_if_empty(path)
        else:
            path.unlink(missing_ok=True)
    record_path(root).unlink(missing_ok=True)
    ownership.remove_if_empty(root / STATE)


def remaining(root: Path) -> list[Path]:
    """What the folder holds, with the contents of devenv's own folders in their place."""
    state = root / STATE
    if not state.is_dir():
        return []
    found: list[Path] = []
    for path in sorted(state.iterdir()):
        if path == root / PRIVATE and (root / PRIVATE_RECORD).is_file():
            # It holds the lock, which `clean` keeps.
            continue
        if path.name in _FOLDERS and (inner := ownership.entries(path)):
            found += inner
        else:
            found.append(path)
    return found

"""The files that devenv adds to a project: it names them after the first `up`, or hides them in a private workspace."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from devenv import ownership, records
from devenv.config import runtimes
from devenv.config.plan import Plan
from devenv.config.workspace import LOCK_FILE, PRIVATE, PRIVATE_RECORD, STATE, Environment
from devenv.files import write_atomic
from devenv.progress import Progress
from devenv.state import current, folder
from devenv.state.git import Checkout, pattern_for
from devenv.toolchain import environments

_PATHS_NAMED = 6
_ALWAYS_EXCLUDED = (STATE, "**/__pycache__/")


class Added(BaseModel, frozen=True, defer_build=True):
    """The record of the files that devenv has added to the project, up to the end of the first `up`."""

    files: frozenset[str] = frozenset()
    is_complete: bool = False


def _added(root: Path) -> Added:
    return records.load(Added, root / STATE / folder.ADDED) or Added()


def _is_forwarded_here(environment: Environment) -> bool:
    """Whether this is the container's devenv. The host's has git, and sees to all of this."""
    return environment.kind.is_forwarded and runtimes.in_image()


def set_private(plan: Plan, environment: Environment, progress: Progress, *, private: bool) -> None:
    """Make the workspace private, or an ordinary one again. Its lock moves along, and the project's own is kept."""
    root = plan.root
    if private == plan.is_private or _is_forwarded_here(environment):
        return
    shared, own, checkout = root / LOCK_FILE, root / PRIVATE / LOCK_FILE, Checkout.of(root)
    with folder.exclusive(root, progress):
        if private:
            if os.path.lexists(own):
                raise ownership.in_the_way(own)
            write_atomic(root / PRIVATE_RECORD, "[]")
            if shared.is_file():
                write_atomic(own, shared.read_bytes())
            if checkout:
                _hide(checkout, checkout.untracked() & _added(root).files, progress)
            return
        if own.is_file() and not os.path.lexists(shared):
            write_atomic(shared, own.read_bytes())
        own.unlink(missing_ok=True)
        (root / PRIVATE_RECORD).unlink()
        ownership.remove_if_empty(root / PRIVATE)
        if checkout:
            checkout.stop_excluding()


@contextlib.contextmanager
def watched(plan: Plan, environment: Environment, progress: Progress) -> Iterator[None]:
    """Look after the files that a command adds to the project, also if it fails."""
    if _is_forwarded_here(environment) or (not plan.is_private and _added(plan.root).is_complete):
        yield
    elif not plan.is_private:
        with _recording(plan.root, progress):
            yield
    elif checkout := Checkout.of(plan.root):
        with _excluding(checkout, progress):
            yield
    else:
        yield


@contextlib.contextmanager
def _excluding(checkout: Checkout, progress: Progress) -> Iterator[None]:
    # Every editor's files are hidden ones. A container has no git to ask.
    hidden = sorted(path for path in checkout.tracked() if path.startswith("."))
    write_atomic(checkout.root / PRIVATE_RECORD, json.dumps(hidden))
    checkout.exclude(_ALWAYS_EXCLUDED)
    untracked, modified = checkout.untracked(), checkout.modified()
    try:
        yield
    finally:
        _hide(checkout, checkout.untracked() - untracked, progress)
        if changed := checkout.modified() - modified:
            progress.warn(f"git tracks {_named(changed)}, which changed while the project's own build ran")


@contextlib.contextmanager
def _recording(root: Path, progress: Progress) -> Iterator[None]:
    checkout = Checkout.of(root)

    def present() -> set[str]:
        return checkout.untracked() if checkout else set(os.listdir(root)) - {STATE}

    before = present()
    try:
        yield
    finally:
        if folder.is_ours(root):
            added = Added(files=_added(root).files | (present() - before), is_complete=_has_run_up(root))
            records.save(added, root / STATE / folder.ADDED)
            if added.is_complete and added.files:
                progress.note(f"added {_named(added.files)} to the project; `devenv up --private` hides them from git")
            if added.is_complete and checkout and (root / LOCK_FILE).exists() and checkout.ignores(LOCK_FILE):
                progress.warn(f"git ignores {LOCK_FILE}, so others get other versions; run `git add -f {LOCK_FILE}`")


def _hide(checkout: Checkout, paths: set[str], progress: Progress) -> None:
    """Exclude these files. A `.gitignore` can undo that for a file but not for its folder, which is then excluded."""
    if not paths:
        return
    checkout.exclude(map(pattern_for, paths))
    visible = checkout.untracked()
    for parent in set(map(os.path.dirname, visible & paths)) - {""}:
        if not any(path.startswith(f"{parent}/") for path in visible - paths):
            checkout.exclude([pattern_for(f"{parent}/")])
    visible = checkout.untracked() & paths
    if hidden := paths - visible:
        progress.note(f"hid {_named(hidden)} from git, in {os.path.relpath(checkout.exclude_file, checkout.root)}")
    if visible:
        progress.warn(f"a .gitignore makes git show {_named(visible)}; `editor.use = []` writes no editor's files")


def _has_run_up(root: Path) -> bool:
    """Whether an `up` has got as far as a finished build."""
    last = current.recorded(root)
    return last is not None and any(each.record("build").exists() for each in environments.made(root))


def _named(paths: Iterable[str]) -> str:
    """Paths in a few words. A folder at the top stands for its files where there are several."""
    by_top: dict[str, list[str]] = {}
    for path in sorted(paths):
        by_top.setdefault(path.partition("/")[0], []).append(path)
    names = []
    for top, inside in by_top.items():
        names.append(inside[0] if len(inside) == 1 else f"{len(inside)} files in {top}/")
    more = f" and {len(names) - _PATHS_NAMED} more" if len(names) > _PATHS_NAMED else ""
    return ", ".join(names[:_PATHS_NAMED]) + more

"""`devenv clean`: removes what devenv made in a workspace, and nothing else."""

from collections.abc import Sequence
from pathlib import Path

from devenv import records
from devenv.build import backup, in_tree
from devenv.build.freshness import BuildRecord
from devenv.build.journal import Journal
from devenv.config.workspace import STATE, Environment
from devenv.files import display_path
from devenv.progress import Progress, count
from devenv.runtimes import choice as session
from devenv.runtimes.container import runtime as hosting
from devenv.runtimes.selection import Selection
from devenv.state import folder as state_folder
from devenv.toolchain import environments

_NAMED = 8


def clean(selection: Selection, progress: Progress) -> None:
    root = selection.root
    removed = hosting.remove(selection, progress, images=True)
    nothing = "done" if removed else "there is nothing to remove"
    if not state_folder.is_ours(root):
        _note_what_is_left(root, progress)
        progress.done("clean", nothing)
        return
    with session.wait_for_others(root, progress):
        state_folder.adopt(root)
        chosen = list(filter(selection.includes, environments.made(root)))
        kept = [environment for environment in environments.made(root) if environment not in chosen]
        if not chosen and not selection.is_everything:
            progress.done("clean", nothing)
            return
        _clean_source_tree(root, kept, progress)
        for environment in chosen:
            environments.remove(environment)
        if kept:
            _keep_one_current(root, kept, progress)
            progress.done("clean", f"removed {_names(chosen)}, and kept {_names(kept)}")
            return
        state_folder.release(root)
    _note_what_is_left(root, progress)
    what = f"devenv's files from {STATE}" if (root / STATE).exists() else STATE
    progress.done("clean", f"removed {what}; the lock, the editor's files and the shared cache stay")


def _names(listed: Sequence[Environment]) -> str:
    return ", ".join(environment.name for environment in listed)


def _outputs(environment: Environment) -> set[Path]:
    """The files that an environment's builds have made."""
    journal = Journal(environment.folder / "journal")
    build = records.load(BuildRecord, environment.record("build"))
    paths = (*journal.linked(), *(unit.output for unit in journal.units()), *(build.stamps if build else ()))
    return {path.resolve() for path in paths}


def _clean_source_tree(root: Path, kept: Sequence[Environment], progress: Progress) -> None:
    in_use = {path for environment in kept for path in _outputs(environment)}
    if outputs := in_tree.remove_ours(root, keep=in_use):
        progress.note(f"removed {count(len(outputs), 'file')} that devenv had built in the source tree")
    for library in backup.restore(root / STATE, keep=in_use, only_if_free=bool(kept)):
        progress.note(f"put back {display_path(library, root)}")


def _keep_one_current(root: Path, kept: Sequence[Environment], progress: Progress) -> None:
    """If the current environment has gone, the one that was used last takes its place."""
    last = session.current(root)
    if last is None or last.environment in (environment.name for environment in kept):
        return
    own = state_folder.own_entries(root)
    for name in ("current.json", *kept[0].links):
        if root / STATE / name in own:
            (root / STATE / name).unlink()
    if previous := session.used_last(kept):
        session.set_current(root, previous)
        progress.note(f"{previous.environment} is now current; `devenv up` brings it up to date")


def _note_what_is_left(root: Path, progress: Progress) -> None:
    left = [display_path(path, root) for path in state_folder.remaining(root)]
    if left:
        more = f" and {len(left) - _NAMED} more" if len(left) > _NAMED else ""
        progress.note(f"left what devenv did not make: {', '.join(left[:_NAMED])}{more}")

"""`devenv clean`: removes what devenv made in a workspace, and nothing else."""

from collections.abc import Sequence
from pathlib import Path

from devenv.build import backup, freshness, in_tree
from devenv.build.dependencies import kept as kept_sources
from devenv.build.journal import Journal
from devenv.config.workspace import STATE, Environment
from devenv.files import display_path
from devenv.progress import Progress, count
from devenv.runtimes.selection import Selection
from devenv.state import current, folder
from devenv.toolchain import environments

_PATHS_NAMED = 8


def clean(selection: Selection, progress: Progress) -> None:
    root = selection.root
    removed = sum(runtime.remove(root, selection.profile, progress, images=True) for runtime in selection.runtimes)
    without_environments = "done" if removed else "there is nothing to remove"
    if not folder.is_ours(root):
        _note_what_is_left(root, progress)
        progress.done("clean", without_environments)
        return
    with folder.mutex(root, progress):
        folder.adopt(root)
        made = environments.made(root)
        chosen = list(filter(selection.includes, made))
        kept = [environment for environment in made if environment not in chosen]
        if not chosen and not selection.is_everything:
            progress.done("clean", without_environments)
            return
        _clean_source_tree(root, kept, progress)
        for environment in chosen:
            kept_sources.discard_all(environment, progress)
            environments.remove(environment)
        if kept:
            if successor := current.replace_if_removed(root, kept):
                progress.note(f"{successor} is now current; `devenv up` brings it up to date")
            progress.done("clean", f"removed {_names(chosen)}, and kept {_names(kept)}")
            return
        folder.release(root)
    _note_what_is_left(root, progress)
    what = f"devenv's files from {STATE}" if (root / STATE).exists() else STATE
    progress.done("clean", f"removed {what}; the lock, the editor's files and the shared cache stay")


def _names(listed: Sequence[Environment]) -> str:
    return ", ".join(environment.name for environment in listed)


def _outputs(environment: Environment) -> set[Path]:
    """The files that an environment's builds have made."""
    journal = Journal(environment.folder / "journal")
    paths = [*journal.linked(), *(unit.output for unit in journal.units())]
    if build := freshness.recorded(environment):
        paths += build.stamps
    return {path.resolve() for path in paths}


def _clean_source_tree(root: Path, kept: Sequence[Environment], progress: Progress) -> None:
    """Remove what no kept environment has built in the source tree, and put the user's own libraries back."""
    in_use = {path for environment in kept for path in _outputs(environment)}
    if outputs := in_tree.remove_ours(root, keep=in_use):
        progress.note(f"removed {count(len(outputs), 'file')} that devenv had built in the source tree")
    for library in backup.restore(root / STATE, keep=in_use, only_if_free=bool(kept)):
        progress.note(f"put back {display_path(library, root)}")


def _note_what_is_left(root: Path, progress: Progress) -> None:
    left = [display_path(path, root) for path in folder.remaining(root)]
    if not left:
        return
    text = ", ".join(left[:_PATHS_NAMED])
    if len(left) > _PATHS_NAMED:
        text += f" and {len(left) - _PATHS_NAMED} more"
    progress.note(f"left what devenv did not make: {text}")

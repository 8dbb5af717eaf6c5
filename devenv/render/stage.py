"""The render stage: writes the editors' files and the dev container's."""

import dataclasses
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from devenv.config.layers import package_name
from devenv.config.plan import Plan
from devenv.config.runtimes import EnvironmentKind
from devenv.files import display_path
from devenv.progress import Progress
from devenv.render import devcontainer, editors, image, writer
from devenv.toolchain import lockfile, requirements

_FILES_NAMED_PER_FOLDER = 2


def render(plan: Plan, kind: EnvironmentKind, progress: Progress) -> None:
    """Write the files that are out of date."""
    changes = pending(plan, kind)
    writer.write(changes)
    if _wants_devcontainer(plan, kind) and not devcontainer.is_ours(plan):
        progress.note(f"{image.folder(plan)} holds files of yours, and is left alone")
    if plan.is_private and (tracked := list(filter(plan.is_off_limits, editors.render(plan, ())))):
        progress.note(f"left {', '.join(map(str, tracked))} alone, which git tracks")
    progress.done("editor", f"wrote {summary(changes, plan.root)}" if changes else "up to date")


def pending(plan: Plan, kind: EnvironmentKind) -> dict[Path, bytes]:
    """The new content of each file that is out of date. It writes nothing."""
    packages = _package_names(plan)
    if kind.is_forwarded:
        # An editor on the host needs entries of its own for this runtime, however it was chosen.
        plan = dataclasses.replace(plan, settings=plan.settings.model_copy(update={"runtime": kind.runtime}))
    edits = {file: edit for file, edit in editors.render(plan, packages).items() if not plan.is_off_limits(file)}
    changes = writer.pending(plan.root, edits)
    if _wants_devcontainer(plan, kind) and devcontainer.is_ours(plan):
        changes |= devcontainer.pending(plan)
    return changes


def summary(paths: Collection[Path], root: Path) -> str:
    """Paths in one line. A folder stands for its files where there are several."""
    files_in = Counter(path.parent for path in paths)
    names = []
    for path in paths:
        if path.parent != root and files_in[path.parent] > _FILES_NAMED_PER_FOLDER:
            names.append(f"{display_path(path.parent, root)}/")
        else:
            names.append(display_path(path, root))
    return ", ".join(dict.fromkeys(names))


def _wants_devcontainer(plan: Plan, kind: EnvironmentKind) -> bool:
    return plan.settings.container.devcontainer and kind.uses_lock and not plan.is_private


def _package_names(plan: Plan) -> set[str]:
    """The Python packages that are declared, or locked for any platform."""
    sections = lockfile.read(plan.lock_path).profiles.get(plan.profile, {}).values()
    locked = {package.name for section in sections if section.python for package in section.python.packages}
    return locked | set(map(package_name, requirements.declared(plan)))

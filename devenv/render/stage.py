"""The render stage."""

import dataclasses
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from devenv.config.layers import package_name
from devenv.config.workspace import LOCK_FILE
from devenv.files import display_path
from devenv.render import devcontainer, editors, image, writer
from devenv.runtimes.choice import Session
from devenv.toolchain import lockfile, requirements


def _has_devcontainer(session: Session) -> bool:
    return session.plan.settings.container.devcontainer and session.runtime != "system"


def pending(session: Session) -> dict[Path, bytes]:
    plan = session.plan
    sections = lockfile.read(plan.root / LOCK_FILE).profiles.get(plan.profile, {}).values()
    packages = {package.name for section in sections if section.python for package in section.python.packages}
    packages |= set(map(package_name, requirements.declared(plan)))
    if session.place == "container":
        plan = dataclasses.replace(plan, settings=plan.settings.model_copy(update={"runtime": "container"}))
    container = devcontainer.pending(plan) if _has_devcontainer(session) and devcontainer.is_ours(plan) else {}
    return {**writer.pending(plan.root, editors.render(plan, packages)), **container}


def listed(paths: Collection[Path], root: Path) -> str:
    """A folder stands for its files where there are several."""
    crowded = {folder for folder, count in Counter(path.parent for path in paths).items() if count > 2} - {root}
    names = (
        f"{display_path(path.parent, root)}/" if path.parent in crowded else display_path(path, root) for path in paths
    )
    return ", ".join(dict.fromkeys(names))


def render(session: Session) -> None:
    changes = pending(session)
    writer.write(changes)
    if _has_devcontainer(session) and not devcontainer.is_ours(session.plan):
        session.progress.note(f"{image.folder(session.plan)} holds files of yours, and is left alone")
    session.progress.done("editor", f"wrote {listed(changes, session.root)}" if changes else "up to date")

"""Requirements that are local folders. They are installed as copies, and again when one of their files changes."""

import uuid
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from devenv import records
from devenv.build.inputs import Change, Reach
from devenv.config import tree
from devenv.inputs import fileset
from devenv.inputs.fileset import FileSet
from devenv.runtimes.choice import Session
from devenv.toolchain import venv
from devenv.toolchain.lockfile import PythonLock


class Copies(BaseModel, frozen=True):
    """The files that each folder had when it was installed, in this `generation` of the venv."""

    generation: str = ""
    folders: dict[Path, FileSet] = {}


def recorded(session: Session) -> Copies:
    return records.load(Copies, session.environment.record("folders")) or Copies()


def _changed(folder: Path, files: FileSet) -> list[str]:
    return [*fileset.changed(files), *(path for path in map(str, tree.walk(folder)) if path not in files)]


def changes(session: Session) -> Iterator[Change]:
    for folder, files in recorded(session).folders.items():
        yield from (Change(Reach.EVERY_PROGRAM, path) for path in _changed(folder, files))


def install(session: Session, lock: PythonLock) -> None:
    """Install those that the venv lacks, or has an old copy of."""
    uv, old, environment = venv.installer(session), recorded(session), venv.recorded(session)
    assert environment is not None
    wanted = {folder: package for package in lock.packages if (folder := uv.folder_of(package))}
    kept = old.folders if old.generation == environment.generation else {}
    current = {folder: kept[folder] for folder in wanted if folder in kept and not _changed(folder, kept[folder])}
    if current.keys() != wanted.keys():
        # The build may take headers or helpers from one of them, so it must start anew.
        environment = environment.model_copy(update={"generation": uuid.uuid4().hex})
        records.save(environment, session.environment.record("venv"))
    for folder in (folder for folder in wanted if folder not in current):
        session.progress.start("packages", f"installing {wanted[folder].name} from {folder}")
        before = {path: fileset.snapshot(path) for path in map(str, tree.walk(folder))}
        uv.install_folder(wanted[folder])
        # What its own build has added there is no change.
        current[folder] = {path: before.get(path) or fileset.snapshot(path) for path in map(str, tree.walk(folder))}
    if wanted or old.folders:
        records.save(Copies(generation=environment.generation, folders=current), session.environment.record("folders"))

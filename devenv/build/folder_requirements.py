"""Installs the requirements that are local folders: as copies, and again when one of their files changes."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from devenv import records
from devenv.build.inputs import Change, Reach
from devenv.config import tree
from devenv.config.workspace import Environment
from devenv.inputs import fileset
from devenv.inputs.fileset import FileSet
from devenv.progress import Progress
from devenv.toolchain import venv_records

if TYPE_CHECKING:
    from devenv.toolchain.lockfile import PythonLock
    from devenv.toolchain.packages import Uv


class InstalledFolders(BaseModel, frozen=True, defer_build=True):
    """The files that each folder had when it was installed, in this `generation` of the venv."""

    generation: str = ""
    folders: dict[Path, FileSet] = {}


def recorded(environment: Environment) -> InstalledFolders:
    return records.load(InstalledFolders, environment.record("folders")) or InstalledFolders()


def _files(folder: Path) -> list[str]:
    return [str(path) for path in tree.walk(folder)]


def _changed(folder: Path, files: FileSet) -> list[str]:
    """The folder's files that differ from `files`, or are new."""
    return [*fileset.changed(files), *(path for path in _files(folder) if path not in files)]


def changes(environment: Environment) -> Iterator[Change]:
    """The files that have changed since their folder was installed."""
    for folder, files in recorded(environment).folders.items():
        yield from (Change(Reach.EVERY_PROGRAM, path) for path in _changed(folder, files))


def install(environment: Environment, uv: "Uv", lock: "PythonLock", progress: Progress) -> None:
    """Install the lock's folders that the venv lacks, or has an old copy of."""
    old, venv_record = recorded(environment), venv_records.recorded(environment)
    assert venv_record is not None
    wanted = {folder: package for package in lock.packages if (folder := uv.folder_of(package))}
    kept = old.folders if old.generation == venv_record.generation else {}
    installed = {folder: kept[folder] for folder in wanted if folder in kept and not _changed(folder, kept[folder])}
    outdated = [folder for folder in wanted if folder not in installed]
    if outdated:
        # The build may take headers or helpers from one of them, so it must start anew.
        venv_record = venv_records.start_generation(environment, venv_record)
    for folder in outdated:
        progress.start("packages", f"installing {wanted[folder].name} from {folder}")
        before = {path: fileset.snapshot(path) for path in _files(folder)}
        uv.install_folder(wanted[folder])
        # What its own build has added there is no change.
        installed[folder] = {path: before.get(path) or fileset.snapshot(path) for path in _files(folder)}
    if wanted or old.folders:
        record = InstalledFolders(generation=venv_record.generation, folders=installed)
        records.save(record, environment.record("folders"))

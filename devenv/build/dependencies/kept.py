"""The kept sources of requirements that are built in debug: their records, and what has changed in them."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from devenv import records
from devenv.build.dependencies import selection
from devenv.build.inputs import Change, Reach
from devenv.build.provenance import Artifact
from devenv.config import tree
from devenv.config.plan import Plan
from devenv.config.workspace import STATE, Environment
from devenv.files import display_path, write_atomic
from devenv.inputs import fileset
from devenv.inputs.fileset import FileSet
from devenv.inputs.stamps import stamp
from devenv.progress import Progress

_SOURCES = "sources"
# In the state folder. What is put here is the user's, so `clean` leaves it.
_SET_ASIDE = "edited-sources"


class KeptSources(BaseModel, frozen=True, defer_build=True):
    """The record of one requirement's sources, and of what was built from them. Sources go by relative paths."""

    # A digest of the locked package that they came from.
    origin: str
    # The files as they were after the last build, or after unpacking.
    files: FileSet
    # Those among them that a build has made, and those that the user has ever changed, added or removed.
    generated: frozenset[str] = frozenset()
    edited: frozenset[str] = frozenset()
    # Whether a file has changed while a build ran. Nothing tells whether the build or the user did that.
    may_have_other_edits: bool = False
    # Whether the venv may have a build of them in place of the locked wheel.
    is_installed: bool = False
    # A digest of the settings of the installed build. None unless that build is of `files`.
    settings: str | None = None
    artifacts: dict[Path, Artifact] = {}
    # The stamps of the installed binaries and of the package's `RECORD`.
    stamps: dict[Path, str] = {}

    @property
    def is_intact(self) -> bool:
        """Whether nothing has replaced what was installed."""
        return all(stamp(path) == old for path, old in self.stamps.items())


class AllKeptSources(BaseModel, frozen=True, defer_build=True):
    """The record of an environment's kept sources, by their packages' names."""

    packages: dict[str, KeptSources] = {}


def record_path(environment: Environment) -> Path:
    return environment.record("dependencies")


def recorded(environment: Environment) -> dict[str, KeptSources]:
    return (records.load(AllKeptSources, record_path(environment)) or AllKeptSources()).packages


def installed(environment: Environment) -> dict[str, KeptSources]:
    """The records of those whose debug build the venv may have."""
    return {name: record for name, record in recorded(environment).items() if record.is_installed}


def save(environment: Environment, name: str, record: KeptSources) -> None:
    records.save(AllKeptSources(packages={**recorded(environment), name: record}), record_path(environment))


def folder(environment: Environment, name: str) -> Path:
    """Where a requirement's sources are kept. The path has no version, so that a check can name it."""
    return environment.folder / _SOURCES / name


def package_of(file: Path) -> str | None:
    """The requirement among whose kept sources this file is."""
    if STATE not in file.parts:
        return None
    match file.parts[file.parts.index(STATE) + 1 :]:
        case ("envs", _, kind, name, _, *_) if kind == _SOURCES:
            return name
    return None


def _names_in(sources: Path) -> list[str]:
    return [str(path.relative_to(sources)) for path in tree.walk(sources)]


def snapshot(sources: Path) -> FileSet:
    """The files in a folder of sources, as they are now."""
    return {name: fileset.snapshot(str(sources / name)) for name in _names_in(sources)}


def changed_files(sources: Path, record: KeptSources) -> list[str]:
    """The files that have been edited, added or removed since the record was made."""
    differing = fileset.changed({str(sources / name): state for name, state in record.files.items()})
    added = (name for name in _names_in(sources) if name not in record.files)
    return [*(os.path.relpath(path, sources) for path in differing), *added]


def changes(plan: Plan, environment: Environment) -> Iterator[Change]:
    """Every reason to build a requirement in debug, or to put its wheel back."""
    present, wanted = installed(environment), selection.wanted(plan)
    for name in sorted(wanted - present.keys()):
        yield Change(Reach.NOTHING, reason=f"{name} is not built in debug yet")
    for name, record in present.items():
        sources = folder(environment, name)
        yield from (Change(Reach.EVERY_PROGRAM, str(sources / file)) for file in changed_files(sources, record))
        if record.settings is None:
            yield Change(Reach.EVERY_PROGRAM, reason=f"a build of {name} did not finish")
        if name not in wanted:
            yield Change(Reach.NOTHING, reason=f"{name} is no longer to be built in debug")
        elif not record.is_intact:
            yield Change(Reach.NOTHING, reason=f"the debug build of {name} has been replaced")


def watched_files(plan: Plan, environment: Environment) -> list[str]:
    """The files that `changes` depends on."""
    paths = [selection.record_path(plan.root), record_path(environment)]
    for name, record in installed(environment).items():
        paths += (folder(environment, name) / file for file in record.files)
        paths += record.stamps
    return list(map(str, paths))


def watched_folders(environment: Environment) -> list[str]:
    """The folders in which a new file would be a change."""
    files = (folder(environment, name) / file for name, each in installed(environment).items() for file in each.files)
    return sorted({str(file.parent) for file in files})


def discard(environment: Environment, name: str, progress: Progress) -> None:
    """Remove a requirement's sources. Those that the user may have edited are moved out of the environment instead."""
    sources, record = folder(environment, name), recorded(environment).get(name)
    if not sources.is_dir():
        return
    if record and not record.edited and not record.may_have_other_edits and not changed_files(sources, record):
        shutil.rmtree(sources)
        return
    destination = _free_folder(environment, name)
    shutil.move(sources, destination)
    progress.warn(f"the sources of {name} have changes, and are now in {display_path(destination, environment.root)}")


@contextlib.contextmanager
def edits_saved(environment: Environment, name: str, record: KeptSources, progress: Progress) -> Iterator[None]:
    """Keep a copy of each edited file that a build overwrites, as Cython does with its C."""
    sources = folder(environment, name)
    before = {file: (sources / file).read_bytes() for file in record.edited if (sources / file).is_file()}
    try:
        yield
    finally:
        for file, content in before.items():
            if not (sources / file).is_file() or (sources / file).read_bytes() != content:
                copy = _free_folder(environment, name) / file
                write_atomic(copy, content)
                where = display_path(copy, environment.root)
                progress.warn(f"{file} changed while {name} was built, and your earlier version is {where}")


def _free_folder(environment: Environment, name: str) -> Path:
    """An unused name for a folder of edited sources, outside the environment."""
    parent = environment.state / _SET_ASIDE
    parent.mkdir(exist_ok=True)
    candidates = (parent / f"{name}-{number}" for number in itertools.count(1))
    return next(path for path in candidates if not os.path.lexists(path))


def discard_all(environment: Environment, progress: Progress) -> None:
    """Call this before an environment is emptied, so that no edit is lost."""
    for sources in sorted((environment.folder / _SOURCES).glob("*")):
        discard(environment, sources.name, progress)

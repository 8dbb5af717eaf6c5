"""Brings the venv in line with the list of requirements to build in debug. It runs before the projects' build."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from devenv.binaries.elf import is_elf
from devenv.build import artifacts, editable, freshness
from devenv.build.dependencies import compile, kept, selection
from devenv.build.dependencies.compile import BuildArea
from devenv.build.dependencies.kept import KeptSources
from devenv.build.provenance import Artifact
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import BuildError, DevenvError, UsageError, suggest
from devenv.files import display_path, value_digest
from devenv.inputs.fileset import FileSet
from devenv.inputs.stamps import stamp
from devenv.progress import Progress, count
from devenv.toolchain import locking, package_sources, venv
from devenv.toolchain.lockfile import PythonLock, PythonPackage
from devenv.toolchain.packages import Uv

_STAGE = "packages"


def require_lock(plan: Plan, environment: Environment, names: set[str]) -> None:
    """Raise if there are requirements to build in debug, and this runtime has no lock to take their sources from."""
    if names and not environment.kind.uses_lock:
        name = min(names)
        raise UsageError(
            f"the `{environment.kind.runtime}` runtime installs no packages, so it cannot build {name} in debug",
            hint=f"use `--runtime local`, or {selection.how_to_drop(plan, name)}",
        )


def sync(plan: Plan, environment: Environment, names: set[str], progress: Progress, *, clean: bool = False) -> None:
    """Install a current debug build of each of these requirements, and put back the wheel of any other."""
    require_lock(plan, environment, names)
    present = kept.installed(environment)
    if not names and not present:
        return
    section = locking.stored(plan)
    assert section is not None
    assert section.python is not None
    builder = _Builder(plan, venv.installer(plan, environment, progress), section.python)
    packages = {name: builder.locked_package(name) for name in sorted(names)}
    for name in sorted(present.keys() - names):
        builder.restore_wheel(name, present[name])
    for name, package in packages.items():
        builder.update(name, package, clean=clean)


class _Builder:
    """Builds and installs requirements of one lock in one environment."""

    def __init__(self, plan: Plan, uv: Uv, lock: PythonLock) -> None:
        self._plan = plan
        self._uv = uv
        self._lock = lock
        self._environment = uv.environment
        self._progress = uv.progress
        self._locked: dict[str, PythonPackage] = {canonicalize_name(each.name): each for each in lock.packages}
        setup = freshness.current_setup(plan, uv.environment)
        self._settings = value_digest([setup.settings, setup.variables])

    def locked_package(self, name: str) -> PythonPackage:
        """The lock's entry for a name. Raises unless that has sources which can be built here."""
        inputs, drop = self._lock.inputs, selection.how_to_drop(self._plan, name)
        if name in inputs.built_here:
            raise UsageError(
                f"{name} is one of the workspace's own projects, which are always built in debug", hint=drop
            )
        if name in (inputs.from_conda or ()):
            hint = f"add it to `toolchain.pip` in {self._plan.source}, so that it comes from a Python index"
            raise UsageError(f"{name} is a conda package here, and has no locked sources", hint=hint)
        if name not in self._locked:
            hint = f"add it to `toolchain.pip`, or {drop}; {suggest(name, self._locked)}"
            raise UsageError(f"`{name}` is not a requirement, so it cannot be built in debug", hint=hint)
        package = self._locked[name]
        if folder := self._uv.folder_of(package):
            hint = f"add {display_path(folder, self._plan.root)} to `build.editable`, and {drop}"
            raise UsageError(f"{name} comes from a folder, which devenv can build where it is", hint=hint)
        if reason := package_sources.why_unsupported(package):
            raise UsageError(f"{name} cannot be built in debug, since {reason}", hint=drop)
        return package

    def _area(self, name: str) -> BuildArea:
        return BuildArea(self._environment.root, self._environment.name, name)

    def _save(self, name: str, record: KeptSources, **update: object) -> KeptSources:
        record = record.model_copy(update=update)
        kept.save(self._environment, name, record)
        return record

    def restore_wheel(self, name: str, record: KeptSources) -> None:
        """Install the package as the lock has it. Its sources stay, with any edits, for the next time."""
        if package := self._locked.get(name):
            self._progress.start(_STAGE, f"putting the locked wheel of {name} back")
            self._uv.reinstall(package)
            self._progress.done(_STAGE, f"{name} is the locked wheel again")
        self._area(name).remove()
        self._save(name, record, is_installed=False, settings=None, artifacts={}, stamps={})

    def update(self, name: str, package: PythonPackage, *, clean: bool) -> None:
        """Fetch, build and install one requirement, as far as that is needed."""
        sources, origin = kept.folder(self._environment, name), value_digest(package.model_dump())
        record = kept.recorded(self._environment).get(name)
        if record is None or record.origin != origin or not sources.is_dir():
            record = self._fetch(name, package, origin, was_installed=bool(record and record.is_installed))
        changed = kept.changed_files(sources, record)
        where = display_path(sources, self._plan.root)
        if record.settings == self._settings and record.is_intact and not changed and not clean:
            self._progress.done(_STAGE, f"{name} is built in debug from {where}")
            return
        self._progress.start(_STAGE, f"building {name} in debug")
        record = self._build(name, self._save(name, record, settings=None, edited=record.edited.union(changed)))
        edits = f", with {count(len(record.edited), 'edited file')}" if record.edited else ""
        self._progress.done(_STAGE, f"built {name} in debug from {where}{edits}")
        if not any(artifact.sources for artifact in record.artifacts.values()):
            self._progress.warn(f"the build of {name} compiled no native code through devenv")

    def _fetch(self, name: str, package: PythonPackage, origin: str, *, was_installed: bool) -> KeptSources:
        self._progress.start(_STAGE, f"fetching the sources of {name}")
        sources = kept.folder(self._environment, name)
        with tempfile.TemporaryDirectory(dir=self._environment.folder) as scratch:
            unpacked = Path(scratch, name)
            package_sources.fetch(self._uv, package, unpacked, otherwise=selection.how_to_drop(self._plan, name))
            kept.discard(self._environment, name, self._progress)
            sources.parent.mkdir(exist_ok=True)
            record = self._save(
                name, KeptSources(origin=origin, files=kept.snapshot(unpacked), is_installed=was_installed)
            )
            unpacked.rename(sources)
        return record

    def _build(self, name: str, record: KeptSources) -> KeptSources:
        sources, area = kept.folder(self._environment, name), self._area(name)
        # A build tool would take its earlier outputs for current, whatever the flags were.
        for file in record.generated - record.edited:
            (sources / file).unlink(missing_ok=True)
        record = self._save(name, record, files=kept.snapshot(sources))
        try:
            with (
                kept.edits_saved(self._environment, name, record, self._progress),
                compile.wheel(self._plan, self._uv, self._lock, area, sources) as wheel,
            ):
                record = self._save(name, record, is_installed=True)
                installed = editable.install_copies(self._uv, wheel)
        except DevenvError as error:
            raise self._failure(name, error) from None
        finally:
            record = self._save(name, _with_outputs(record, sources))
        units = area.journal.units()
        made = {path.resolve(): artifacts.describe(path, units, None) for path in filter(is_elf, installed)}
        outputs = (*made, *(file for file in installed if file.name == "RECORD"))
        return self._save(
            name,
            record,
            files=_as_compiled(record.files, sources, made.values()),
            settings=self._settings,
            artifacts=made,
            stamps={path: stamp(path) for path in outputs},
        )

    def _failure(self, name: str, error: DevenvError) -> BuildError:
        return BuildError(
            f"{name} could not be built in debug: {error.message}",
            hint=f"{error.hint}. To do without, {selection.how_to_drop(self._plan, name)}",
            excerpt=error.excerpt,
            log=error.log,
        )


def _with_outputs(record: KeptSources, sources: Path) -> KeptSources:
    """The record with what a build has written among the sources, which is no reason to build again."""
    before, after = record.files, kept.snapshot(sources)
    has_rewritten = any(file in after and after[file][1] != digest for file, (_, digest) in before.items())
    update = {
        "files": after,
        "generated": frozenset(after.keys() - before.keys()),
        "may_have_other_edits": record.may_have_other_edits or has_rewritten,
    }
    return record.model_copy(update=update)


def _as_compiled(files: FileSet, sources: Path, binaries: Iterable[Artifact]) -> FileSet:
    """The files with the hashes that the compiler saw, so that an edit made after it read one counts as a change."""
    result = dict(files)
    for binary in binaries:
        for path, digest in binary.sources.items():
            file = os.path.relpath(path, sources)
            if digest and file in files and files[file][1] != digest:
                result[file] = ("", digest)
    return result

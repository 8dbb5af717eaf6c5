"""Reads the journal that the compiler wrapper writes, and discards the outputs that it shows to be out of date."""

import functools
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from devenv import languages
from devenv.build.wrapper import records
from devenv.files import file_digest, write_atomic
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import is_within

# More changed files than this are a pull or a switch of branches, and not what the user is working on.
_MAX_EDITED_SOURCES = 12


class Unit(BaseModel, frozen=True, defer_build=True):
    """The record of one compiled source."""

    source: Path
    directory: Path
    arguments: tuple[str, ...]
    output: Path
    output_digest: str
    # The files that the compile read, with the hashes that they had then.
    depends: dict[str, str]
    # When the record was written, in nanoseconds.
    written: int
    # What the compiler got in place of the source: a unity file, or a copy of Cython's C.
    compiled_as: Path | None = None
    # For Cython's C: the sources that changed after it was generated, and the first line that an import runs.
    outdated: tuple[Path, ...] = ()
    entry: str = ""
    # In a fast build: the members of its unity group.
    group: tuple[str, ...] = ()
    # Its search for headers: the two arguments of `HeaderSearch.namesakes`, and the result.
    folders: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()
    namesakes: dict[str, str] = {}
    # Whether `depends` is known to have all that it read.
    is_complete: bool = False
    # Whether other compiles may take code from it that no debug information names, as from a crate or a Fortran module.
    is_shared: bool = False

    def finds_other_headers(self, search: HeaderSearch) -> bool:
        """Whether one of its includes might lead to another file now."""
        return search.namesakes(self.folders, self.names) != self.namesakes


class Link(BaseModel, frozen=True, defer_build=True):
    """The record of one linked binary."""

    output: Path
    digest: str
    written: int
    # The libraries, objects and scripts that the build did not make itself, with their hashes.
    inputs: dict[str, str] = {}
    # The objects that the build made without the wrapper.
    unrecorded: tuple[str, ...] = ()


class FailedCommand(BaseModel, frozen=True, defer_build=True):
    """The record of a compile of `sources`, or a link of `objects`, that failed."""

    output: Path
    sources: tuple[Path, ...]
    written: int
    objects: tuple[Path, ...] = ()


def _load(record: Path, written: int) -> dict[str, Any]:
    return {**json.loads(record.read_bytes()), "written": written}


@functools.lru_cache(maxsize=100_000)
def _load_unit(record: Path, written: int) -> Unit:
    """Parse a unit's record. A build asks for all units many times, so each is parsed again only if it is rewritten."""
    return Unit.model_validate(_load(record, written))


@dataclass(frozen=True)
class Journal:
    """The records of an environment's compiles and links."""

    folder: Path

    def _records(self, kind: str) -> Iterator[tuple[Path, int]]:
        """Each record of a kind, with the time when it was written."""
        for path in self.folder.glob(f"{kind}/*.json"):
            yield path, path.stat().st_mtime_ns

    def _all_units(self) -> list[Unit]:
        units = (_load_unit(path, written) for path, written in self._records(records.UNITS))
        return sorted(units, key=lambda unit: unit.written)

    def units(self) -> list[Unit]:
        """The compiles of each existing source, oldest first: those whose output still exists, or else the latest."""
        units = [unit for unit in self._all_units() if unit.source.exists()]
        with_output = {unit.source for unit in units if unit.output.exists()}
        latest = {unit.source: unit for unit in units}

        def counts(unit: Unit) -> bool:
            if unit.source in with_output:
                return unit.output.exists()
            return unit is latest[unit.source]

        return list(filter(counts, units))

    def links(self) -> list[Link]:
        """The last link of each binary, even of one that is gone."""
        return [Link.model_validate(_load(path, written)) for path, written in self._records(records.LINKS)]

    def linked(self) -> dict[Path, str]:
        """The binaries that were linked and still exist, with the hashes that they had then."""
        return {link.output: link.digest for link in self.links() if link.output.is_file()}

    def failures(self) -> list[FailedCommand]:
        """The commands that have failed since `begin`."""
        return [FailedCommand.model_validate(_load(path, written)) for path, written in self._records(records.FAILURES)]

    def begin(self) -> int:
        """Start a build: forget past failures, and return the time by the file system's clock."""
        failures = self.folder / records.FAILURES
        shutil.rmtree(failures, ignore_errors=True)
        failures.mkdir(parents=True)
        return failures.stat().st_mtime_ns

    def discard_outdated(self) -> None:
        """Remove each output whose inputs have changed, since build tools go by time and know only some inputs."""
        digest = functools.cache(file_digest)
        edited = self._discard_outdated_objects(digest)
        if 0 < len(edited) <= _MAX_EDITED_SOURCES:
            self._ungroup(edited)
        for link in self.links():
            if any(digest(path) != old for path, old in link.inputs.items()):
                self.discard(link.output, link.digest)

    def _discard_outdated_objects(self, digest: Callable[[str], str]) -> set[str]:
        """Remove the objects that are out of date, and return the members of unity groups that were edited."""
        search, binaries = HeaderSearch(), self.linked()
        edited = set()
        for unit in self._all_units():
            # A binary stays until a build has replaced it, so that a build that fails leaves one to debug.
            if unit.output in binaries or not unit.output.exists():
                continue
            changed = [path for path, old in unit.depends.items() if digest(path) != old]
            finds_other_headers = unit.finds_other_headers(search)
            if finds_other_headers:
                self._forget_precompiled_headers()
            if changed or finds_other_headers or not unit.is_complete:
                self.discard(unit.output, unit.output_digest)
                edited |= {str(Path(path).resolve()) for path in changed} & set(unit.group)
        return edited

    def discard(self, output: Path, digest: str) -> None:
        """Remove an output, unless it is outside the environment and someone else has written it since."""
        if is_within(output, self.folder.parent) or (digest and file_digest(output) == digest):
            output.unlink(missing_ok=True)

    def _forget_precompiled_headers(self) -> None:
        for record in (self.folder / records.FAST / records.PRECOMPILED_HEADERS).glob("*.json"):
            record.unlink()

    def _ungroup(self, sources: set[str]) -> None:
        """Take sources that are being worked on out of their unity groups, so that the next edit compiles one alone."""
        listing = self.folder / records.FAST / records.UNGROUPED
        ungrouped = set(sources)
        if listing.exists():
            ungrouped.update(json.loads(listing.read_bytes()))
        write_atomic(listing, json.dumps(sorted(ungrouped)))
        for unit in self.units():
            if not sources.isdisjoint(unit.group):
                self.discard(unit.output, unit.output_digest)

    def compile_commands(self) -> str:
        """The text of a `compile_commands.json` that has the latest compile of each source, except Rust's."""
        latest = {unit.source: unit for unit in self.units() if unit.source.suffix not in languages.RUST.sources}
        entries = [
            {"directory": str(latest[source].directory), "file": str(source), "arguments": latest[source].arguments}
            for source in sorted(latest)
        ]
        return json.dumps(entries, indent=1) + "\n"

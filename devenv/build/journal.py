"""Reads what the compiler wrapper wrote down, and discards the outputs that it shows to be out of date."""

import contextlib
import functools
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from devenv.files import file_digest, write_atomic
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import is_within

# More changed files than this are a pull or a switch of branches, and not what the user is working on.
_MOST_EDITED = 12


class Unit(BaseModel, frozen=True):
    """One compiled source. `depends` holds the hashes that its files had at the time.

    `folders`, `names` and `namesakes` describe its search for headers. It `is_complete` if all it read is known.
    """

    source: Path
    directory: Path
    arguments: tuple[str, ...]
    output: Path
    output_digest: str
    depends: dict[str, str]
    written: int
    compiled_as: Path | None = None
    outdated: tuple[Path, ...] = ()
    entry: str = ""
    group: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    names: frozenset[str] = frozenset()
    namesakes: dict[str, str] = {}
    is_complete: bool = False

    def finds_other_headers(self, search: HeaderSearch) -> bool:
        return search.namesakes(self.folders, self.names) != self.namesakes


class Link(BaseModel, frozen=True):
    """One linked binary, with the hashes of the libraries, objects and scripts that the build did not make itself."""

    output: Path
    digest: str
    written: int
    inputs: dict[str, str] = {}
    unrecorded: tuple[str, ...] = ()


class Failure(BaseModel, frozen=True):
    """A compile of `sources`, or a link of `objects`, that failed."""

    output: Path
    sources: tuple[Path, ...]
    written: int
    objects: tuple[Path, ...] = ()


@functools.lru_cache(maxsize=100_000)
def _unit(page: Path, written: int) -> Unit:
    return Unit.model_validate({**json.loads(page.read_bytes()), "written": written})


@dataclass(frozen=True)
class Journal:
    folder: Path

    def _pages(self, kind: str) -> list[dict[str, Any]]:
        pages = self.folder.glob(f"{kind}/*.json")
        return [json.loads(page.read_bytes()) | {"written": page.stat().st_mtime_ns} for page in pages]

    def _all_units(self) -> list[Unit]:
        pages = self.folder.glob("units/*.json")
        return sorted((_unit(page, page.stat().st_mtime_ns) for page in pages), key=lambda unit: unit.written)

    def units(self) -> list[Unit]:
        """Oldest first. For each source, the compiles whose output is still there, or else the latest."""
        units = [unit for unit in self._all_units() if unit.source.exists()]
        kept = {unit.source for unit in units if unit.output.exists()}
        latest = {unit.source: unit for unit in units}
        return [u for u in units if (u.output.exists() if u.source in kept else u is latest[u.source])]

    def links(self) -> list[Link]:
        return [Link.model_validate(page) for page in self._pages("links")]

    def linked(self) -> dict[Path, str]:
        """What was linked and is still there, with the hash that it had then."""
        return {link.output: link.digest for link in self.links() if link.output.is_file()}

    def failures(self) -> list[Failure]:
        return [Failure.model_validate(page) for page in self._pages("failed")]

    def begin(self) -> int:
        """Forget past failures, and return the time by the file system's clock."""
        shutil.rmtree(self.folder / "failed", ignore_errors=True)
        (self.folder / "failed").mkdir(parents=True)
        return (self.folder / "failed").stat().st_mtime_ns

    def discard_outdated(self) -> None:
        """Build tools go by time, and know only some inputs. An output whose inputs differ must not be reused."""
        digest, search, binaries = functools.cache(file_digest), HeaderSearch(), self.linked()
        edited = set()
        for unit in self._all_units():
            # A binary stays until a build has replaced it, so that a build that fails leaves one to debug.
            if unit.output in binaries or not unit.output.exists():
                continue
            changed = [path for path, old in unit.depends.items() if digest(path) != old]
            if unit.finds_other_headers(search):
                self._forget_precompiled_headers()
            elif unit.is_complete and not changed:
                continue
            self.discard(unit.output, unit.output_digest)
            edited |= {str(Path(path).resolve()) for path in changed} & set(unit.group)
        if 0 < len(edited) <= _MOST_EDITED:
            self._loosen(edited)
        self._discard_links(digest)

    def _discard_links(self, digest: Callable[[str], str]) -> None:
        for link in self.links():
            if any(digest(path) != old for path, old in link.inputs.items()):
                self.discard(link.output, link.digest)

    def discard(self, output: Path, digest: str) -> None:
        """Remove an output, unless it is outside the environment and someone else has written it since."""
        if is_within(output, self.folder.parent) or (digest and file_digest(output) == digest):
            with contextlib.suppress(FileNotFoundError):
                output.unlink()

    def _forget_precompiled_headers(self) -> None:
        for record in self.folder.glob("fast/headers/*.json"):
            record.unlink()

    def _loosen(self, sources: set[str]) -> None:
        """In a fast build, a file that is being worked on leaves its group, so that its next edit compiles it alone."""
        listing = self.folder / "fast" / "loose.json"
        before = json.loads(listing.read_bytes()) if listing.exists() else []
        write_atomic(listing, json.dumps(sorted({*before, *sources})))
        for unit in self.units():
            if not sources.isdisjoint(unit.group):
                self.discard(unit.output, unit.output_digest)

    def compile_commands(self) -> str:
        entries = {
            unit.source: {
                "directory": str(unit.directory),
                "file": str(unit.source),
                "arguments": unit.arguments,
            }
            for unit in self.units()
        }
        return json.dumps([entries[source] for source in sorted(entries)], indent=1) + "\n"

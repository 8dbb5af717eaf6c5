"""Reads what the compiler wrapper wrote down."""

import functools
import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from devenv.files import file_digest, value_digest, write_atomic

# More changed files than this are a pull or a switch of branches, and not what the user is working on.
_MOST_EDITED = 12


class Unit(BaseModel, frozen=True):
    """One compiled source. `depends` holds the hashes that its files had at the time."""

    source: Path
    directory: Path
    arguments: tuple[str, ...]
    output: Path
    output_digest: str
    depends: dict[Path, str]
    written: int
    compiled_as: Path | None = None
    outdated: tuple[Path, ...] = ()
    entry: str = ""
    group: tuple[str, ...] = ()


class Failure(BaseModel, frozen=True):
    """A compile of `sources`, or a link of `objects`, that failed."""

    output: Path
    sources: tuple[Path, ...]
    written: int
    objects: tuple[Path, ...] = ()


@functools.lru_cache(maxsize=100_000)
def _unit(page: Path, written: int) -> Unit:
    fields = json.loads(page.read_bytes())
    depends = {_path(name): digest for name, digest in fields.pop("depends").items()}
    return Unit.model_validate({**fields, "depends": {}, "written": written}).model_copy(update={"depends": depends})


# Units share most of their headers.
_path = functools.cache(Path)


@dataclass(frozen=True)
class Journal:
    folder: Path

    def _pages(self, kind: str) -> list[dict[str, Any]]:
        pages = self.folder.glob(f"{kind}/*.json")
        return [json.loads(page.read_bytes()) | {"written": page.stat().st_mtime_ns} for page in pages]

    def units(self) -> list[Unit]:
        """Oldest first, so that the latest compile of a source has the last word."""
        pages = self.folder.glob("units/*.json")
        units = sorted((_unit(page, page.stat().st_mtime_ns) for page in pages), key=lambda unit: unit.written)
        latest = {unit.source: unit for unit in units}
        return [u for u in units if u.source.exists() and (u is latest[u.source] or u.output.exists())]

    def linked(self) -> dict[Path, str]:
        """What was linked and is still there, with the hash that it had then."""
        return {path: page["digest"] for page in self._pages("links") if (path := Path(page["output"])).is_file()}

    def add_links(self, outputs: Iterable[Path]) -> None:
        """Record links that bypassed the wrapper."""
        for output in outputs:
            page = self.folder / "links" / f"{value_digest([str(output)])}.json"
            if not page.exists() or page.stat().st_mtime_ns < output.stat().st_mtime_ns:
                write_atomic(page, json.dumps({"output": str(output), "digest": file_digest(output)}))
                os.utime(page)

    def failures(self) -> list[Failure]:
        return [Failure.model_validate(page) for page in self._pages("failed")]

    def begin(self) -> int:
        """Forget past failures, and return the time by the file system's clock."""
        shutil.rmtree(self.folder / "failed", ignore_errors=True)
        (self.folder / "failed").mkdir(parents=True)
        return (self.folder / "failed").stat().st_mtime_ns

    def discard_outdated(self) -> None:
        """Build tools go by time, and some know no headers. An object whose files differ must not be reused."""
        digest = functools.cache(file_digest)
        edited = set()
        for unit in self.units():
            changed = [path for path, old in unit.depends.items() if digest(path) != old]
            if unit.output.suffix == ".o" and changed:
                unit.output.unlink(missing_ok=True)
                edited |= set(map(str, changed)) & set(unit.group)
        if 0 < len(edited) <= _MOST_EDITED:
            self._loosen(edited)

    def _loosen(self, sources: set[str]) -> None:
        """In a fast build, a file that is being worked on leaves its group, so that its next edit compiles it alone."""
        listing = self.folder / "fast" / "loose.json"
        before = json.loads(listing.read_bytes()) if listing.exists() else []
        write_atomic(listing, json.dumps(sorted({*before, *sources})))
        for unit in self.units():
            if not sources.isdisjoint(unit.group):
                unit.output.unlink(missing_ok=True)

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

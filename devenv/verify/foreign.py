"""Finds the sources that have changed since a binary was built, where no journal recorded its compiles."""

import functools
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.inputs.paths import STATE, is_users, is_within
from devenv.verify.source_search import project_files

# Reading which headers each unit used is too slow for the largest binaries.
_UNITS_WITH_HEADERS = 1000
_INCLUDE = re.compile(rb"""(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n\0]+)""")


def newer_sources(binary: Binary, file: Path | None, root: Path, *, known: Collection[Path]) -> list[Path]:
    """It goes by the compiler's own checksum where there is one, and else by time. The `known` files are left out."""
    if not binary.path.exists():
        return []
    recorded = {path.resolve() for path in known}
    units = [u for u in binary.units if u.source not in recorded and not _is_generated(u.source, recorded)]
    near = units if len(units) <= _UNITS_WITH_HEADERS else [unit for unit in units if unit.source == file]
    checksums = {path: md5 for files in binary.files_of(near).values() for path, md5 in files.items()}
    named = [*filter(None, [file]), *(unit.source for unit in units), *(p for p in checksums if _is_written(p, root))]
    if not binary.units and not recorded and is_users(binary.path, root):
        # With no debug information, the symbol table still has the sources' names.
        by_name = _by_name(root)
        named += (by_name[name][0] for name in sorted(binary.source_names) if len(by_name.get(name, ())) == 1)
    sources = [path for path in dict.fromkeys(named) if path not in recorded and path.is_absolute() and path.is_file()]
    if len(units) <= _UNITS_WITH_HEADERS:
        sources += (path for path in _included(sources, checksums, root) if path not in recorded)
    built = binary.path.stat().st_mtime_ns

    def has_changed(source: Path) -> bool:
        if checksum := checksums.get(source):
            return hashlib.md5(source.read_bytes(), usedforsecurity=False).digest() != checksum
        return source.stat().st_mtime_ns > built

    return list(filter(has_changed, sources))


def _is_written(path: Path, root: Path) -> bool:
    """Whether a header is the project's, or one beside the project. An upgrade of the system is no edit."""
    return is_users(path, root) or (root.parent != root.parent.parent and is_users(path, root.parent))


def _is_generated(source: Path, recorded: Collection[Path]) -> bool:
    """The wrapper's unity groups and copies of Cython's units, and nvcc's host code, stand for recorded files."""
    return bool(recorded) and ((STATE in source.parts and "journal" in source.parts) or ".cudafe1." in source.name)


@functools.cache
def _by_name(root: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in project_files(root):
        found[path.name].append(path)
    return dict(found)


def _included(sources: list[Path], in_dwarf: Collection[Path], root: Path) -> Iterator[Path]:
    """The headers that the sources include. Debug information leaves out one that has only macros, or device code."""
    folders = sorted({path.parent for path in in_dwarf if _is_written(path, root)})
    listed = defaultdict(list)
    for path in in_dwarf:
        listed[path.name].append(path)
    seen, waiting = set(sources), [path for path in sources if _is_written(path, root)]
    while waiting:
        includer = waiting.pop()
        for name in map(os.fsdecode, _INCLUDE.findall(includer.read_bytes())):
            is_listed = any(str(path).endswith(f"/{name}") for path in listed[os.path.basename(name)])
            places = [includer.parent] if is_listed else [includer.parent, *folders]
            found = _first_file(folder / name for folder in places)
            if not found and not is_listed:
                found = [p for p in _by_name(root).get(os.path.basename(name), ()) if str(p).endswith(f"/{name}")]
            for header in (path.resolve() for path in found):
                if header not in seen and header.is_file() and not is_within(header, "/usr/include"):
                    seen.add(header)
                    waiting.append(header)
                    yield header


def _first_file(paths: Iterable[Path]) -> list[Path]:
    return next(([path] for path in paths if os.path.isfile(path)), [])

"""Finds the sources that have changed since a binary was built, where no journal recorded its compiles."""

import functools
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.elf import Binary
from devenv.inputs.paths import STATE, is_users, is_within
from devenv.verify.source_search import project_files

# With more compile units than this, reading which headers each one used is too slow.
_MAX_UNITS_FOR_HEADERS = 1000
_INCLUDE = re.compile(rb"""(?m)^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n\0]+)""")


def find(binary: Binary, file: Path | None, root: Path, *, recorded: Collection[Path]) -> list[Path]:
    """The binary's sources that differ from the compiler's checksum, or that have none and are newer than the binary.

    `file` is a source that the binary is known to hold. The `recorded` files are left out: a journal covers them.
    """
    if not binary.path.exists():
        return []
    covered = {path.resolve() for path in recorded}
    units = _unrecorded_units(binary, covered)
    can_read_all_headers = len(units) <= _MAX_UNITS_FOR_HEADERS
    units_to_read = units if can_read_all_headers else [unit for unit in units if unit.source == file]
    checksums = {path: md5 for files in binary.files_of(units_to_read).values() for path, md5 in files.items()}

    candidates = [file] if file else []
    candidates += [unit.source for unit in units]
    candidates += [path for path in checksums if _is_editable(path, root)]
    if not binary.units and not covered and is_users(binary.path, root):
        candidates += _sources_in_symbol_table(binary, root)
    sources = [p for p in dict.fromkeys(candidates) if p not in covered and p.is_absolute() and p.is_file()]
    if can_read_all_headers:
        sources += [path for path in _included_headers(sources, checksums, root) if path not in covered]

    built_ns = binary.path.stat().st_mtime_ns
    return [source for source in sources if _has_changed(source, checksums.get(source), built_ns)]


def _has_changed(source: Path, md5: bytes | None, built_ns: int) -> bool:
    if md5:
        return hashlib.md5(source.read_bytes(), usedforsecurity=False).digest() != md5
    return source.stat().st_mtime_ns > built_ns


def _unrecorded_units(binary: Binary, recorded: Collection[Path]) -> list[CompileUnit]:
    if not recorded:
        return list(binary.units)
    return [unit for unit in binary.units if unit.source not in recorded and not _is_generated(unit.source)]


def _is_generated(source: Path) -> bool:
    """Whether a file stands for recorded ones: a unity group, a copy of a Cython unit, or nvcc's host code."""
    is_from_wrapper = STATE in source.parts and "journal" in source.parts
    return is_from_wrapper or ".cudafe1." in source.name


def _is_editable(path: Path, root: Path) -> bool:
    """Whether a file is the project's, or lies beside the project. An upgrade of the system is no edit."""
    if is_users(path, root):
        return True
    is_top_level_folder = root.parent == root.parent.parent
    return not is_top_level_folder and is_users(path, root.parent)


def _sources_in_symbol_table(binary: Binary, root: Path) -> Iterator[Path]:
    """The sources of a binary with no debug information, where a name in its symbol table fits only one file."""
    for name in sorted(binary.source_names):
        paths = _project_files_by_name(root).get(name, [])
        if len(paths) == 1:
            yield paths[0]


def _group_by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        groups[path.name].append(path)
    return dict(groups)


@functools.cache
def _project_files_by_name(root: Path) -> dict[str, list[Path]]:
    return _group_by_name(project_files(root))


def _included_headers(sources: list[Path], in_debug_info: Collection[Path], root: Path) -> Iterator[Path]:
    """The headers that the sources include, directly or not.

    Debug information leaves out a header that has only macros, or only device code.
    """
    search = _HeaderSearch(in_debug_info, root)
    visited = set(sources)
    pending = [path for path in sources if _is_editable(path, root)]
    while pending:
        includer = pending.pop()
        for name in _INCLUDE.findall(includer.read_bytes()):
            for header in map(Path.resolve, search.find(os.fsdecode(name), includer)):
                if header not in visited and header.is_file() and not is_within(header, "/usr/include"):
                    visited.add(header)
                    pending.append(header)
                    yield header


class _HeaderSearch:
    """Finds the file of an `#include` without the compiler's search path, from the files in the debug information."""

    def __init__(self, in_debug_info: Collection[Path], root: Path) -> None:
        self._root = root
        self._in_debug_info = _group_by_name(in_debug_info)
        self._folders = sorted({path.parent for path in in_debug_info if _is_editable(path, root)})

    def find(self, name: str, includer: Path) -> list[Path]:
        """The files that `name` may mean, apart from one that the debug information already lists."""
        if os.path.isfile(includer.parent / name):
            return [includer.parent / name]
        if _ending_with(name, self._in_debug_info):
            return []
        for folder in self._folders:
            if os.path.isfile(folder / name):
                return [folder / name]
        return _ending_with(name, _project_files_by_name(self._root))


def _ending_with(name: str, files_by_name: dict[str, list[Path]]) -> list[Path]:
    return [path for path in files_by_name.get(os.path.basename(name), []) if str(path).endswith(f"/{name}")]

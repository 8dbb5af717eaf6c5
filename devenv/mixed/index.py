"""The user's functions in a binary: where each begins, and where its first line does."""

import bisect
import contextlib
import functools
import marshal
from pathlib import Path

from devenv.binaries import dwarf
from devenv.binaries.elf import DAMAGED, Binary
from devenv.binaries.lines import Table
from devenv.config.workspace import cache_folder
from devenv.files import value_digest, write_atomic
from devenv.inputs.stamps import stamp
from devenv.mixed.glue import Glue
from devenv.toolchain import cache_folders

# Where its first line begins, and the file and line of its head.
Function = tuple[int, str, int]

_FORMAT = 2
# A smaller binary is read faster than a cache is worth keeping.
_CACHED_FROM = 1 << 18


def functions(path: Path, glue: Glue) -> dict[int, Function]:
    """Offsets from the file's first mapped byte. Empty for a binary with none of the user's code."""
    return _functions(path, now, glue) if (now := stamp(path)) else {}


@functools.cache
def _functions(path: Path, state: str, glue: Glue) -> dict[int, Function]:
    binary = Binary(path)
    # One file for each binary, so that a rebuild replaces it.
    cache = cache_folder() / "functions" / value_digest(str(path))
    key = value_digest([_FORMAT, state, glue.rules.model_dump(), glue.root])
    with contextlib.suppress(OSError, ValueError, EOFError, TypeError):
        stored_key, stored = marshal.loads(cache.read_bytes())
        if stored_key == key:
            return dict(stored)
    found: dict[int, Function] = {}
    with contextlib.suppress(*DAMAGED):
        found = _read(binary, glue)
        if (lines := binary.dwarf("line"))[2] - lines[1] >= _CACHED_FROM:
            with contextlib.suppress(OSError):
                cache_folders.claim("functions")
                write_atomic(cache, marshal.dumps((key, found)))
    return found


def _read(binary: Binary, glue: Glue) -> dict[int, Function]:
    is_glue = functools.cache(glue.has_file)
    tables = (dwarf.line_table(binary.dwarf, unit) for unit in binary.units)
    own = [
        (table, files) for table in tables if table and (files := table.numbers(lambda path: not is_glue(str(path))))
    ]
    if not own:
        return {}
    symbols = Binary(binary.debug_file or binary.path).function_symbols
    starts = sorted(symbols)
    rows: dict[int, list[tuple[int, int, str]]] = {}
    for table, files in own:
        _collect(table, files, starts, symbols, rows)
    base = binary.first_address
    return {
        start - base: (_body(start, found, symbols[start][0]) - base, found[0][2], found[0][1])
        for start, found in rows.items()
        # Optimised glue may have the user's code inlined. Only Cython's functions begin outside their source.
        if (found[0][0] == start or "__pyx_" in symbols[start][0]) and not glue.passes(symbols[start][0])
    }


def _collect(
    table: Table,
    files: set[int],
    starts: list[int],
    symbols: dict[int, tuple[str, int]],
    rows: dict[int, list[tuple[int, int, str]]],
) -> None:
    """Adds each function's rows in the user's files. The first unit that has a function has all of it."""
    start = end = 0
    names = {number: str(table.path(number)) for number in files}
    found: list[tuple[int, int, str]] = []
    for address, file, line in table.rows(files):
        if file in files and line:
            if not start <= address < end:
                start = starts[bisect.bisect_right(starts, address) - 1]
                end = start + symbols[start][1]
                found = rows.setdefault(start, []) if start <= address < end and start not in rows else []
            found.append((address, line, names[file]))


def _body(start: int, rows: list[tuple[int, int, str]], symbol: str) -> int:
    """Just past the prologue. In Cython, the `def` line also has the code that comes before the first statement."""
    later = (address for address, line, _ in rows if address > start and ("__pyx_" not in symbol or line > rows[0][1]))
    return next(later, start) if rows[0][0] == start else rows[0][0]

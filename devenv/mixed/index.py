"""An index of the user's functions in a binary: where each begins, and where its first line does."""

import bisect
import functools
import marshal
import re
from collections.abc import Iterable
from pathlib import Path

from devenv import languages
from devenv.binaries import dwarf
from devenv.binaries.elf import DAMAGED, Binary
from devenv.binaries.lines import Table
from devenv.config.workspace import cache_folder
from devenv.files import value_digest, write_atomic
from devenv.inputs.stamps import stamp
from devenv.log import suppress
from devenv.mixed.glue import Glue
from devenv.toolchain import cache_folders

# A function: the offset of its first line's code, and the file and line of its head. A tuple is quick to cache.
Function = tuple[int, str, int]

_FORMAT = 4
_DEVICE_STUB = re.compile(r"_ZL?(?P<length>\d+)(?P<rest>__device_stub_.*)")
_ONLY_ATTRIBUTE = re.compile(rb"\s*#\[(?!.*\bfn\b)")
# A smaller binary is read faster than a cache is worth keeping.
_CACHED_FROM = 1 << 18


def functions(path: Path, glue: Glue) -> dict[int, Function]:
    """The user's functions, by their offsets from the file's first mapped byte."""
    state = stamp(path)
    return _functions(path, state, glue) if state else {}


def users_functions(path: Path, glue: Glue) -> dict[int, Function]:
    """Like `functions`, without reading a library of the system or the toolchain."""
    return {} if glue.is_system(path) else functions(path, glue)


@functools.cache
def _functions(path: Path, state: str, glue: Glue) -> dict[int, Function]:
    binary = Binary(path)
    # One file for each binary, so that a rebuild replaces it.
    cache = cache_folder() / "functions" / value_digest(str(path))
    key = value_digest([_FORMAT, state, glue.rules.model_dump(), glue.root, glue.folders])
    with suppress(OSError, ValueError, EOFError, TypeError):
        stored_key, stored = marshal.loads(cache.read_bytes())
        if stored_key == key:
            return dict(stored)
    found: dict[int, Function] = {}
    with suppress(*DAMAGED):
        found = _read(binary, glue)
        _, start, end = binary.dwarf("line")
        if end - start >= _CACHED_FROM:
            with suppress(OSError):
                cache_folders.claim("functions")
                write_atomic(cache, marshal.dumps((key, found)))
    return found


def _read(binary: Binary, glue: Glue) -> dict[int, Function]:
    is_glue = functools.cache(glue.has_file)
    # Each line table that names files of the user's, with the numbers of those files.
    own: list[tuple[Table, set[int]]] = []
    for unit in binary.units:
        table = dwarf.line_table(binary.dwarf, unit)
        if table and (files := table.numbers(lambda path: not is_glue(str(path)))):
            own.append((table, files))
    if not own:
        return {}
    symbols = Binary(binary.debug_file or binary.path).function_symbols
    starts = sorted(symbols)
    rows: dict[int, list[tuple[int, int, str]]] = {}
    for table, files in own:
        _collect(table, files, starts, symbols, rows)
    base = binary.first_address
    found: dict[int, Function] = {}
    attribute_lines = functools.cache(_attribute_lines)
    stubs = _kernel_stubs(name for name, _ in symbols.values())
    for start, own_rows in rows.items():
        symbol = symbols[start][0]
        if symbol in stubs:
            continue
        first_address, first_line, file = own_rows[0]
        # Optimised glue may have the user's code inlined. Only Cython's functions begin outside their source.
        begins_in_source = first_address == start or "__pyx_" in symbol
        if begins_in_source and not glue.passes(symbol) and first_line not in attribute_lines(file):
            found[start - base] = (_body(start, own_rows, symbol) - base, file, first_line)
    return found


def _kernel_stubs(symbols: Iterable[str]) -> set[str]:
    """The host functions that nvcc writes under the names of kernels. Each calls one whose name holds its symbol."""
    found = set()
    for stub in filter(None, map(_DEVICE_STUB.match, symbols)):
        symbol = stub["rest"][: int(stub["length"])].removeprefix("__device_stub_")
        found.add(symbol)
        # A kernel that is `extern "C"` has a plain symbol.
        if plain := re.match(r"_Z(\d+)(.*)", symbol):
            found.add(plain[2][: int(plain[1])])
    return found


def _attribute_lines(file: str) -> set[int]:
    """The lines of a Rust file such as `#[pyfunction]`. A function that begins on one was written by that macro."""
    if not file.endswith(languages.RUST.sources):
        return set()
    with open(file, "rb") as stream:
        return {number for number, line in enumerate(stream, 1) if _ONLY_ATTRIBUTE.match(line)}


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
    """The address just past a function's prologue."""
    first_address, head_line, _ = rows[0]
    if first_address != start:
        return first_address
    for address, line, _ in rows:
        # In Cython, the `def` line also has the code that comes before the first statement.
        if address > start and ("__pyx_" not in symbol or line > head_line):
            return address
    return start

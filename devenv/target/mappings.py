"""The files that are mapped into a process, and where."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# The kernel puts this after the path of a mapped file that has been deleted or replaced.
DELETED = " (deleted)"
_C_LIBRARY = re.compile(r"(libc|libpthread)[.-]|ld-musl")


@dataclass(frozen=True)
class FileMapping:
    """A range of addresses that shows a part of a file."""

    start: int
    end: int
    offset: int
    is_code: bool
    path: Path


def binary_at(mappings: Iterable[FileMapping], address: int) -> Path | None:
    """The file that is mapped at an address."""
    return next((mapping.path for mapping in mappings if mapping.start <= address < mapping.end), None)


def load_addresses(mappings: Iterable[FileMapping]) -> dict[Path, int]:
    """Each file that has code in the process, with the address of its first byte."""
    found: dict[Path, int] = {}
    base = 0
    previous: FileMapping | None = None
    for mapping in mappings:
        continues_previous = previous is not None and (previous.path, previous.end) == (mapping.path, mapping.start)
        if mapping.offset == 0 and not continues_previous:
            base = mapping.start
        # A library that makes backtraces maps files a second time to read them, so the base before the code counts.
        if mapping.is_code:
            found.setdefault(mapping.path, base)
        previous = mapping
    return found


def is_c_library(binary: Path) -> bool:
    return _C_LIBRARY.match(binary.name) is not None

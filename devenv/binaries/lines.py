"""DWARF's line tables: the files that a unit was made from, and the line of each address."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from devenv.binaries.encoding import LEB, Bytes, Cursor, Sections

_PATH, _FOLDER, _MD5 = 1, 2, 5
# A line program's instructions that set the address or the discriminator, or add a fixed amount to the address.
_LONG = rb"\x00\x09\x02.{8}|\x00[\x02-\x05]\x04%b|\x09.." % LEB
# A run of those that have no operand, and any one of those that have.
_SHORT = rb"[\x01\x06-\x08\x0a\x0b\x0d-\xff]*"
_WITH_OPERAND = rb"[\x02-\x05\x0c]%b|%b" % (LEB, _LONG)
# Python 3.11.2 gets possessive quantifiers wrong, and `re` keeps a record of each repetition of a plain group. So this
# takes a bounded number of instructions, and the sequence's end if that is next. It cannot fail, so never backtracks.
_INSTRUCTIONS = re.compile(rb"%b(?:(?:%b)%b){0,256}(\x00\x01\x01)?" % (_SHORT, _WITH_OPERAND, _SHORT), re.DOTALL)
# A switch of the file before any instruction that adds a row.
_SWITCHES_AT_ONCE = re.compile(rb"(?:[\x02\x03\x05\x0c]%b|%b|[\x06-\x08\x0a\x0b]){0,256}\x04" % (LEB, _LONG), re.DOTALL)


def _sequence_end(data: Bytes, start: int, limit: int) -> int | None:
    """Where the sequence at `start` ends. None if it has no end, or has an instruction that is not known here."""
    while (found := _INSTRUCTIONS.match(data, start, limit)) and found.end() > start:
        start = found.end()
        if found[1]:
            return start
    return None


@functools.lru_cache(maxsize=4)
def _switches(files: frozenset[int]) -> re.Pattern[bytes]:
    """It goes by the first byte of a file's number, so it may also match where there is no such switch."""
    firsts = bytes({number if number < 0x80 else number & 0x7F | 0x80 for number in files})
    return re.compile(b"\x04[%b]" % re.escape(firsts))


@functools.lru_cache(maxsize=16384)
def real_path(*parts: str) -> Path:
    """A path that the build mapped away stays relative."""
    joined = os.path.join(*parts)
    return Path(os.path.realpath(joined) if joined.startswith("/") else os.path.normpath(joined))


class Table:
    """`base` is the folder of the compile. Files are numbered as the rows number them."""

    def __init__(self, sections: Sections, offset: int, base: str = "") -> None:
        self._cursor = cursor = Cursor(sections, "line", offset)
        self._base = base
        self._end = cursor.length()
        self.next_offset = self._end - cursor.start
        version = cursor.number(2)
        cursor.take(2 if version >= 5 else 0)
        self._program = cursor.number(cursor.offset_size) + cursor.at
        self._step = cursor.number(1)
        cursor.take(2 if version >= 4 else 1)
        self._line_base = int.from_bytes(cursor.take(1), signed=True)
        self._line_range = cursor.number(1)
        self._operands = cursor.take(cursor.number(1) - 1)
        if version >= 5:
            self._folders = [os.fsdecode(_bytes(entry[_PATH])) for entry in self._entries()]
            self._files = dict(enumerate(self._entries()))
        else:
            self._folders = ["", *map(os.fsdecode, iter(cursor.text, b""))]
            listed = (
                {_PATH: n, _FOLDER: cursor.leb(), 3: cursor.leb(), 4: cursor.leb()} for n in iter(cursor.text, b"")
            )
            self._files = dict(enumerate(listed, 1))  # type: ignore[arg-type]

    def _entries(self) -> list[dict[int, int | bytes]]:
        cursor = self._cursor
        layout = [(cursor.leb(), cursor.leb()) for _ in range(cursor.number(1))]
        return [{kind: cursor.value(form) for kind, form in layout} for _ in range(cursor.leb())]

    def path(self, number: int) -> Path:
        entry = self._files[number]
        return real_path(self._base, self._folders[int(entry.get(_FOLDER, 0))], os.fsdecode(_bytes(entry[_PATH])))

    def files(self, name: str = "") -> dict[Path, bytes]:
        """Each file, or each with this name, with its MD5 where the compiler recorded one."""
        found: dict[Path, bytes] = {}
        wanted = os.fsencode(name)
        for number, entry in self._files.items():
            if not name or _bytes(entry[_PATH]).rpartition(b"/")[2] == wanted:
                path = self.path(number)
                found[path] = found.get(path) or _bytes(entry.get(_MD5, b""))
        return found

    def numbers(self, wanted: Callable[[Path], bool]) -> set[int]:
        return {number for number in self._files if wanted(self.path(number))}

    def _skip(self, files: set[int]) -> None:
        """Move past the sequences that never switch to one of these files. Most of a C++ unit's are templates'."""
        cursor = self._cursor
        switches = _switches(frozenset(files))
        while end := _sequence_end(cursor.data, cursor.at, self._end):
            begins_in_first = 1 in files and not _SWITCHES_AT_ONCE.match(cursor.data, cursor.at, end)
            if begins_in_first or switches.search(cursor.data, cursor.at, end):
                return
            cursor.at = end

    def rows(self, files: set[int] | None = None) -> Iterator[tuple[int, int, int]]:
        """Each row's address, file number and line. With `files`, rows of other files may be left out."""
        cursor, data, first_special = self._cursor, self._cursor.data, len(self._operands) + 1
        step, line_base, line_range = self._step, self._line_base, self._line_range
        cursor.at = self._program
        address, file, line = 0, 1, 1
        if files := files if first_special == 13 else None:
            self._skip(files)
        while cursor.at < self._end:
            code = data[cursor.at]
            cursor.at += 1
            if code >= first_special:
                advance, change = divmod(code - first_special, line_range)
                address, line = address + advance * step, line + line_base + change
                yield address, file, line
            elif code == 0:
                body = cursor.take(cursor.leb())
                if body[:1] == b"\1":
                    address, file, line = 0, 1, 1
                    if files:
                        self._skip(files)
                elif body[:1] == b"\2":
                    address = int.from_bytes(body[1:], "little")
            elif code == 1:
                yield address, file, line
            elif code == 2:
                address += cursor.leb() * step
            elif code == 3:
                line += cursor.leb(signed=True)
            elif code == 4:
                file = cursor.leb()
            elif code == 8:
                address += (255 - first_special) // line_range * step
            elif code == 9:
                address += cursor.number(2)
            else:
                for _ in range(self._operands[code - 1]):
                    cursor.leb()


def _bytes(value: int | bytes) -> bytes:
    return value if isinstance(value, bytes) else b""


def tables(sections: Sections) -> Iterator[Table]:
    """Every table, also where no unit points to it."""
    _, start, end = sections("line")
    offset = 0
    while start + offset < end:
        yield (table := Table(sections, offset))
        offset = table.next_offset

"""Reads DWARF's line tables: the files that a unit was made from, and the line of each address."""

import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from devenv.binaries.encoding import LEB, LEB_BITS, LEB_CONTINUES, Bytes, Cursor, Sections

# The parts of a file's entry, `DW_LNCT_*`.
_PATH, _FOLDER, _TIMESTAMP, _SIZE, _MD5 = 1, 2, 3, 4, 5
# A line program's standard opcodes, `DW_LNS_*`, and its extended ones, `DW_LNE_*`.
_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _CONST_ADD_PC, _FIXED_ADVANCE_PC = 0, 1, 2, 3, 4, 8, 9
_END_SEQUENCE, _SET_ADDRESS = b"\1", b"\2"
# The special opcodes each add a row. The patterns below hold only where they begin at the usual number.
_USUAL_FIRST_SPECIAL, _LAST_SPECIAL = 13, 255
# The file that every sequence begins in.
_FIRST_FILE = 1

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
    """A pattern for a switch to one of these files. It tests only a number's first byte, so it may match too much."""
    firsts = bytes({number if number < LEB_CONTINUES else number & LEB_BITS | LEB_CONTINUES for number in files})
    return re.compile(b"\x04[%b]" % re.escape(firsts))


@functools.lru_cache(maxsize=16384)
def real_path(*parts: str) -> Path:
    """Join a recorded path's parts and resolve its links. One that the build mapped away stays relative."""
    joined = os.path.join(*parts)
    return Path(os.path.realpath(joined) if joined.startswith("/") else os.path.normpath(joined))


class Table:
    """One compile unit's line table. `base` is the folder of the compile. Files are numbered as in the rows."""

    def __init__(self, sections: Sections, offset: int, base: str = "") -> None:
        self._cursor = cursor = Cursor(sections, "line", offset)
        self._base = base
        self._end = cursor.unit_end()
        self.next_offset = self._end - cursor.start
        version = cursor.number(2)
        if version >= 5:
            cursor.take(2)  # address_size and segment_selector_size
        header_length = cursor.number(cursor.offset_size)
        self._program = cursor.position + header_length
        self._step = cursor.number(1)
        if version >= 4:
            cursor.take(1)  # maximum_operations_per_instruction
        cursor.take(1)  # default_is_stmt
        self._line_base = int.from_bytes(cursor.take(1), signed=True)
        self._line_range = cursor.number(1)
        self._operand_counts = cursor.take(cursor.number(1) - 1)
        if version >= 5:
            self._folders = [os.fsdecode(_bytes(entry[_PATH])) for entry in self._entries()]
            self._files = dict(enumerate(self._entries()))
        else:
            self._folders = ["", *map(os.fsdecode, iter(cursor.text, b""))]
            self._files = dict(enumerate(self._files_before_version_5(), 1))

    def _entries(self) -> list[dict[int, int | bytes]]:
        """Read a list of folders or files, which from DWARF 5 on begins with its own layout."""
        cursor = self._cursor
        layout = [(cursor.leb(), cursor.leb()) for _ in range(cursor.number(1))]
        return [{kind: cursor.value(form) for kind, form in layout} for _ in range(cursor.leb())]

    def _files_before_version_5(self) -> Iterator[dict[int, int | bytes]]:
        cursor = self._cursor
        while name := cursor.text():
            yield {_PATH: name, _FOLDER: cursor.leb(), _TIMESTAMP: cursor.leb(), _SIZE: cursor.leb()}

    def path(self, number: int) -> Path:
        """The path of the file with this number."""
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
        """The numbers of the files whose paths are wanted."""
        return {number for number in self._files if wanted(self.path(number))}

    def _skip(self, files: set[int]) -> None:
        """Move past the sequences that never switch to one of these files. Most of a C++ unit's are templates'."""
        cursor = self._cursor
        switches = _switches(frozenset(files))
        while end := _sequence_end(cursor.data, cursor.position, self._end):
            begins_in_first = _FIRST_FILE in files and not _SWITCHES_AT_ONCE.match(cursor.data, cursor.position, end)
            if begins_in_first or switches.search(cursor.data, cursor.position, end):
                return
            cursor.position = end

    def rows(self, files: set[int] | None = None) -> Iterator[tuple[int, int, int]]:
        """Each row's address, file number and line. With `files`, rows of other files may be left out."""
        cursor, data, first_special = self._cursor, self._cursor.data, len(self._operand_counts) + 1
        step, line_base, line_range = self._step, self._line_base, self._line_range
        cursor.position = self._program
        address, file, line = 0, _FIRST_FILE, 1
        if first_special != _USUAL_FIRST_SPECIAL:
            files = None
        if files:
            self._skip(files)
        while cursor.position < self._end:
            code = data[cursor.position]
            cursor.position += 1
            if code >= first_special:
                advance, change = divmod(code - first_special, line_range)
                address, line = address + advance * step, line + line_base + change
                yield address, file, line
            elif code == _EXTENDED:
                body = cursor.take(cursor.leb())
                if body[:1] == _END_SEQUENCE:
                    address, file, line = 0, _FIRST_FILE, 1
                    if files:
                        self._skip(files)
                elif body[:1] == _SET_ADDRESS:
                    address = int.from_bytes(body[1:], "little")
            elif code == _COPY:
                yield address, file, line
            elif code == _ADVANCE_PC:
                address += cursor.leb() * step
            elif code == _ADVANCE_LINE:
                line += cursor.leb(signed=True)
            elif code == _SET_FILE:
                file = cursor.leb()
            elif code == _CONST_ADD_PC:
                address += (_LAST_SPECIAL - first_special) // line_range * step
            elif code == _FIXED_ADVANCE_PC:
                address += cursor.number(2)
            else:
                for _ in range(self._operand_counts[code - 1]):
                    cursor.leb()


def _bytes(value: int | bytes) -> bytes:
    return value if isinstance(value, bytes) else b""


def tables(sections: Sections) -> Iterator[Table]:
    """Every table, also where no unit points to it."""
    _, start, end = sections("line")
    offset = 0
    while start + offset < end:
        table = Table(sections, offset)
        yield table
        offset = table.next_offset

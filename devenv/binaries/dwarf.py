"""Facts from DWARF: a binary's compile units, and the files that each was made from."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from devenv.binaries import lines
from devenv.binaries.encoding import IMPLICIT_CONSTANT, INDEXED_STRINGS, LEB, Cursor, Sections

_LEVEL = re.compile(r"(?<!\S)-O(\w*)")
_NAME, _LINES, _FOLDER, _PRODUCER, _STRING_BASE, _LOCATION_LISTS = 0x03, 0x10, 0x1B, 0x25, 0x72, 0x8C
_DWO_NAMES = (0x76, 0x2130)
# What follows an abbreviation's code: its tag, a flag, and its attributes with their forms. Any bytes can be read in
# only one way, so a failure takes linear time. The bound, far above DWARF's number of attributes, limits memory.
_ABBREVIATION = re.compile(rb"%b.(?:(?!\0\0)%b(?:\x21|(?!\x21))%b){0,4096}\0\0" % (LEB, LEB, LEB), re.DOTALL)


@dataclass(frozen=True)
class CompileUnit:
    """`source` is relative if the build mapped its paths away. `dwo` is where split debug information should be.

    `written` is the source's path as the compiler had it, with any symlink.
    """

    offset: int
    source: Path
    producer: str
    dwo: Path | None
    has_location_lists: bool
    written: str = ""
    folder: str = ""
    line_table: int | None = None

    @property
    def optimisation(self) -> str:
        """The last -O flag, unless it is -O0. clang records no flags, but lists locations only when it optimises."""
        levels = _LEVEL.findall(self.producer)
        if levels:
            return "" if levels[-1] == "0" else f"-O{levels[-1]}"
        return "optimisation" if self.has_location_lists else ""

    @property
    def has_only_lines(self) -> bool:
        levels = re.findall(r"(?<!\S)-g(?:gdb)?(\d|line-tables-only|)(?!\S)", self.producer)
        return bool(levels) and levels[-1] in ("1", "line-tables-only")


def _layout(sections: Sections, offset: int, code: int) -> Iterator[tuple[int, int]]:
    """The attributes of one abbreviation, each with its form."""
    cursor = Cursor(sections, "abbrev", offset)
    while cursor.leb() != code:
        skipped = _ABBREVIATION.match(cursor.data, cursor.at, cursor.end)
        if skipped is None:
            raise ValueError(f"there is no abbreviation {code}")
        cursor.at = skipped.end()
    cursor.leb()
    cursor.take(1)
    while (pair := (cursor.leb(), cursor.leb())) != (0, 0):
        if pair[1] == IMPLICIT_CONSTANT:
            cursor.leb()
        else:
            yield pair


def _top_entry(cursor: Cursor) -> dict[int, int | bytes]:
    """The attributes of the entry that describes a unit. The cursor is just past the unit's length."""
    if cursor.number(2) >= 5:
        kind, cursor.address_size, offset = cursor.number(1), cursor.number(1), cursor.number(cursor.offset_size)
        if kind in (2, 6):
            return {}
        cursor.take(8 if kind in (4, 5) else 0)
    else:
        offset, cursor.address_size = cursor.number(cursor.offset_size), cursor.number(1)
    code = cursor.leb()
    layout = dict(_layout(cursor.sections, offset, code)) if code else {}
    entry = {name: cursor.value(form) for name, form in layout.items()}
    for name in (name for name, form in layout.items() if form in INDEXED_STRINGS):
        place = int(entry.get(_STRING_BASE, 8)) + int(entry[name]) * cursor.offset_size
        start = Cursor(cursor.sections, "str_offsets", place).number(cursor.offset_size)
        entry[name] = Cursor(cursor.sections, "str", start).text()
    return entry


def units(sections: Sections) -> Iterator[CompileUnit]:
    cursor = Cursor(sections, "info")
    while cursor.at < cursor.end:
        offset, end = cursor.at - cursor.start, cursor.length()
        entry = _top_entry(cursor)
        cursor.at = end
        text = {name: os.fsdecode(value) for name, value in entry.items() if isinstance(value, bytes)}
        folder, name = text.get(_FOLDER, ""), text.get(_NAME, "")
        dwo = next((text[key] for key in _DWO_NAMES if key in text), "")
        table = int(entry[_LINES]) if _LINES in entry else None
        # A split unit keeps its name in the .dwo file, but its line table has it too.
        if not name and dwo and table is not None:
            name = str(next(iter(lines.Table(sections, table, folder).files()), ""))
        if name:
            yield CompileUnit(
                offset,
                lines.real_path(folder, name),
                text.get(_PRODUCER, ""),
                lines.real_path(folder, dwo) if dwo else None,
                _LOCATION_LISTS in entry,
                os.path.normpath(os.path.join(folder, name)),
                folder,
                table,
            )


def line_table(sections: Sections, unit: CompileUnit) -> lines.Table | None:
    return None if unit.line_table is None else lines.Table(sections, unit.line_table, unit.folder)


def files(sections: Sections, unit: CompileUnit, name: str = "") -> dict[Path, bytes]:
    table = line_table(sections, unit)
    return table.files(name) if table else {}

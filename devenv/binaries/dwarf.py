"""Reads from DWARF a binary's compile units, and the files that each was made from."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from devenv.binaries import lines
from devenv.binaries.encoding import IMPLICIT_CONSTANT, INDEXED_STRINGS, LEB, Cursor, Sections

_OPTIMISATION_FLAG = re.compile(r"(?<!\S)-O(\w*)")
_DEBUG_FLAG = re.compile(r"(?<!\S)-g(?:gdb)?(\d|line-tables-only|)(?!\S)")
# A unit's attributes, `DW_AT_*`. A split unit names its .dwo file by the standard one or by GNU's.
_NAME, _STMT_LIST, _COMP_DIR, _PRODUCER, _STR_OFFSETS_BASE, _LOCLISTS_BASE = 0x03, 0x10, 0x1B, 0x25, 0x72, 0x8C
_DWO_NAMES = (0x76, 0x2130)
# Kinds of unit, `DW_UT_*`: plain and split type units, and the two halves of a split compile unit.
_TYPE_UNITS = (2, 6)
_UNITS_WITH_DWO_ID = (4, 5)
_DWO_ID_SIZE = 8
_STR_OFFSETS_HEADER_SIZE = 8
# What follows an abbreviation's code: its tag, a flag, and its attributes with their forms. Any bytes can be read in
# only one way, so a failure takes linear time. The bound, far above DWARF's number of attributes, limits memory.
_ABBREVIATION = re.compile(rb"%b.(?:(?!\0\0)%b(?:\x21|(?!\x21))%b){0,4096}\0\0" % (LEB, LEB, LEB), re.DOTALL)


@dataclass(frozen=True)
class CompileUnit:
    """The result of compiling one source file. `producer` is the compiler's name, often with its flags.

    `source` is relative if the build mapped its paths away. `dwo` is where split debug information should be.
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
        levels = _OPTIMISATION_FLAG.findall(self.producer)
        if levels:
            return "" if levels[-1] == "0" else f"-O{levels[-1]}"
        return "optimisation" if self.has_location_lists else ""

    @property
    def has_only_lines(self) -> bool:
        """Whether its last -g flag asks for line tables and no variables."""
        levels = _DEBUG_FLAG.findall(self.producer)
        return bool(levels) and levels[-1] in ("1", "line-tables-only")


def _layout(sections: Sections, offset: int, code: int) -> Iterator[tuple[int, int]]:
    """The attributes of one abbreviation, each with its form."""
    cursor = Cursor(sections, "abbrev", offset)
    while cursor.leb() != code:
        skipped = _ABBREVIATION.match(cursor.data, cursor.position, cursor.end)
        if skipped is None:
            raise ValueError(f"there is no abbreviation {code}")
        cursor.position = skipped.end()
    cursor.leb()  # the tag
    cursor.take(1)  # whether it has children
    while True:
        attribute, form = cursor.leb(), cursor.leb()
        if not attribute and not form:
            return
        if form == IMPLICIT_CONSTANT:
            cursor.leb()
        else:
            yield attribute, form


def _top_entry(cursor: Cursor) -> dict[int, int | bytes]:
    """The attributes of the entry that describes a unit. The cursor is just past the unit's length."""
    version = cursor.number(2)
    if version >= 5:
        kind = cursor.number(1)
        cursor.address_size = cursor.number(1)
        abbreviations = cursor.number(cursor.offset_size)
        if kind in _TYPE_UNITS:
            return {}
        if kind in _UNITS_WITH_DWO_ID:
            cursor.take(_DWO_ID_SIZE)
    else:
        abbreviations = cursor.number(cursor.offset_size)
        cursor.address_size = cursor.number(1)
    code = cursor.leb()
    if not code:
        return {}
    layout = dict(_layout(cursor.sections, abbreviations, code))
    entry = {attribute: cursor.value(form) for attribute, form in layout.items()}
    for attribute, form in layout.items():
        if form in INDEXED_STRINGS:
            base = int(entry.get(_STR_OFFSETS_BASE, _STR_OFFSETS_HEADER_SIZE))
            offsets = Cursor(cursor.sections, "str_offsets", base + int(entry[attribute]) * cursor.offset_size)
            entry[attribute] = Cursor(cursor.sections, "str", offsets.number(cursor.offset_size)).text()
    return entry


def units(sections: Sections) -> Iterator[CompileUnit]:
    """Every compile unit that names its source."""
    cursor = Cursor(sections, "info")
    while cursor.position < cursor.end:
        offset = cursor.position - cursor.start
        end = cursor.unit_end()
        entry = _top_entry(cursor)
        cursor.position = end
        text = {attribute: os.fsdecode(value) for attribute, value in entry.items() if isinstance(value, bytes)}
        folder, name = text.get(_COMP_DIR, ""), text.get(_NAME, "")
        # rustc names a unit by its crate's root, with a suffix for each part that it compiles separately.
        name = name.partition("/@/")[0]
        dwo = next((text[key] for key in _DWO_NAMES if key in text), "")
        table = int(entry[_STMT_LIST]) if _STMT_LIST in entry else None
        # A split unit keeps its name in the .dwo file, but its line table has it too.
        if not name and dwo and table is not None:
            name = str(next(iter(lines.Table(sections, table, folder).files()), ""))
        if name:
            yield CompileUnit(
                offset=offset,
                source=lines.real_path(folder, name),
                producer=text.get(_PRODUCER, ""),
                dwo=lines.real_path(folder, dwo) if dwo else None,
                has_location_lists=_LOCLISTS_BASE in entry,
                written=os.path.normpath(os.path.join(folder, name)),
                folder=folder,
                line_table=table,
            )


def line_table(sections: Sections, unit: CompileUnit) -> lines.Table | None:
    if unit.line_table is None:
        return None
    return lines.Table(sections, unit.line_table, unit.folder)


def files(sections: Sections, unit: CompileUnit, name: str = "") -> dict[Path, bytes]:
    """A unit's sources and headers, or those with this name, with their MD5 where the compiler recorded one."""
    table = line_table(sections, unit)
    return table.files(name) if table else {}

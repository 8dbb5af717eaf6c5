"""Compares devenv's DWARF reader with pyelftools, on the output of real compilers."""

import struct
import tracemalloc

import pytest
from elftools.elf.elffile import ELFFile

from devenv.binaries import dwarf, lines
from devenv.binaries.elf import Binary
from tests.support import PROJECTS


def rows_by_pyelftools(binary, unit):
    with binary.path.open("rb") as stream:
        theirs = ELFFile(stream).get_dwarf_info()
        states = (entry.state for entry in theirs.line_program_for_CU(theirs.get_CU_at(unit.offset)).get_entries())
        return [(state.address, state.file, state.line) for state in states if state and not state.end_sequence]


@pytest.mark.parametrize(
    "flags", ["-gdwarf-2", "-gdwarf-4 -O2", "-gdwarf-5", "-g -gz=zlib", "-g3 -O2", "-g -gsplit-dwarf"]
)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_units_files_and_rows_agree(bare, llvm, compiler, flags):
    bare.compile(*flags.split(), compiler=llvm / "bin" / compiler)
    binary = Binary(bare.root / "plain.so")
    (unit,) = (unit for unit in binary.units if unit.source == bare.root / "src/plain.c")
    if "-O2" in flags and (compiler, flags) != ("clang", "-gdwarf-4 -O2"):
        assert binary.optimisation(unit)
    assert "-O2" in flags or not binary.optimisation(unit)
    assert (binary.mentions("plain.c"), binary.mentions("absent.c")) == (True, False)
    assert unit.source in binary.files_of([unit])[unit]
    assert list(dwarf.line_table(binary.dwarf, unit).rows()) == rows_by_pyelftools(binary, unit)


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5", "-g -O2 -ffunction-sections"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_rows_of_chosen_files_agree_and_others_are_skipped(bare, llvm, compiler, flags):
    bare.compile(*flags.split(), compiler=llvm / "bin" / compiler, source=PROJECTS / "border/border.cpp")
    binary = Binary(bare.root / "plain.so")
    (unit,) = (unit for unit in binary.units if unit.source.name == "border.cpp")
    table, every = dwarf.line_table(binary.dwarf, unit), rows_by_pyelftools(binary, unit)
    used = {file for _, file, _ in every}
    assert len(used) > 3
    for files in (table.numbers(lambda path: path == unit.source), used, *({file} for file in used)):
        assert [row for row in table.rows(files) if row[1] in files] == [row for row in every if row[1] in files]
    assert min(len(list(table.rows({file}))) for file in used) < len(every) / 2


def sections(**contents):
    return lambda name: (contents[name], 0, len(contents[name]))


def line_table(program):
    """A DWARF 3 table of a.c, b.c and c.c with these instructions."""
    operands = bytes((0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1))
    files = b"".join(name + bytes(4) for name in (b"a.c", b"b.c", b"c.c"))
    header = struct.pack("<BBbBB", 1, 1, -5, 14, 13) + operands + b"\0" + files + b"\0"
    body = struct.pack("<HI", 3, len(header)) + header + program
    return lines.Table(sections(line=struct.pack("<I", len(body)) + body), 0)


SET_FILE, SET_COLUMN, ROW, END = b"\x04", b"\x05\x07", b"\x13", b"\x00\x01\x01"


def test_a_long_sequence_is_skipped_in_little_memory():
    table = line_table(SET_FILE + b"\2" + (SET_COLUMN + ROW) * 500_000 + END + SET_FILE + b"\3" + ROW + END)
    tracemalloc.start()
    try:
        assert list(table.rows({3})) == [(0, 3, 2)]
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("ending", [b"", b"\x00\x02\x80\x00" + END], ids=["no end", "unknown instruction"])
def test_a_sequence_that_cannot_be_skipped_is_read(ending):
    """A pattern that could split a run of rows in several ways would never finish here."""
    table = line_table(SET_FILE + b"\2" + (ROW * 50 + SET_COLUMN) * 500 + ending)
    assert list(table.rows({3})) == [(0, 2, line) for line in range(2, 25_002)]


def test_an_abbreviation_with_no_end_is_refused():
    """A number follows the form 0x21. A pattern that could also read it without one would never finish here."""
    unit = struct.pack("<IHIBB", 8, 4, 0, 8, 2)
    with pytest.raises(ValueError, match="no abbreviation 2"):
        list(dwarf.units(sections(info=unit, abbrev=b"\x01\x11\x01" + b"\x21" * 100_000)))


def test_a_damaged_file_has_no_units(bare):
    bare.compile("-g")
    content = (bare.root / "plain.so").read_bytes()
    _, start, end = Binary(bare.root / "plain.so").dwarf("abbrev")
    assert Binary(bare.write("a.so", content[:start] + b"\xff" * (end - start) + content[end:])).units == []
    assert Binary(bare.write("b.so", content[:100])).units == []

"""Reads DWARF's encodings of values.

pyelftools parses a unit's whole abbreviation table to read its name, and copies every section first. That takes
seconds on a large library, where a diagnosis has a fraction of one.
"""

import mmap
from collections.abc import Callable

from elftools.dwarf.enums import ENUM_DW_FORM

Bytes = bytes | mmap.mmap
# A section's name, without `.debug_`, to the buffer that holds it, with its start and its end there.
Sections = Callable[[str], tuple[Bytes, int, int]]

# A regular expression for one LEB128 number. Each byte has seven bits of it, and a bit that says that more follow.
LEB = rb"[\x80-\xff]*[\x00-\x7f]"
LEB_BITS = 0x7F
LEB_CONTINUES = 0x80
_LEB_SIGN = 0x40
# A unit's length with this value says that the real one follows, and that offsets have 64 bits.
_DWARF64 = 0xFFFFFFFF
_DATA16_SIZE = 16


def _form(name: str) -> int:
    """The number of a `DW_FORM_`."""
    return int(ENUM_DW_FORM[f"DW_FORM_{name}"])


def _forms(*names: str) -> set[int]:
    return {_form(name) for name in names}


IMPLICIT_CONSTANT = _form("implicit_const")
INDEXED_STRINGS = _forms("strx", "strx1", "strx2", "strx3", "strx4")
_ADDRESS = _form("addr")
_INLINE_STRING = _form("string")
_SIGNED_LEB = _form("sdata")
_DATA16 = _form("data16")
_FIXED_SIZES = {
    _form("flag_present"): 0,
    **dict.fromkeys(_forms("data1", "flag", "ref1", "strx1", "addrx1"), 1),
    **dict.fromkeys(_forms("data2", "ref2", "strx2", "addrx2"), 2),
    **dict.fromkeys(_forms("strx3", "addrx3"), 3),
    **dict.fromkeys(_forms("data4", "ref4", "ref_sup4", "strx4", "addrx4"), 4),
    **dict.fromkeys(_forms("data8", "ref8", "ref_sig8", "ref_sup8"), 8),
}
_LEBS = _forms(
    "sdata", "udata", "ref_udata", "strx", "addrx", "loclistx", "rnglistx", "GNU_addr_index", "GNU_str_index"
)
_OFFSETS = _forms("ref_addr", "sec_offset", "strp_sup", "GNU_ref_alt", "GNU_strp_alt")
_STRING_SECTIONS = {_form("strp"): "str", _form("line_strp"): "line_str"}
# A block begins with its length, which has a fixed size or is a LEB128 number.
_BLOCK_LENGTH_SIZES = {_form("block1"): 1, _form("block2"): 2, _form("block4"): 4}
_LEB_BLOCKS = _forms("block", "exprloc")


class Cursor:
    """Reads one little-endian section. Damaged data raises IndexError or ValueError."""

    def __init__(self, sections: Sections, name: str, offset: int = 0) -> None:
        self.sections = sections
        self.data, self.start, self.end = sections(name)
        self.position = self.start + offset
        self.offset_size = 4
        self.address_size = 8

    def take(self, size: int) -> bytes:
        self.position += size
        if self.position > self.end:
            raise IndexError("past the section's end")
        return self.data[self.position - size : self.position]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def leb(self, *, signed: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.position]
            self.position += 1
            value |= (byte & LEB_BITS) << shift
            shift += 7
            if byte < LEB_CONTINUES:
                break
        if signed and byte & _LEB_SIGN:
            return value - (1 << shift)
        return value

    def text(self) -> bytes:
        """Read a string that a NUL ends."""
        end = self.data.find(b"\0", self.position, self.end)
        if end < 0:
            raise IndexError("a string has no end")
        return self.take(end + 1 - self.position)[:-1]

    def unit_end(self) -> int:
        """Read the length that begins a unit, and return the position where the unit ends."""
        self.offset_size = 4
        size = self.number(4)
        if size == _DWARF64:
            self.offset_size = 8
            size = self.number(8)
        return self.position + size

    def value(self, form: int) -> int | bytes:
        """Read a value of this `DW_FORM_`."""
        if form in _FIXED_SIZES:
            return self.number(_FIXED_SIZES[form])
        if form in _LEBS:
            return self.leb(signed=form == _SIGNED_LEB)
        if form in _STRING_SECTIONS:
            return Cursor(self.sections, _STRING_SECTIONS[form], self.number(self.offset_size)).text()
        if form in _OFFSETS:
            return self.number(self.offset_size)
        if form == _ADDRESS:
            return self.number(self.address_size)
        if form in _BLOCK_LENGTH_SIZES:
            return self.take(self.number(_BLOCK_LENGTH_SIZES[form]))
        if form in _LEB_BLOCKS:
            return self.take(self.leb())
        if form == _INLINE_STRING:
            return self.text()
        if form == _DATA16:
            return self.take(_DATA16_SIZE)
        raise ValueError(f"unknown form {form:#x}")

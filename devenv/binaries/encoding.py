"""DWARF's encodings of values.

pyelftools parses a unit's whole abbreviation table to read its name, and copies every section first. That takes
seconds on a large library, where a diagnosis has a fraction of one.
"""

import mmap
from collections.abc import Callable

Bytes = bytes | mmap.mmap
# A section's name, without `.debug_`, to the buffer that holds it, with its start and its end there.
Sections = Callable[[str], tuple[Bytes, int, int]]

# A regular expression for one LEB128 number.
LEB = rb"[\x80-\xff]*[\x00-\x7f]"
IMPLICIT_CONSTANT = 0x21
_WIDTHS = {
    **dict.fromkeys((0x0B, 0x0C, 0x11, 0x25, 0x29), 1),
    **dict.fromkeys((0x05, 0x12, 0x26, 0x2A), 2),
    **dict.fromkeys((0x27, 0x2B), 3),
    **dict.fromkeys((0x06, 0x13, 0x1C, 0x28, 0x2C), 4),
    **dict.fromkeys((0x07, 0x14, 0x20, 0x24), 8),
    0x19: 0,
}
_VARIABLE = {0x0D, 0x0F, 0x15, 0x1A, 0x1B, 0x22, 0x23, 0x1F01, 0x1F02}
_OFFSETS = {0x10, 0x17, 0x1D, 0x1F20, 0x1F21}
_STRINGS = {0x0E: "str", 0x1F: "line_str"}
_BLOCKS = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}
INDEXED_STRINGS = {0x1A, 0x25, 0x26, 0x27, 0x28}


class Cursor:
    """Reads one little-endian section. Damaged data raises IndexError or ValueError."""

    def __init__(self, sections: Sections, name: str, offset: int = 0) -> None:
        self.sections = sections
        self.data, self.start, self.end = sections(name)
        self.at = self.start + offset
        self.offset_size = 4
        self.address_size = 8

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > self.end:
            raise IndexError("past the section's end")
        return self.data[self.at - size : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def leb(self, *, signed: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value

    def text(self) -> bytes:
        end = self.data.find(b"\0", self.at, self.end)
        if end < 0:
            raise IndexError("a string has no end")
        return self.take(end + 1 - self.at)[:-1]

    def length(self) -> int:
        """Reads the length that begins a unit, and returns where the unit ends."""
        size = self.number(4)
        self.offset_size = 8 if size == 0xFFFFFFFF else 4
        size = self.number(8) if self.offset_size == 8 else size
        return self.at + size

    def value(self, form: int) -> int | bytes:
        if form in _WIDTHS:
            return self.number(_WIDTHS[form])
        if form in _VARIABLE:
            return self.leb(signed=form == 0x0D)
        if form in _STRINGS:
            return Cursor(self.sections, _STRINGS[form], self.number(self.offset_size)).text()
        if form in _OFFSETS or form == 0x01:
            return self.number(self.address_size if form == 0x01 else self.offset_size)
        if form in _BLOCKS:
            return self.take(self.number(_BLOCKS[form]) if _BLOCKS[form] else self.leb())
        if form in (0x08, 0x1E):
            return self.text() if form == 0x08 else self.take(16)
        raise ValueError(f"unknown form {form:#x}")

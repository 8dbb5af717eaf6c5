"""Reads an ELF file: its sections, symbols and code, and where its debug information is."""

import dataclasses
import functools
import mmap
import os
import struct
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cramjam
from elftools.common.exceptions import DWARFError, ELFError
from elftools.common.utils import struct_parse
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section

from devenv.binaries import dwarf
from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.encoding import Bytes, Sections
from devenv.inputs.stamps import stamp
from devenv.log import suppress

ELF_MAGIC = b"\x7fELF"
# What our own readers raise on damaged debug information.
DAMAGED = (IndexError, KeyError, ValueError, ZeroDivisionError, zlib.error, cramjam.DecompressionError)
# What pyelftools raises on a file that is absent, damaged or not ELF.
_UNREADABLE = (OSError, ELFError, DWARFError, AssertionError, AttributeError, KeyError, ValueError)

_INIT_PREFIX = "PyInit_"
_DEBUG_ROOT = Path("/usr/lib/debug")

_SHF_COMPRESSED = 0x800
_ELFCOMPRESS_ZLIB = 1
# The header of a compressed section, by the file's class, and that of GNU's older `.zdebug_` sections.
_COMPRESSION_HEADER_SIZES = {32: 12, 64: 24}
_ZDEBUG_HEADER_SIZE = 12

# A symbol's name, type, section, address and size.
_SYMBOL_FORMAT = "IBxHQQ"
_SYMBOL_TYPE_MASK = 0xF
_STT_OBJECT, _STT_FUNC, _STT_FILE = 1, 2, 4

_BUILD_ID_NOTE_HEADER_SIZE = 16
_CRC_SIZE = 4
# Each keeps a file descriptor open.
_CACHED_FILES = 32


def is_elf(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(len(ELF_MAGIC)) == ELF_MAGIC
    return False


def _no_sections(name: str) -> tuple[Bytes, int, int]:
    return b"", 0, 0


def _section_headers(elf: Any) -> dict[str, Any]:
    """Each section's header, by name. `iter_sections` would also parse hash tables, which takes most of its time."""
    if not elf.num_sections():
        return {}
    names = elf.get_section(elf.get_shstrndx())
    offsets = (elf["e_shoff"] + index * elf["e_shentsize"] for index in range(elf.num_sections()))
    headers = [struct_parse(elf.structs.Elf_Shdr, elf.stream, offset) for offset in offsets]
    return {names.get_string(header.sh_name): header for header in headers}


def _section(elf: Any, name: str) -> Section | None:
    header = _section_headers(elf).get(name)
    return Section(header, name, elf) if header else None


def debug_sections(elf: Any, content: Bytes) -> Sections:
    """The DWARF sections of an ELF file whose bytes are `content`. A compressed one is unpacked when first read."""
    headers = {name: header for name, header in _section_headers(elf).items() if header.sh_type != "SHT_NOBITS"}

    @functools.cache
    def section(name: str) -> tuple[Bytes, int, int]:
        header = headers.get(f".debug_{name}") or headers.get(f".zdebug_{name}")
        if header is None:
            return b"", 0, 0
        start, end = header.sh_offset, header.sh_offset + header.sh_size
        if f".zdebug_{name}" in headers:
            plain = zlib.decompress(content[start + _ZDEBUG_HEADER_SIZE : end])
        elif header.sh_flags & _SHF_COMPRESSED:
            packed = content[start + _COMPRESSION_HEADER_SIZES[elf.elfclass] : end]
            is_zlib = content[start] == _ELFCOMPRESS_ZLIB
            plain = zlib.decompress(packed) if is_zlib else bytes(cramjam.zstd.decompress(packed))
        else:
            return content, start, end
        return plain, 0, len(plain)

    return section


# Many checks ask about the same few files. `version` is the file's stamp.
@functools.lru_cache(_CACHED_FILES)
def _section_names(path: Path, version: str) -> frozenset[str]:
    with suppress(*_UNREADABLE), path.open("rb") as stream:
        return frozenset(_section_headers(ELFFile(stream)))
    return frozenset()


@functools.lru_cache(_CACHED_FILES)
def _dwarf_sections(path: Path, version: str) -> Sections:
    with suppress(*_UNREADABLE), path.open("rb") as stream:
        return debug_sections(ELFFile(stream), mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    return _no_sections


@dataclass(frozen=True)
class Binary:
    """A program, library or object file. One that cannot be read, or is not ELF, has no sections and no units."""

    path: Path

    @functools.cached_property
    def sections(self) -> frozenset[str]:
        """The names of its sections."""
        return _section_names(self.path, stamp(self.path))

    def content(self, section: str) -> bytes:
        """The bytes of a section, or none if it has no such section."""
        with suppress(*_UNREADABLE), self.path.open("rb") as stream:
            if found := _section(ELFFile(stream), section):
                return bytes(found.data())
        return b""

    def _symbols(self, section: str, symbol_type: int) -> list[tuple[bytes, int, int]]:
        """The name, address and size of each defined symbol of this type.

        It reads the table in bulk, which pyelftools does a hundred times slower.
        """
        with suppress(*_UNREADABLE), self.path.open("rb") as stream:
            elf = ELFFile(stream)
            table = _section(elf, section)
            if not table or elf.elfclass != 64 or table["sh_type"] == "SHT_NOBITS":
                return []
            strings = elf.get_section(table["sh_link"]).data()
            byte_order = "<" if elf.little_endian else ">"
            rows = struct.iter_unpack(byte_order + _SYMBOL_FORMAT, table.data())
            return [
                (strings[name : strings.index(0, name)], address, size)
                for name, info, defined_in, address, size in rows
                if info & _SYMBOL_TYPE_MASK == symbol_type and defined_in
            ]
        return []

    def _names(self, section: str, symbol_type: int) -> set[str]:
        return {os.fsdecode(name) for name, _, _ in self._symbols(section, symbol_type)}

    @functools.cached_property
    def function_symbols(self) -> dict[int, tuple[str, int]]:
        """Each function's address, with its name and size."""
        symbols = self._symbols(".symtab", _STT_FUNC)
        return {address: (name.decode(errors="replace"), size) for name, address, size in symbols if size}

    @functools.cached_property
    def _segments(self) -> list[tuple[int, int]]:
        """The address and the file offset of each loaded segment, in order."""
        with suppress(*_UNREADABLE), self.path.open("rb") as stream:
            return sorted((load["p_vaddr"], load["p_offset"]) for load in ELFFile(stream).iter_segments("PT_LOAD"))
        return []

    def code(self, address: int, size: int) -> bytes:
        """The bytes at an address that it was linked for."""
        start, offset = max(segment for segment in self._segments if segment[0] <= address)
        with self.path.open("rb") as stream:
            return os.pread(stream.fileno(), size, offset + address - start)

    @property
    def first_address(self) -> int:
        """The address that its first byte is linked for: 0, except in a program that cannot be moved."""
        return next((start - offset for start, offset in self._segments), 0)

    @functools.cached_property
    def exports(self) -> set[str]:
        """The functions that it defines for others."""
        return self._names(".dynsym", _STT_FUNC)

    @functools.cached_property
    def exported_addresses(self) -> dict[bytes, int]:
        """The address that each function and variable which it defines for others was linked for."""
        symbols = (*self._symbols(".dynsym", _STT_FUNC), *self._symbols(".dynsym", _STT_OBJECT))
        return {name: address for name, address, _ in symbols}

    @functools.cached_property
    def source_names(self) -> set[str]:
        """The file names in the symbol table, which a compiler writes even without -g, and any strip removes."""
        return {os.path.basename(name) for name in self._names(".symtab", _STT_FILE) if name}

    @functools.cached_property
    def functions(self) -> set[str]:
        """Every function that it defines, as far as its symbol tables tell."""
        return self.exports | self._names(".symtab", _STT_FUNC)

    @functools.cached_property
    def _function_lines(self) -> str:
        """The names of its functions in one text, which is quick to search."""
        return "\n".join(("", *self.functions, ""))

    def defines(self, function: str) -> bool:
        """Whether it has a function of this plain name, as it is or within a mangled one."""
        forms = (f"\n{function}\n", f"\n{function}.", f"{len(function)}{function}")
        return any(form in self._function_lines for form in forms)

    @property
    def module(self) -> str | None:
        """The name under which Python can import this file, if it is an extension module."""
        name = self.path.name.partition(".")[0]
        return name if _INIT_PREFIX + name in self.exports else None

    @functools.cached_property
    def build_id(self) -> str:
        return self.content(".note.gnu.build-id")[_BUILD_ID_NOTE_HEADER_SIZE:].hex()

    @property
    def debug_link(self) -> str:
        """The name of the separate file that its debug information was moved to."""
        return os.fsdecode(self.content(".gnu_debuglink").partition(b"\0")[0])

    @property
    def linked_debug_files(self) -> list[Path]:
        """Files of that name where debuggers look, whether or not they belong to this build."""
        folder, name = self.path.parent, self.debug_link
        if not name:
            return []
        candidates = (folder / name, folder / ".debug" / name, _DEBUG_ROOT / folder.relative_to("/") / name)
        return [file for file in candidates if file.is_file() and file != self.path]

    @functools.cached_property
    def debug_file(self) -> Path | None:
        """The file that holds its DWARF: itself, or a separate one of the same build."""
        if not self.sections.isdisjoint((".debug_info", ".zdebug_info")):
            return self.path
        by_id = _DEBUG_ROOT / ".build-id" / self.build_id[:2] / f"{self.build_id[2:]}.debug"
        if self.build_id and by_id.is_file():
            return by_id
        checksum = int.from_bytes(self.content(".gnu_debuglink")[-_CRC_SIZE:], "little")
        return next((file for file in self.linked_debug_files if zlib.crc32(file.read_bytes()) == checksum), None)

    @functools.cached_property
    def dwarf(self) -> Sections:
        """Its DWARF sections, wherever they are kept."""
        if self.debug_file is None:
            return _no_sections
        return _dwarf_sections(self.debug_file, stamp(self.debug_file))

    @functools.cached_property
    def units(self) -> list[CompileUnit]:
        """Its compile units, up to the first that is damaged."""
        found: list[CompileUnit] = []
        with suppress(*DAMAGED):
            found.extend(dwarf.units(self.dwarf))
        return found

    def files_of(self, units: Iterable[CompileUnit], name: str = "") -> dict[CompileUnit, dict[Path, bytes]]:
        """Each unit's sources and headers, or those with this name, with their MD5 where the compiler recorded one."""
        with suppress(*DAMAGED):
            return {unit: dwarf.files(self.dwarf, unit, name) for unit in units}
        return {}

    def units_naming(self, name: str) -> dict[Path, CompileUnit]:
        """A unit for each path with this file name: the one named like it, if there is one."""
        ordered = sorted(self.units, key=lambda unit: unit.source.stem == name.partition(".")[0])
        return {path: unit for unit, paths in self.files_of(ordered, name).items() for path in paths}

    def optimisation(self, unit: CompileUnit) -> str:
        """How a unit was optimised, or an empty string if it was not. A split unit has its flags in its .dwo file."""
        if unit.dwo and not unit.producer:
            strings = Binary(unit.dwo).content(".debug_str.dwo").split(b"\0")
            producer = next((text for text in strings if text.startswith(b"GNU C")), b"")
            return dataclasses.replace(unit, producer=os.fsdecode(producer)).optimisation
        return unit.optimisation

    def mentions_folder(self, folder: Path) -> bool:
        """A quick test of whether its debug information may name a file in this folder."""
        path = os.fsencode(folder)
        return self._line_tables_contain(path + b"/") or self._line_tables_contain(path + b"\0")

    def mentions(self, name: str) -> bool:
        """A quick test of whether a file of this name may be in its debug information."""
        return self._line_tables_contain(os.fsencode(name) + b"\0")

    def _line_tables_contain(self, text: bytes) -> bool:
        with suppress(*DAMAGED):
            return any(data.find(text, start, end) >= 0 for data, start, end in map(self.dwarf, ("line_str", "line")))
        return False

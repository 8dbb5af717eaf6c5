"""Facts about one ELF file."""

import contextlib
import dataclasses
import functools
import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cramjam
from elftools.common.exceptions import DWARFError, ELFError
from elftools.elf.elffile import ELFFile

from devenv.binaries import dwarf
from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.encoding import Bytes, Sections

_INIT_PREFIX = "PyInit_"
DAMAGED = (IndexError, KeyError, ValueError, ZeroDivisionError, zlib.error, cramjam.DecompressionError)
_COMPRESSED = 0x800
_DEBUG_ROOT = Path("/usr/lib/debug")


def is_elf(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(4) == b"\x7fELF"
    except OSError:
        return False


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[list[Any]]:
    """One file, or none if it is not sound ELF. A fault met while reading it ends the block quietly."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.suppress(OSError, ELFError, DWARFError, AssertionError, KeyError, ValueError))
        try:
            files = [ELFFile(stack.enter_context(path.open("rb")))]
        except (OSError, ELFError):
            files = []
        yield files


def debug_sections(elf: Any, content: Bytes) -> Sections:
    """`content` is the whole file. A compressed section is unpacked when it is first read."""
    headers = {section.name: section.header for section in elf.iter_sections() if section["sh_type"] != "SHT_NOBITS"}

    @functools.cache
    def section(name: str) -> tuple[Bytes, int, int]:
        header = headers.get(f".debug_{name}") or headers.get(f".zdebug_{name}")
        if header is None:
            return b"", 0, 0
        start, end = header.sh_offset, header.sh_offset + header.sh_size
        if f".zdebug_{name}" in headers:
            plain = zlib.decompress(content[start + 12 : end])
        elif header.sh_flags & _COMPRESSED:
            packed = content[start + (24 if elf.elfclass == 64 else 12) : end]
            plain = zlib.decompress(packed) if content[start] == 1 else bytes(cramjam.zstd.decompress(packed))
        else:
            return content, start, end
        return plain, 0, len(plain)

    return section


@dataclass(frozen=True)
class Binary:
    """A file that cannot be read, or is not ELF, has no sections and no units."""

    path: Path

    @functools.cached_property
    def sections(self) -> set[str]:
        with _opened(self.path) as files:
            return {section.name for elf in files for section in elf.iter_sections()}
        return set()

    def content(self, section: str) -> bytes:
        with _opened(self.path) as files:
            return b"".join(found.data() for elf in files if (found := elf.get_section_by_name(section)))
        return b""

    def _names(self, section: str, wanted: Any) -> set[str]:
        """Reads the symbol table in bulk, which pyelftools does a hundred times slower."""
        with _opened(self.path) as files:
            for elf in files:
                if (
                    (table := elf.get_section_by_name(section))
                    and elf.elfclass == 64
                    and table["sh_type"] != "SHT_NOBITS"
                ):
                    strings = elf.get_section(table["sh_link"]).data()
                    rows = struct.iter_unpack("<IBxH16x" if elf.little_endian else ">IBxH16x", table.data())
                    starts = (start for start, kind, index in rows if wanted(kind & 0xF, index))
                    return {os.fsdecode(strings[start : strings.index(0, start)]) for start in starts}
        return set()

    @functools.cached_property
    def function_symbols(self) -> dict[int, tuple[str, int]]:
        """Each function's address, with its name and size."""
        with _opened(self.path) as files:
            for elf in files:
                if (table := elf.get_section_by_name(".symtab")) and elf.elfclass == 64 and elf.little_endian:
                    strings = elf.get_section(table["sh_link"]).data()
                    return {
                        address: (strings[start : strings.index(0, start)].decode(errors="replace"), size)
                        for start, kind, index, address, size in struct.iter_unpack("<IBxHQQ", table.data())
                        if kind & 0xF == 2 and index and size
                    }
        return {}

    @functools.cached_property
    def _segments(self) -> list[tuple[int, int]]:
        with _opened(self.path) as files:
            return sorted((s["p_vaddr"], s["p_offset"]) for elf in files for s in elf.iter_segments("PT_LOAD"))
        return []

    def code(self, address: int, size: int) -> bytes:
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
        return self._names(".dynsym", lambda kind, index: kind == 2 and index != 0)

    @functools.cached_property
    def source_names(self) -> set[str]:
        """The file names in the symbol table, which a compiler writes even without -g, and any strip removes."""
        return {os.path.basename(name) for name in self._names(".symtab", lambda kind, index: kind == 4) if name}

    @functools.cached_property
    def functions(self) -> set[str]:
        return self.exports | self._names(".symtab", lambda kind, index: kind == 2 and index != 0)

    @functools.cached_property
    def _functions(self) -> str:
        return "\n".join(("", *self.functions, ""))

    def defines(self, function: str) -> bool:
        """Whether it has a function of this plain name, as it is or within a mangled one."""
        forms = (f"\n{function}\n", f"\n{function}.", f"{len(function)}{function}")
        return any(form in self._functions for form in forms)

    @property
    def module(self) -> str | None:
        """The name under which Python can import this file, if it is an extension module."""
        name = self.path.name.partition(".")[0]
        return name if _INIT_PREFIX + name in self.exports else None

    @functools.cached_property
    def build_id(self) -> str:
        return self.content(".note.gnu.build-id")[16:].hex()

    @property
    def debug_link(self) -> str:
        """The name of the separate file that its debug information was moved to."""
        return os.fsdecode(self.content(".gnu_debuglink").partition(b"\0")[0])

    @property
    def linked_debug_files(self) -> list[Path]:
        """Files of that name where debuggers look, whether or not they belong to this build."""
        folder, name = self.path.parent, self.debug_link
        places = (folder, folder / ".debug", _DEBUG_ROOT / folder.relative_to("/")) if name else ()
        return [place / name for place in places if (place / name).is_file() and place / name != self.path]

    @functools.cached_property
    def debug_file(self) -> Path | None:
        """The file that holds its DWARF: itself, or a separate one of the same build."""
        if not self.sections.isdisjoint((".debug_info", ".zdebug_info")):
            return self.path
        by_id = _DEBUG_ROOT / ".build-id" / self.build_id[:2] / f"{self.build_id[2:]}.debug"
        if self.build_id and by_id.is_file():
            return by_id
        checksum = int.from_bytes(self.content(".gnu_debuglink")[-4:], "little")
        return next((file for file in self.linked_debug_files if zlib.crc32(file.read_bytes()) == checksum), None)

    @functools.cached_property
    def dwarf(self) -> Sections:
        with _opened(self.debug_file or Path(os.devnull)) as files:
            for elf in files:
                return debug_sections(elf, mmap.mmap(elf.stream.fileno(), 0, access=mmap.ACCESS_READ))
        return lambda name: (b"", 0, 0)

    @functools.cached_property
    def units(self) -> list[CompileUnit]:
        found: list[CompileUnit] = []
        with contextlib.suppress(*DAMAGED):
            found.extend(dwarf.units(self.dwarf))
        return found

    def files_of(self, units: Iterable[CompileUnit], name: str = "") -> dict[CompileUnit, dict[Path, bytes]]:
        """Each unit's sources and headers, or those with this name, with their MD5 where the compiler recorded one."""
        with contextlib.suppress(*DAMAGED):
            return {unit: dwarf.files(self.dwarf, unit, name) for unit in units}
        return {}

    def units_naming(self, name: str) -> dict[Path, CompileUnit]:
        """A unit for each path with this file name: the one named like it, if there is one."""
        ordered = sorted(self.units, key=lambda unit: unit.source.stem == name.partition(".")[0])
        return {path: unit for unit, paths in self.files_of(ordered, name).items() for path in paths}

    def optimisation(self, unit: CompileUnit) -> str:
        """A split unit keeps its flags in its .dwo file."""
        if unit.dwo and not unit.producer:
            strings = Binary(unit.dwo).content(".debug_str.dwo").split(b"\0")
            producer = next((text for text in strings if text.startswith(b"GNU C")), b"")
            return dataclasses.replace(unit, producer=os.fsdecode(producer)).optimisation
        return unit.optimisation

    def mentions_folder(self, folder: Path) -> bool:
        """A quick test of whether its debug information may name a file in this folder."""
        forms = [os.fsencode(folder) + end for end in (b"/", b"\0")]
        with contextlib.suppress(*DAMAGED):
            tables = map(self.dwarf, ("line_str", "line"))
            return any(data.find(form, *span) >= 0 for data, *span in tables for form in forms)
        return False

    def mentions(self, name: str) -> bool:
        """A quick test of whether a file of this name may be in its debug information."""
        ending = os.fsencode(name) + b"\0"
        with contextlib.suppress(*DAMAGED):
            return any(data.find(ending, *span) >= 0 for data, *span in map(self.dwarf, ("line_str", "line")))
        return False

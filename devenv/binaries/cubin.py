"""Reads the device code that nvcc embeds in a host binary, and which source lines it has."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cramjam
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from devenv.binaries import lines
from devenv.binaries.elf import DAMAGED, ELF_MAGIC, Binary, debug_sections
from devenv.log import suppress

SECTION = ".nv_fatbin"
_MAGIC = struct.pack("<I", 0xBA55ED50)
# The header of a fat binary, and that of each image in it.
_CONTAINER = struct.Struct("<6xHQ")
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PTX_KIND = 1
# The flags of a compressed image.
_LZ4, _ZSTD = 0x2000, 0x8000
# The flags of a target such as sm_90a, and of one such as sm_100f.
_ONE_ARCHITECTURE, _ONE_FAMILY = 0x100000, 0x200000
_SUFFIXES = {_ONE_ARCHITECTURE: "a", _ONE_FAMILY: "f"}


@dataclass(frozen=True)
class DeviceCode:
    """One cubin or PTX text. `architecture` is 90 for sm_90, and `suffix` is the `a` of sm_90a.

    `lines` are those of one source file. `is_debug` means -G: -lineinfo gives lines, but of optimised code.
    """

    lines: frozenset[int]
    is_debug: bool
    is_ptx: bool
    architecture: int
    suffix: str

    @property
    def target(self) -> str:
        return f"{'compute' if self.is_ptx else 'sm'}_{self.architecture}{self.suffix}"

    def runs_on(self, gpu: int) -> bool:
        """Whether a GPU can run it. Plain PTX is compiled for any later GPU, and a cubin needs its major version."""
        if self.suffix == "a":
            return gpu == self.architecture
        is_portable = self.is_ptx and not self.suffix
        return gpu >= self.architecture and (is_portable or gpu // 10 == self.architecture // 10)


@dataclass(frozen=True)
class _Image:
    """One cubin or PTX text of a fat binary, uncompressed."""

    is_ptx: bool
    architecture: int
    suffix: str
    content: bytes


def _images(data: bytes) -> Iterator[_Image]:
    """The images of every fat binary in a section."""
    start = data.find(_MAGIC)
    while start >= 0:
        header_size, size = _CONTAINER.unpack_from(data, start)
        position, end = start + header_size, start + header_size + size
        while position < end:
            kind, header_size, size, packed_size, architecture, flags, plain_size = _ENTRY.unpack_from(data, position)
            body = position + header_size
            if flags & _ZSTD:
                content = bytes(cramjam.zstd.decompress(data[body : body + packed_size]))
            elif flags & _LZ4:
                content = bytes(cramjam.lz4.decompress_block(data[body : body + packed_size], output_len=plain_size))
            else:
                content = data[body : body + size]
            suffix = _SUFFIXES.get(flags & (_ONE_ARCHITECTURE | _ONE_FAMILY), "")
            yield _Image(kind == _PTX_KIND, architecture, suffix, content)
            position += max(header_size + size, _ENTRY.size)
        start = data.find(_MAGIC, max(end, start + 1))


def _is_same_file(recorded: Path, file: Path) -> bool:
    """Whether a recorded path means this file. Without -G nvcc records no folder, so only a path's end can match."""
    if recorded.is_absolute():
        return recorded == file
    parts = tuple(part for part in recorded.parts if part != "..")
    return file.parts[-len(parts) :] == parts


def _read_cubin(image: bytes, file: Path) -> tuple[frozenset[int], bool]:
    """The lines of `file` that a cubin has, and whether it was compiled with -G."""
    sections = debug_sections(ELFFile(io.BytesIO(image)), image)
    found = set()
    for table in lines.tables(sections):
        if any(_is_same_file(path, file) for path in table.files(file.name)):
            found |= {line for _, number, line in table.rows() if _is_same_file(table.path(number), file)}
    _, _, info_end = sections("info")
    return frozenset(found), info_end > 0


def _read_ptx(image: bytes, file: Path) -> tuple[frozenset[int], bool]:
    """The lines of `file` that a PTX text has, and whether it was compiled with -G."""
    text = image.decode(errors="replace")
    files = re.findall(r'\.file\s+(\d+)\s+"(.*?)"', text)
    numbers = {number for number, name in files if _is_same_file(lines.real_path(name), file)}
    found = (int(line) for number, line in re.findall(r"\.loc\s+(\d+)\s+(\d+)", text) if number in numbers)
    return frozenset(found), re.search(r"\.target .*\bdebug\b", text) is not None


def device_code(binary: Binary, file: Path) -> list[DeviceCode]:
    """Each cubin and PTX text in the binary, with the lines of `file` that it has. The list ends at a damaged one."""
    found = []
    with suppress(*DAMAGED, ELFError, struct.error):
        for image in _images(binary.content(SECTION)):
            if image.is_ptx:
                numbers, is_debug = _read_ptx(image.content, file)
            elif image.content.startswith(ELF_MAGIC):
                numbers, is_debug = _read_cubin(image.content, file)
            else:
                continue
            found.append(DeviceCode(numbers, is_debug, image.is_ptx, image.architecture, image.suffix))
    return found

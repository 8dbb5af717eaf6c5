"""The device code that nvcc embeds in a host binary, and which source lines it has."""

import contextlib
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
from devenv.binaries.elf import DAMAGED, Binary, debug_sections

SECTION = ".nv_fatbin"
_MAGIC = struct.pack("<I", 0xBA55ED50)
_CONTAINER = struct.Struct("<6xHQ")
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PTX, _LZ4, _ZSTD = 1, 0x2000, 0x8000
# The flags of a target such as sm_90a, and of one such as sm_100f.
_ONE_ARCHITECTURE, _ONE_FAMILY = 0x100000, 0x200000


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
        """The driver compiles plain PTX for any later GPU. A cubin runs only within its major version."""
        if self.suffix == "a":
            return gpu == self.architecture
        is_portable = self.is_ptx and not self.suffix
        return gpu >= self.architecture and (is_portable or gpu // 10 == self.architecture // 10)


def _images(data: bytes) -> Iterator[tuple[int, int, int, bytes]]:
    """Each image's kind, architecture, flags and content."""
    start = data.find(_MAGIC)
    while start >= 0:
        header, size = _CONTAINER.unpack_from(data, start)
        at, end = start + header, start + header + size
        while at < end:
            kind, header, size, packed, architecture, flags, plain = _ENTRY.unpack_from(data, at)
            body = data[at + header : at + header + (packed if flags & (_LZ4 | _ZSTD) else size)]
            if flags & _ZSTD:
                body = bytes(cramjam.zstd.decompress(body))
            elif flags & _LZ4:
                body = bytes(cramjam.lz4.decompress_block(body, output_len=plain))
            yield kind, architecture, flags, body
            at += max(header + size, _ENTRY.size)
        start = data.find(_MAGIC, max(end, start + 1))


def _is(recorded: Path, file: Path) -> bool:
    """nvcc records no compile folder without -G, so a relative path can only be matched by its end."""
    parts = tuple(part for part in recorded.parts if part != "..")
    return recorded == file if recorded.is_absolute() else file.parts[-len(parts) :] == parts


def _of_cubin(image: bytes, file: Path) -> tuple[frozenset[int], bool]:
    sections = debug_sections(ELFFile(io.BytesIO(image)), image)
    found = set()
    for table in lines.tables(sections):
        if any(_is(path, file) for path in table.files(file.name)):
            found |= {line for _, number, line in table.rows() if _is(table.path(number), file)}
    return frozenset(found), sections("info")[2] > 0


def _of_ptx(image: bytes, file: Path) -> tuple[frozenset[int], bool]:
    text = image.decode(errors="replace")
    numbers = {n for n, name in re.findall(r'\.file\s+(\d+)\s+"(.*?)"', text) if _is(lines.real_path(name), file)}
    found = (int(line) for number, line in re.findall(r"\.loc\s+(\d+)\s+(\d+)", text) if number in numbers)
    return frozenset(found), re.search(r"\.target .*\bdebug\b", text) is not None


def device_code(binary: Binary, file: Path) -> list[DeviceCode]:
    """One for each cubin and each PTX text in the binary."""
    found = []
    with contextlib.suppress(*DAMAGED, ELFError, struct.error):
        for kind, architecture, flags, image in _images(binary.content(SECTION)):
            if kind == _PTX or image.startswith(b"\x7fELF"):
                numbers, is_debug = (_of_ptx if kind == _PTX else _of_cubin)(image, file)
                suffix = {_ONE_ARCHITECTURE: "a", _ONE_FAMILY: "f"}.get(flags & (_ONE_ARCHITECTURE | _ONE_FAMILY), "")
                found.append(DeviceCode(numbers, is_debug, kind == _PTX, architecture, suffix))
    return found

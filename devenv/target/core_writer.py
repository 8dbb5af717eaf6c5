"""Writes a small core file: the threads' registers, and some pages of memory."""

import struct
from collections.abc import Mapping, Sequence
from typing import IO

from devenv.binaries.elf import ELF_MAGIC
from devenv.target.arch import Processor

# 64 bits, little-endian, version 1.
_IDENTITY = ELF_MAGIC + b"\2\1\1"
_FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT_HEADER = struct.Struct("<IIQQQQQQ")
_NOTE_HEADER = struct.Struct("<III8s")
_NOTE_OWNER = b"CORE\0"
# `struct elf_prstatus` before the registers, with only the thread's id filled in, and after them.
_BEFORE_REGISTERS, _AFTER_REGISTERS = struct.Struct("<32xI76x"), bytes(8)
_ET_CORE = 4
_PT_LOAD, _PT_NOTE = 1, 4
_NT_PRSTATUS, _NT_AUXV = 1, 6
_READ_AND_WRITE = 6


def _note(kind: int, content: bytes) -> bytes:
    return _NOTE_HEADER.pack(len(_NOTE_OWNER), len(content), kind, _NOTE_OWNER) + content


def _status(tid: int, registers: Sequence[int]) -> bytes:
    return _BEFORE_REGISTERS.pack(tid) + struct.pack(f"<{len(registers)}Q", *registers) + _AFTER_REGISTERS


def _ranges(pages: Mapping[int, bytes]) -> dict[int, int]:
    """The start and the size of each run of pages."""
    sizes: dict[int, int] = {}
    start = end = -1
    for address in sorted(pages):
        if address != end:
            start = address
        end = address + len(pages[address])
        sizes[start] = end - start
    return sizes


def write(
    stream: IO[bytes],
    processor: Processor,
    threads: Mapping[int, Sequence[int]],
    auxiliary_vector: bytes,
    pages: Mapping[int, bytes],
) -> None:
    """`threads` has the registers by thread id, and `pages` the memory by address."""
    notes = b"".join(_note(_NT_PRSTATUS, _status(tid, threads[tid])) for tid in sorted(threads))
    notes += _note(_NT_AUXV, auxiliary_vector)
    ranges = _ranges(pages)
    count = 1 + len(ranges)
    sizes = (_FILE_HEADER.size, _SEGMENT_HEADER.size, count, 0, 0, 0)
    stream.write(_FILE_HEADER.pack(_IDENTITY, _ET_CORE, processor.elf_machine, 1, 0, _FILE_HEADER.size, 0, 0, *sizes))
    offset = _FILE_HEADER.size + count * _SEGMENT_HEADER.size
    stream.write(_SEGMENT_HEADER.pack(_PT_NOTE, 0, offset, 0, 0, len(notes), 0, 4))
    offset += len(notes)
    for start, size in ranges.items():
        stream.write(_SEGMENT_HEADER.pack(_PT_LOAD, _READ_AND_WRITE, offset, start, 0, size, size, 1))
        offset += size
    stream.write(notes)
    stream.writelines(pages[address] for address in sorted(pages))

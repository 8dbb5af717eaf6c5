"""Reads a core file: its threads, its signal and its memory, and which binaries on disk are the ones that ran."""

import mmap
import os
import signal
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

from devenv.binaries.elf import ELF_MAGIC, Binary, is_elf
from devenv.errors import UsageError
from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.log import suppress
from devenv.target import arch, mappings
from devenv.target.dump import Dump, Fault, LoadedBinary, Pieces
from devenv.target.mappings import DELETED, FileMapping
from devenv.target.tracer import CRASHES

_EXECUTABLE = 1
_MACHINE = struct.Struct("<18xH")
# In `NT_PRSTATUS`: the signal, and the thread's id. In `NT_SIGINFO`: the signal's code, and its address.
_STATUS = struct.Struct("<12xH18xI")
_SIGNAL_INFO = struct.Struct("<8xi4xQ")
# The entry of the auxiliary vector that holds the address of the program's headers.
_AT_PHDR = 3
# A core has the first page of each binary, with its headers and its build ID.
_FIRST_PAGE = 4096
_HOW_TO_GET_ONE = "`ulimit -c unlimited` makes a crash write one, and under systemd `coredumpctl dump -o FILE` gets it"


def read(file: Path) -> Dump:
    """Raises UsageError unless this is a core file of this machine's processor."""
    if not file.is_file():
        raise UsageError(f"there is no core file {file}", hint=_HOW_TO_GET_ONE)
    if not is_elf(file):
        hint = f"if it is compressed, unpack it. {_HOW_TO_GET_ONE}"
        raise UsageError(f"{file} is not a core file", hint=hint)
    try:
        return _read(file)
    except (ELFError, ConstructError, struct.error, ValueError, IndexError, OverflowError):
        raise UsageError(f"{file} is damaged, or was cut short", hint=_HOW_TO_GET_ONE) from None


def _read(file: Path) -> Dump:
    content = _mapped(file)
    processor = arch.current()
    with file.open("rb") as stream:
        elf = ELFFile(stream)
        if processor is None or _MACHINE.unpack_from(content) != (processor.elf_machine,):
            hint = "read it on a machine like the one that wrote it, or a GPU's with cuda-gdb's `target cudacore`"
            raise UsageError(f"{file} is for another processor, {elf.get_machine_arch()}", hint=hint)
        if elf["e_type"] != "ET_CORE":
            raise UsageError(f"{file} is a program or a library", hint="give the core file alone, which names those")
        headers = [elf._get_segment_header(index) for index in range(elf.num_segments())]
        notes = defaultdict(list)
        for header in (header for header in headers if header.p_type == "PT_NOTE"):
            for note in NoteSegment(header, stream, elf).iter_notes():
                notes[note["n_type"]].append(note)
    loads = [header for header in headers if header.p_type == "PT_LOAD"]
    saved = Pieces({load.p_vaddr: content[load.p_offset : load.p_offset + load.p_filesz] for load in loads})
    mapped = _mappings(notes["NT_FILE"][0]["n_desc"], loads, saved)
    bases = mappings.load_addresses(mapped)
    vector = dict(struct.iter_unpack("QQ", notes["NT_AUXV"][0]["n_descdata"]))
    program = mappings.binary_at(mapped, vector.get(_AT_PHDR, 0))
    in_order = sorted(bases, key=lambda path: path != program)
    binaries = {path: _find(path, bases[path], saved, file) for path in in_order}
    statuses = [_STATUS.unpack_from(note["n_descdata"]) for note in notes["NT_PRSTATUS"]]
    is_cut = any(load.p_filesz and load.p_offset + load.p_filesz > len(content) for load in loads)
    return Dump(
        file,
        pid=notes["NT_PRPSINFO"][0]["n_desc"].pr_pid,
        threads={tid: "" for _, tid in statuses},
        mappings=mapped,
        binaries=binaries,
        memory=_memory(saved, mapped, binaries),
        fault=_fault(statuses[0][0], statuses[0][1], notes["NT_SIGINFO"]),
        warnings=[f"{file} was cut short, so frames may be missing; check `ulimit -c` and the free disk space"]
        * is_cut,
    )


def _mapped(file: Path) -> memoryview:
    with file.open("rb") as stream:
        return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))


def _first_page(saved: Pieces, base: int) -> bytes:
    with suppress(Unreadable):
        return saved.read(base, _FIRST_PAGE)
    return b""


def _mappings(table: Any, loads: Sequence[Any], saved: Pieces) -> list[FileMapping]:
    """The mapped files, from the note `NT_FILE`. gdb's own cores have no segment for a binary's code."""
    flags = {load.p_vaddr: load.p_flags for load in loads}
    found, binaries = [], set()
    for entry, name in zip(table.Elf_Nt_File_Entry, table.filename, strict=True):
        start, offset = entry.vm_start, entry.page_offset * table.page_size
        # A core file may come from anyone, and its paths are given links in a scratch folder.
        path = Path(os.path.normpath(os.path.join("/", os.fsdecode(name).lstrip("/"))))
        if offset == 0 and (_first_page(saved, start).startswith(ELF_MAGIC) or (path.is_file() and is_elf(path))):
            binaries.add(path)
        is_code = bool(flags[start] & _EXECUTABLE) if start in flags else offset > 0
        found.append(FileMapping(start, entry.vm_end, offset, is_code and path in binaries, path))
    return found


def _fault(number: int, tid: int, signal_notes: Sequence[Any]) -> Fault | None:
    """The first thread of a core is the one that got the signal. A debugger also writes cores of healthy processes."""
    if number not in (*CRASHES, signal.SIGTRAP, signal.SIGQUIT, signal.SIGXCPU, signal.SIGXFSZ):
        return None
    code, address = _SIGNAL_INFO.unpack_from(signal_notes[0]["n_descdata"]) if signal_notes else (0, 0)
    return Fault(tid, signal.Signals(number).name, address if code > 0 else None)


def _find(path: Path, base: int, saved: Pieces, core: Path) -> LoadedBinary:
    """Look for the build that ran: at its own path, and beside the core."""
    own = Path(str(path).removesuffix(DELETED))
    page = _first_page(saved, base)
    problem = "is not the build that ran" if own.exists() else "is missing"
    for candidate in (own, core.absolute().with_name(own.name)):
        if not candidate.is_file() or not _is_same_build(candidate, page):
            continue
        # Without a build ID, an edit of a few instructions leaves the first page as it was.
        is_newer = path != own or candidate.stat().st_mtime > core.stat().st_mtime
        if candidate != own or not is_newer or (page and Binary(candidate).build_id):
            return LoadedBinary(base, candidate)
        problem = "has been replaced, and has no build ID to compare"
    return LoadedBinary(base, None, problem)


def _is_same_build(file: Path, first_page: bytes) -> bool:
    """Stripping a binary changes its header, and keeps its build ID. A core that lacks the page tells nothing."""
    with suppress(OSError), file.open("rb") as stream:
        own_page = stream.read(_FIRST_PAGE)
        build_id = bytes.fromhex(Binary(file).build_id)
        if first_page and build_id and build_id in own_page:
            return build_id in first_page
        return own_page.startswith(first_page) or first_page.startswith(own_page)
    return False


def _memory(saved: Pieces, mapped: Sequence[FileMapping], binaries: Mapping[Path, LoadedBinary]) -> Memory:
    """A core leaves out the parts of binaries that the process has not changed."""
    contents = {path: _mapped(binary.file) for path, binary in binaries.items() if binary.file}
    unchanged = Pieces(
        {
            each.start: contents[each.path][each.offset : each.offset + each.end - each.start]
            for each in mapped
            if each.path in contents
        }
    )

    def read(address: int, size: int) -> bytes:
        try:
            return saved.read(address, size)
        except Unreadable:
            return unchanged.read(address, size)

    return Memory(read)

"""A core file under gdb."""

import os
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.target.errors import CommandRefused
from devenv.target.gdb.mi import MiConnection
from devenv.target.gdb.state import ProcessState
from devenv.target.gdb.target import GdbTarget
from devenv.target.mappings import FileMapping
from devenv.target.protocol import Motion, TargetOptions
from devenv.target.values import Thread

_EXECUTABLE = 1


class CoreTarget(GdbTarget):
    """The `Target` for a core file. Its process is gone, and another may have its pid, so nothing here uses that."""

    def __init__(self, gdb: MiConnection, state: ProcessState, options: TargetOptions, file: Path) -> None:
        super().__init__(gdb, state, options)
        self._mappings = _read_mappings(file)
        gdb.stop_program = lambda: False

    def resume(self, motion: Motion = Motion.CONTINUE, thread: int | None = None, *, alone: bool = False) -> None:
        raise CommandRefused("a core file cannot run")

    def handles_signal(self, thread: Thread, number: int) -> bool:
        return False

    def kill(self) -> None:
        self._gdb.kill()

    def memory(self) -> Memory:
        return Memory(self._read)

    def _read(self, address: int, size: int) -> bytes:
        blocks = self._gdb.try_send(f"-data-read-memory-bytes {address:#x} {size}").get("memory", ())
        content = b"".join(bytes.fromhex(block["contents"]) for block in blocks)
        if len(content) != size:
            raise Unreadable(f"cannot read {address:#x}")
        return content

    def mappings(self) -> list[FileMapping]:
        return self._mappings

    def working_folder(self) -> Path:
        return self._options.cwd


def _read_mappings(file: Path) -> list[FileMapping]:
    """The mapped files, from the core's `NT_FILE` note."""
    with file.open("rb") as stream:
        elf = ELFFile(stream)
        code = {segment["p_vaddr"] for segment in elf.iter_segments("PT_LOAD") if segment["p_flags"] & _EXECUTABLE}
        segments = [segment for segment in elf.iter_segments() if isinstance(segment, NoteSegment)]
        notes = [note for segment in segments for note in segment.iter_notes()]
    found = []
    for table in (note["n_desc"] for note in notes if note["n_type"] == "NT_FILE"):
        for entry, name in zip(table.Elf_Nt_File_Entry, table.filename, strict=True):
            offset, path = entry.page_offset * table.page_size, Path(os.fsdecode(name))
            found.append(FileMapping(entry.vm_start, entry.vm_end, offset, entry.vm_start in code, path))
    return found

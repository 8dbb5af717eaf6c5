"""Takes a snapshot of a running process: it stops for a moment, and a debugger reads the copy afterwards.

devenv neither writes to the process nor sends it a signal. A thread of devenv's traces it, and the kernel lets it go
when that thread ends. So it is let go in the same way if devenv is killed.
"""

import bisect
import contextlib
import mmap
import os
import queue
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from devenv.errors import ProvisionError
from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.target import core_writer, mappings, procfs, ptrace
from devenv.target.arch import Processor
from devenv.target.dump import Dump, LoadedBinary, Pieces
from devenv.target.procfs import Region
from devenv.target.tracee import Tracee

_Result = TypeVar("_Result")

# A thread that waits for a disk, a network file system or a driver cannot be stopped.
_SECONDS_TO_STOP = 1
_POLL_SECONDS = 0.0005
_PAGE = mmap.PAGESIZE
# A function may keep data this far below the stack pointer.
_RED_ZONE = 128
_LARGEST_STACK = 16 << 20
_LARGEST_DATA = 16 << 20
_MOST_REACHED_BYTES = 32 << 20
_DEVICE = re.compile(r"/dev/(?!zero\b|shm/)")
_ALWAYS_COPIED = ("[stack]", "[vdso]")


def binaries(pid: int) -> dict[Path, LoadedBinary]:
    """The binaries of a running process, the program first. In a container they are read through its own root."""
    program = procfs.link(pid, "exe")
    root = Path("/") if procfs.shares_files(pid) else Path(f"/proc/{pid}/root")
    found = {}
    for path, base in mappings.load_addresses(procfs.mappings(pid)).items():
        file: Path | None = root / path.relative_to("/")
        if str(path).endswith(mappings.DELETED):
            file = procfs.deleted_file(pid, path)
        found[path] = LoadedBinary(base, file, "" if file else "has been deleted or rebuilt since it was loaded")
    return dict(sorted(found.items(), key=lambda item: item[0] != program))


class Snapshot:
    """The registers and stacks of a process. With `has_values`, also the memory that their variables lead to."""

    def __init__(self, pid: int, processor: Processor, *, has_values: bool) -> None:
        ptrace.require_process(pid)
        self.pid = pid
        self.living_tid = procfs.living_thread(pid)
        self.memory = procfs.ProcessMemory(self.living_tid)
        if not self.memory.is_open:
            raise ptrace.attach_refusal(pid)
        self.binaries = binaries(self.living_tid)
        self._processor = processor
        self._has_values = has_values
        self._registers: dict[int, list[int]] = {}
        self._stuck: list[int] = []
        self._regions: list[Region] = []
        self._pages: dict[int, bytes] = {}
        self._on_stacks: set[int] = set()

    def take(self, while_stopped: Callable[[], _Result]) -> _Result:
        """Stop the process, copy it, and call `while_stopped`."""
        outcome: queue.SimpleQueue[_Result | Exception] = queue.SimpleQueue()

        def trace() -> None:
            try:
                self._stop_threads()
                self._copy()
                outcome.put(while_stopped())
            except Exception as error:
                outcome.put(error)

        threading.Thread(target=trace, daemon=True).start()
        result = outcome.get()
        if isinstance(result, Exception):
            raise result
        return result

    def _stop_threads(self) -> None:
        """Nothing here waits for a thread: that would take from it a signal that it was about to receive."""
        seen: set[int] = set()
        running: list[Tracee] = []
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while (new := [tid for tid in procfs.thread_ids(self.pid) if tid not in seen]) or running:
            seen.update(new)
            running += filter(None, map(self._interrupt, new))
            running = [thread for thread in running if not self._has_stopped(thread)]
            if time.monotonic() > deadline and not new:
                break
            if running:
                time.sleep(_POLL_SECONDS)
        for thread in running:
            registers = self._registers[thread.tid] = [0] * self._processor.register_count
            position = procfs.blocked_at(thread.tid) or (0, 0)
            registers[self._processor.stack_pointer], registers[self._processor.program_counter] = position
            self._stuck.append(thread.tid)
        if not self._registers:
            raise ProvisionError(f"process {self.pid} has ended", hint="run it with `devenv stack -- COMMAND`")

    def _interrupt(self, tid: int) -> Tracee | None:
        """None if the thread has ended."""
        thread = Tracee(tid, self._processor)
        try:
            thread.seize_alone()
            thread.interrupt()
        except OSError:
            if procfs.has_ended(tid):
                return None
            raise ptrace.attach_refusal(self.pid) from None
        return thread

    def _has_stopped(self, thread: Tracee) -> bool:
        try:
            self._registers[thread.tid] = thread.registers()
        except ProcessLookupError:
            return procfs.has_ended(thread.tid)
        return True

    # Copying.

    def _region_at(self, address: int) -> Region | None:
        index = bisect.bisect_right(self._regions, address, key=lambda region: region.start) - 1
        return self._regions[index] if index >= 0 and address < self._regions[index].end else None

    def _copy_range(self, start: int, end: int) -> list[bytes]:
        """Returns the pages that had not been copied yet."""
        new = []
        for page in range(start - start % _PAGE, end, _PAGE):
            if page not in self._pages:
                with contextlib.suppress(Unreadable):
                    self._pages[page] = self.memory.read(page, _PAGE)
                    new.append(self._pages[page])
        return new

    def _copy(self) -> None:
        # Reading a device's memory can change it.
        regions = procfs.regions(self.living_tid)
        self._regions = [each for each in regions if "r" in each.modes and not _DEVICE.match(each.name)]
        self._mappings = procfs.mappings(self.living_tid)
        self._vector = procfs.auxiliary_vector(self.living_tid)
        in_registers = {value - value % _PAGE for registers in self._registers.values() for value in registers}
        stacks = []
        for registers in self._registers.values():
            top = registers[self._processor.stack_pointer]
            if region := self._region_at(top):
                stacks += self._copy_range(max(region.start, top - _RED_ZONE), min(region.end, top + _LARGEST_STACK))
            # If the thread waits for a mutex, this is it.
            self._copy_pointed_to([registers[self._processor.syscall_arguments[0]]])
        for region in self._regions:
            if region.name in _ALWAYS_COPIED:
                stacks += self._copy_range(max(region.start, region.end - _LARGEST_STACK), region.end)
        self._on_stacks = in_registers | _pointed_to(stacks)
        if self._has_values:
            self._copy_data()
            self._copy_reachable()

    def _copy_pointed_to(self, addresses: Iterable[int]) -> list[bytes]:
        """Copy the page at each address, and the next one, in which a string or an array may go on."""
        new = []
        for address in addresses:
            region = self._region_at(address)
            if region and "x" not in region.modes:
                new += self._copy_range(address, min(region.end, address + 2 * _PAGE))
        return new

    def _copy_data(self) -> None:
        """Copy the static variables of the binaries in use. A debugger would take their first values from the files."""
        names = set(map(str, self.binaries_in_use()))
        for index, region in enumerate(self._regions):
            if region.name in names and "w" in region.modes:
                # The relocated constants come before them, and the variables that start as zero after them.
                for each in self._regions[max(0, index - 1) : index + 2]:
                    if each.name in (region.name, "") and "x" not in each.modes:
                        self._copy_range(each.start, min(each.end, each.start + _LARGEST_DATA))

    def _copy_reachable(self) -> None:
        """Follow pointers from the stacks, the nearest memory first."""
        visited: set[int] = set()
        wanted, room = self._on_stacks, _MOST_REACHED_BYTES // _PAGE
        while wanted and room > 0:
            readable = [page for page in wanted if self._region_at(page)][:room]
            visited |= wanted
            room -= len(readable)
            self._copy_pointed_to(readable)
            wanted = _pointed_to(self._pages[page] for page in readable if page in self._pages) - visited

    def binaries_in_use(self) -> set[Path]:
        """Those whose code a register or a stack points into. No other can have a frame."""
        regions = filter(None, map(self._region_at, self._on_stacks))
        return set(map(Path, {region.name for region in regions if "x" in region.modes}))

    @contextlib.contextmanager
    def as_dump(self) -> Iterator[Dump]:
        """The snapshot as a core file. That has no name, so the process's secrets are not left on a disk."""
        names = {tid: procfs.status(tid).get("Name", "") for tid in self._registers}
        warnings = [f"thread {tid} waits in the kernel, so its native frames may be missing" for tid in self._stuck]
        with open(os.memfd_create("devenv-snapshot"), "wb") as stream:
            core_writer.write(stream, self._processor, self._registers, self._vector, self._pages)
            stream.flush()
            file = Path(f"/proc/{os.getpid()}/fd/{stream.fileno()}")
            memory = Memory(Pieces(self._pages).read)
            yield Dump(
                file,
                self.pid,
                names,
                self._mappings,
                binaries(self.living_tid) or self.binaries,
                memory,
                warnings=warnings,
            )


def _pointed_to(pages: Iterable[bytes]) -> set[int]:
    """The page that each word of these pages points into, if it is taken for a pointer."""
    words: set[int] = set()
    for page in pages:
        words.update(memoryview(page).cast("Q"))
    return {word - word % _PAGE for word in words}

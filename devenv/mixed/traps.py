"""A trap at the entry of each of the user's functions. gdb's own breakpoints would take minutes to set."""

import contextlib
from pathlib import Path

from devenv.injected.cpython.objects import Unreadable
from devenv.mixed import index
from devenv.mixed.glue import Glue
from devenv.target import arch, procfs


class _Library:
    def __init__(self, base: int, functions: dict[int, index.Function]) -> None:
        self.base = base
        self.functions = functions
        self.first = min(functions)
        self.size = max(functions) + 1 - self.first
        self.plain = self.armed = b""

    def arm(self, process: procfs.ProcessMemory) -> None:
        now = process.read(self.base + self.first, self.size)
        if now != self.plain:
            armed, first = bytearray(now), self.first
            for entry in self.functions:
                armed[entry - first] = arch.TRAP
            self.plain, self.armed = now, bytes(armed)
        process.write(self.base + self.first, self.armed)

    def disarm(self, process: procfs.ProcessMemory) -> None:
        now = process.read(self.base + self.first, self.size)
        restored = bytearray(self.plain if now == self.armed else now)
        # Otherwise gdb has set or removed breakpoints of its own in the meantime.
        for entry in self.functions if now != self.armed else ():
            restored[entry - self.first] = self.plain[entry - self.first]
        process.write(self.base + self.first, restored)


class Traps:
    """For one process, and for its forks, which inherit them. Each library takes one read and one write."""

    def __init__(self, pid: int, glue: Glue) -> None:
        self.pid = pid
        self.glue = glue
        self._libraries: dict[tuple[Path, int], _Library | None] = {}
        self._armed: list[_Library] = []

    def find(self) -> list[_Library]:
        mapped = procfs.bases(self.pid).items()
        for path, base in mapped - self._libraries.keys():
            functions = {} if self.glue.is_system(path) else index.functions(path, self.glue)
            self._libraries[path, base] = _Library(base, functions) if functions else None
        return [library for key in mapped if (library := self._libraries[key])]

    def arm(self) -> None:
        """Again, after a library is loaded, it arms that one."""
        with contextlib.suppress(OSError, Unreadable):
            process = procfs.ProcessMemory(self.pid)
            for library in self.find():
                if library not in self._armed:
                    library.arm(process)
                    self._armed.append(library)

    def disarm(self) -> None:
        self._restore(self.pid, self._armed)
        self._armed = []

    def disarm_fork(self, pid: int) -> None:
        self._restore(pid, [library for library in self._libraries.values() if library and library.plain])

    def _restore(self, pid: int, libraries: list[_Library]) -> None:
        for library in libraries:
            with contextlib.suppress(OSError, Unreadable):
                library.disarm(procfs.ProcessMemory(pid))

    def _holder(self, entry: int) -> _Library | None:
        found = (
            each for each in self._libraries.values() if each and each.plain and entry - each.base in each.functions
        )
        return next(found, None)

    def body(self, entry: int) -> int | None:
        """The first line of the function that begins at `entry`. None if no trap of ours was ever there."""
        library = self._holder(entry)
        return library.base + library.functions[entry - library.base][0] if library else None

    def remove(self, entry: int) -> None:
        if library := self._holder(entry):
            offset = entry - library.base - library.first
            procfs.ProcessMemory(self.pid).write(entry, library.plain[offset : offset + 1])

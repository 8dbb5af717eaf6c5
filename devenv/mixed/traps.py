"""A trap at the entry of each of the user's functions, for Step In. gdb's own breakpoints would take minutes to set."""

import functools
from collections.abc import Callable
from pathlib import Path

from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.log import suppress
from devenv.mixed import index
from devenv.mixed.glue import Glue
from devenv.target.arch import Processor
from devenv.target.mappings import load_addresses
from devenv.target.protocol import Target
from devenv.target.values import Trap


class _LibraryTraps:
    """The traps of one library. They are set with one read and one write of the span that holds all of them."""

    def __init__(self, base: int, functions: dict[int, index.Function], trap: bytes) -> None:
        self.base = base
        self.functions = functions
        self._trap = trap
        self._first = min(functions)
        self._size = max(functions) + len(trap) - self._first
        self._original = b""
        self._with_traps = b""

    @property
    def was_armed(self) -> bool:
        return bool(self._original)

    def arm(self, memory: Memory, before_writing: Callable[[], None]) -> None:
        current = memory.read(self.base + self._first, self._size)
        if current != self._original:
            with_traps = bytearray(current)
            for entry in self.functions:
                with_traps[self._span(entry)] = self._trap
            self._original, self._with_traps = current, bytes(with_traps)
        before_writing()
        memory.write(self.base + self._first, self._with_traps)

    def listed(self) -> dict[int, Trap]:
        return {
            self.base + entry: Trap(self._original[self._span(entry)], self.base + function[0])
            for entry, function in self.functions.items()
        }

    def disarm(self, memory: Memory) -> None:
        current = memory.read(self.base + self._first, self._size)
        if current == self._with_traps:
            memory.write(self.base + self._first, self._original)
            return
        # gdb has set or removed breakpoints of its own in the meantime, and those must stay as they are.
        restored = bytearray(current)
        for entry in self.functions:
            restored[self._span(entry)] = self._original[self._span(entry)]
        memory.write(self.base + self._first, bytes(restored))

    def remove(self, memory: Memory, entry: int) -> None:
        memory.write(entry, self._original[self._span(entry - self.base)])

    def _span(self, function: int) -> slice:
        """The bytes that the trap of the function at this offset covers."""
        return slice(function - self._first, function - self._first + len(self._trap))


class Traps:
    """The traps of one process."""

    def __init__(self, target: Target, glue: Glue, processor: Processor) -> None:
        self._target = target
        self._glue = glue
        self._trap = processor.trap
        # None for a binary that has none of the user's functions.
        self._libraries: dict[tuple[Path, int], _LibraryTraps | None] = {}
        self._armed: list[_LibraryTraps] = []

    @property
    def is_armed(self) -> bool:
        return bool(self._armed)

    def _loaded_libraries(self) -> list[_LibraryTraps]:
        loaded = load_addresses(self._target.mappings()).items()
        for path, base in loaded - self._libraries.keys():
            functions = index.users_functions(path, self._glue)
            self._libraries[path, base] = _LibraryTraps(base, functions, self._trap) if functions else None
        return [library for key in loaded if (library := self._libraries[key])]

    def has_function(self, entry: int) -> bool:
        """Whether one of the user's functions begins at this address."""
        return any(entry - library.base in library.functions for library in self._loaded_libraries())

    def arm(self) -> None:
        """Set the traps in each library that does not have them yet."""
        memory = self._target.memory()
        for library in self._loaded_libraries():
            if library not in self._armed:
                with suppress(Unreadable):
                    library.arm(memory, functools.partial(self._target.note_traps, library.listed))
                    self._armed.append(library)

    def disarm(self) -> None:
        if self._armed:
            self.remove_from_copy(self._target.memory())
            self._armed = []
            self._target.note_traps(dict)

    def remove_from_copy(self, memory: Memory) -> None:
        """Take the traps out of a copy of the process's memory, such as a forked child has."""
        for library in self._armed:
            with suppress(Unreadable):
                library.disarm(memory)

    def _holder(self, entry: int) -> _LibraryTraps | None:
        for library in self._libraries.values():
            if library and library.was_armed and entry - library.base in library.functions:
                return library
        return None

    def body(self, entry: int) -> int | None:
        """The first line's address in the function that begins at `entry`. None if no trap of ours was ever there."""
        library = self._holder(entry)
        return library.base + library.functions[entry - library.base][0] if library else None

    def remove(self, entry: int) -> None:
        """Take out one trap, until they are next armed."""
        if library := self._holder(entry):
            library.remove(self._target.memory(), entry)

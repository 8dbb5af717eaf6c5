"""CPython's threads and frames, read from memory, so that a stop of any kind has its Python stack."""

import contextlib
import functools
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from devenv.injected.cpython.objects import Objects, Unreadable
from devenv.target.procfs import ProcessMemory


@dataclass(frozen=True)
class _Layout:
    """Offsets in `PyThreadState`, in `_PyInterpreterFrame`, and in a code object."""

    frame: int
    tid: int
    exception: int
    code: int = 0
    previous: int = 8
    globals: int = 24
    names: int = 40
    owner: int = 70
    variables: int = 72
    first_line: int = 68


_LAYOUTS = {
    (3, 11): _Layout(56, 160, 96, code=32, previous=48, globals=8, names=24, owner=69, first_line=72),
    (3, 12): _Layout(56, 144, 96),
    (3, 13): _Layout(72, 160, 112),
    (3, 14): _Layout(72, 160, 112, owner=74, variables=80),
}
_INSTRUCTION, _IS_ENTRY, _OWNED_BY_C = 56, 68, 3
_VARIABLE_NAMES, _VARIABLE_KINDS, _FILE, _NAME, _LINES, _FLAGS = 96, 104, 112, 128, 136, 48
_IN_A_CELL, _HAS_FAST_VARIABLES = 0x40 | 0x80, 1
_RUNTIME_PAGES = 256
_DEEPEST = 5000


@dataclass(frozen=True)
class PythonFrame:
    """`entered_at` is an address on the native stack, where the interpreter was entered to run this frame."""

    address: int
    function: str
    file: str
    line: int
    entered_at: int = 0


def line_at(table: bytes, first_line: int, offset: int) -> int:
    """The line of an instruction, by a code object's `co_linetable`."""
    line, end = first_line, 0
    for start in (index for index, byte in enumerate(table) if byte & 0x80):
        kind = table[start] >> 3 & 15
        if kind in (13, 14):
            change = shift = 0
            for byte in table[start + 1 :]:
                change, shift = change | (byte & 63) << shift, shift + 6
                if not byte & 64:
                    break
            line += -(change >> 1) if change & 1 else change >> 1
        elif 10 <= kind <= 12:
            line += kind - 10
        end += 2 * ((table[start] & 7) + 1)
        if offset < end:
            break
    return line


@functools.cache
def _real(cwd: str, name: str) -> str:
    return name if name.startswith("<") else os.path.realpath(os.path.join(cwd, name))


class Interpreter:
    """`hello` is what the agent said of itself. It must still be waiting, as the GIL's last holder."""

    def __init__(self, hello: dict[str, Any]) -> None:
        self.pid: int = hello["pid"]
        self.version: tuple[int, int] = hello["version"]
        self.signal: int = hello["signal"]
        self.memory = ProcessMemory(self.pid)
        self.objects = Objects(self.memory, self.version)
        self._hello = hello
        self._cwd = os.readlink(f"/proc/{self.pid}/cwd")
        self._gil = self._find_gil()
        if self.version not in _LAYOUTS or not self._gil:
            raise Unreadable("an unknown build of Python")
        self._layout = _LAYOUTS[self.version]

    def _find_gil(self) -> int:
        """It begins with the switch interval and the last holder. Its place differs from build to build."""
        wanted = struct.pack("<QQ", self._hello["interval"], self._hello["state"])
        for start in range(self._hello["runtime"], self._hello["runtime"] + 4096 * _RUNTIME_PAGES, 4096):
            if (found := self.memory.read(start, 4096 + len(wanted)).find(wanted)) >= 0:
                return start + found
        return 0

    def _states(self) -> dict[int, int]:
        states = {self.pid: self._hello["state"]}
        with contextlib.suppress(Unreadable):
            for link in (0, 8):
                state = self._hello["state"]
                while (state := self.memory.number(state + link)) and len(states) < _DEEPEST:
                    if states.setdefault(self.memory.number(state + self._layout.tid), state) != state:
                        break
        return states

    def gil_holder(self) -> int | None:
        """A thread's id, or None if the GIL is free."""
        if self.memory.number(self._gil + 16, 4) != 1:
            return None
        holder = self.memory.number(self._gil + 8)
        return next((tid for tid, state in self._states().items() if state == holder), 0)

    def _exception(self, tid: int) -> tuple[int, int]:
        return self._states()[tid] + self._layout.exception, 24 if self.version == (3, 11) else 8

    def is_raising(self, tid: int) -> bool:
        return any(self.memory.read(*self._exception(tid)))

    @contextlib.contextmanager
    def exception_aside(self, tid: int) -> Iterator[None]:
        """Python code cannot run in a thread that has an exception on its way."""
        address, size = self._exception(tid)
        saved = self.memory.read(address, size)
        self.memory.write(address, bytes(size))
        try:
            yield
        finally:
            self.memory.write(address, saved)

    def stack(self, tid: int) -> list[PythonFrame]:
        """Innermost first. What cannot be read, as in a frame that is half made, ends it."""
        frames: list[PythonFrame] = []
        with contextlib.suppress(Unreadable, KeyError):
            for address, entered_at in self._walk(self._states()[tid]):
                frames.append(self.frame(address, entered_at))
        return frames

    def _walk(self, state: int) -> Iterator[tuple[int, int]]:
        number, layout = self.memory.number, self._layout
        # Before 3.13 a thread points to its frame through a structure on the native stack.
        marker = number(state + layout.frame)
        address = marker if self.version >= (3, 13) else number(marker + (8 if self.version == (3, 11) else 0))
        run: list[int] = []
        for _ in range(_DEEPEST):
            if not address:
                break
            if self.version == (3, 11):
                yield address, marker
                marker = number(marker + 16) if number(address + _IS_ENTRY, 1) else marker
            elif number(address + layout.owner, 1) >= _OWNED_BY_C:
                yield from ((frame, address) for frame in run)
                run = []
            else:
                run.append(address)
            address = number(address + layout.previous)
        yield from ((frame, 1 << 63) for frame in run)

    def _pointer(self, address: int) -> int:
        """From 3.14 on, the low bits of a frame's references are tags."""
        return self.memory.number(address) & ~3

    def frame(self, address: int, entered_at: int = 0) -> PythonFrame:
        number, objects = self.memory.number, self.objects
        code = self._pointer(address + self._layout.code)
        offset = number(address + _INSTRUCTION) - code - self._hello["code_size"]
        line = line_at(objects.data(number(code + _LINES)), number(code + self._layout.first_line, 4), offset)
        file = _real(self._cwd, objects.string(number(code + _FILE)))
        return PythonFrame(address, objects.string(number(code + _NAME)), file, line, entered_at)

    def variables(self, address: int, scope: str) -> dict[str, int]:
        """A frame's `locals` or `globals`, each with its object's address."""
        number, objects, layout = self.memory.number, self.objects, self._layout
        code = self._pointer(address + layout.code)
        if scope == "globals" or not number(code + _FLAGS, 4) & _HAS_FAST_VARIABLES:
            table = (scope == "locals" and number(address + layout.names)) or number(address + layout.globals)
            named = {objects.string(key): value for key, value in objects.pairs(table) if objects.kind(key) == "str"}
            return {name: at for name, at in named.items() if name[:2] != "__" and objects.kind(at) != "module"}
        found = {}
        kinds = objects.data(number(code + _VARIABLE_KINDS))
        for index, name in enumerate(objects.items(number(code + _VARIABLE_NAMES))):
            value = self._pointer(address + layout.variables + 8 * index)
            if value and kinds[index] & _IN_A_CELL and objects.type_name(value) == "cell":
                value = number(value + 16)
            if value:
                found[objects.string(name)] = value
        return found

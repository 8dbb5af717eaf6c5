"""The Python side of a stopped process, read from its memory with no debugger and no agent."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.injected.cpython import layouts
from devenv.injected.cpython.frames import Interpreter, PythonFrame
from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.injected.cpython.opening import find_build, open_interpreter
from devenv.log import suppress
from devenv.target.dump import LoadedBinary

MOST_LOCALS = 100
_FRAMES_WITH_LOCALS = 200
_RUNTIME = b"_PyRuntime"


@dataclass(frozen=True)
class PythonThreads:
    """Each thread's frames by its id, and each frame's variables by its address, if those were asked for."""

    frames: Mapping[int, Sequence[PythonFrame]] = field(default_factory=dict)
    locals: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    gil_holder: int | None = None


@dataclass(frozen=True)
class Python:
    """The interpreter of a process, and the binaries that it consists of. `warning` says why it cannot be read."""

    interpreter: Interpreter | None = None
    binaries: frozenset[Path] = frozenset()
    warning: str = ""

    def threads(self, *, with_locals: bool) -> PythonThreads:
        if self.interpreter is None:
            return PythonThreads()
        stacks = self.interpreter.stacks()
        frames = (frame for stack in stacks.values() for frame in stack[:_FRAMES_WITH_LOCALS]) if with_locals else ()
        variables = {frame.address: _locals(self.interpreter, frame) for frame in frames}
        return PythonThreads(stacks, variables, self.interpreter.gil_holder())


def _locals(interpreter: Interpreter, frame: PythonFrame) -> dict[str, str]:
    with suppress(Unreadable):
        addresses = itertools.islice(interpreter.locals(frame.address).items(), MOST_LOCALS)
        return {name: interpreter.objects.text(address) for name, address in addresses}
    return {}


def find(memory: Memory, binaries: Mapping[Path, LoadedBinary]) -> Python:
    """Look for CPython in the program, which is the first of the binaries, and in libpython."""
    paths = [path for index, path in enumerate(binaries) if index == 0 or path.name.startswith("libpython")]
    tables: dict[Path, tuple[int, Mapping[bytes, int]]] = {}
    for path in paths:
        if file := binaries[path].file:
            binary = Binary(file)
            tables[path] = (binaries[path].base - binary.first_address, binary.exported_addresses)

    def address_of(name: str) -> int | None:
        """As for the dynamic loader, the first definition counts."""
        symbol = name.encode()
        return next((offset + symbols[symbol] for offset, symbols in tables.values() if symbol in symbols), None)

    own = frozenset(path for path, (_, symbols) in tables.items() if _RUNTIME in symbols)
    runtime = address_of(_RUNTIME.decode())
    if runtime is None:
        return Python()
    with suppress(Unreadable):
        if build := find_build(memory, address_of):
            return Python(open_interpreter(memory, runtime, build), own)
    return Python(None, own, f"this Python's frames cannot be read; devenv knows CPython {layouts.SUPPORTED}")

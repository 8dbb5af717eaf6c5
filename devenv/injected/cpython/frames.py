"""Reads a CPython process's threads and frames from memory. It needs no agent, so it works on a core file too."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from .debug_offsets import read_layout
from .layouts import Build
from .memory import POINTER_SIZE, Memory, Unreadable
from .objects import Objects

# The `owner` of a frame that marks where the interpreter was entered from C, and runs no code. Later ones are higher.
_OWNED_BY_C = 3
# A variable's kinds `CO_FAST_CELL` and `CO_FAST_FREE`.
_IN_A_CELL = 0x40 | 0x80
_CO_OPTIMIZED = 1
_THREAD_ATTACHED = 1
# From 3.14 on, the low bits of a frame's references are tags.
_REFERENCE_TAGS = 3
# From 3.13 on, a class that is called often gets an extra frame with this file name, which Python itself hides.
_CONSTRUCTOR_SHIM = "__init__"
LONGEST_LIST = 50_000
_ABOVE_EVERY_STACK = 1 << 63

# An entry of a line table begins with a byte that has its top bit set, and holds the entry's form and length.
_ENTRY_START = 0x80
_FORM_SHIFT, _FORM_MASK, _LENGTH_MASK = 3, 15, 7
_ONE_LINE_FORMS = range(10, 13)
_FORMS_WITH_A_DELTA = (13, 14)
_VARINT_BITS, _VARINT_MASK, _VARINT_CONTINUES = 6, 63, 64
INSTRUCTION_SIZE = 2


class PythonFrame(NamedTuple):
    """A frame of Python code. `entered_at` is where on the native stack the interpreter was entered to run it."""

    address: int
    function: str
    # As the code object has it, which may be a relative path.
    file: str
    line: int
    entered_at: int = 0


def line_at(table: bytes, first_line: int, offset: int) -> int:
    """The line of an instruction, by a code object's `co_linetable`."""
    line, end = first_line, 0
    for index, byte in enumerate(table):
        if not byte & _ENTRY_START:
            continue
        form = (byte >> _FORM_SHIFT) & _FORM_MASK
        if form in _FORMS_WITH_A_DELTA:
            line += _signed_varint(table, index + 1)
        elif form in _ONE_LINE_FORMS:
            line += form - _ONE_LINE_FORMS.start
        end += INSTRUCTION_SIZE * ((byte & _LENGTH_MASK) + 1)
        if offset < end:
            break
    return line


def _signed_varint(table: bytes, start: int) -> int:
    value = 0
    for position, byte in enumerate(table[start:]):
        value |= (byte & _VARINT_MASK) << (_VARINT_BITS * position)
        if not byte & _VARINT_CONTINUES:
            break
    return -(value >> 1) if value & 1 else value >> 1


class Interpreter:
    """The Python in a stopped process, given the address of its `_PyRuntime`. An unknown build is Unreadable."""

    def __init__(self, memory: Memory, runtime: int, build: Build) -> None:
        self.memory = memory
        self.version = build.version
        self.objects = Objects(memory, build)
        self.layout = read_layout(memory, runtime, build)
        self._runtime = runtime

    def _linked_list(self, head: int, next_offset: int) -> Iterator[int]:
        """The nodes of a list, given the address of the pointer to its first."""
        node = self.memory.number(head)
        # A damaged list may be a cycle.
        seen: set[int] = set()
        while node and node not in seen and len(seen) < LONGEST_LIST:
            seen.add(node)
            yield node
            node = self.memory.number(node + next_offset)

    def _interpreters(self) -> list[int]:
        """The main interpreter comes first."""
        return list(self._linked_list(self._runtime + self.layout.runtime_interpreters, self.layout.interpreter_next))[
            ::-1
        ]

    def _thread_states(self) -> list[tuple[int, int]]:
        """The id of each Python thread in the system, with its `PyThreadState`, from the oldest."""
        layout, found = self.layout, []
        with contextlib.suppress(Unreadable):
            for interpreter in self._interpreters():
                states = list(self._linked_list(interpreter + layout.interpreter_threads, layout.thread_next))
                found += [(self._native_id(state), state) for state in reversed(states)]
        return found

    def _native_id(self, state: int) -> int:
        return self.memory.number(state + self.layout.thread_native_id)

    def _thread_state(self, tid: int) -> int:
        """The oldest counts: until a new thread runs, its state has the id of the thread that started it."""
        for owner, state in self._thread_states():
            if owner == tid:
                return state
        raise Unreadable(f"thread {tid} runs no Python")

    def gil_holder(self) -> int | None:
        """The id of the thread that holds the GIL, 0 if that cannot be told, or None if the GIL is free."""
        layout = self.layout
        try:
            if layout.runtime_gil:
                gil = self._runtime + layout.runtime_gil
            else:
                gil = self.memory.number(self._interpreters()[0] + layout.interpreter_gil)
            if self.memory.number(gil + layout.gil_locked, 4) == 0:
                return None
            holder = self.memory.number(gil + layout.gil_last_holder)
        except (Unreadable, IndexError):
            return 0
        return next((tid for tid, state in self._thread_states() if state == holder), 0)

    def is_attached(self, tid: int) -> bool:
        """Whether a thread of a free-threaded Python may run Python code. In other builds, the GIL's holder may."""
        if not self.layout.thread_state:
            return False
        with contextlib.suppress(Unreadable):
            return self.memory.number(self._thread_state(tid) + self.layout.thread_state, 4) == _THREAD_ATTACHED
        return False

    def is_raising(self, tid: int) -> bool:
        """Whether an exception is on its way in this thread."""
        address = self._thread_state(tid) + self.layout.thread_exception
        return any(self.memory.read(address, self.layout.thread_exception_size))

    @contextlib.contextmanager
    def exception_hidden(self, tid: int) -> Iterator[None]:
        """Clear the exception that a thread is raising, and put it back afterwards, so that Python can run there."""
        address = self._thread_state(tid) + self.layout.thread_exception
        saved = self.memory.read(address, self.layout.thread_exception_size)
        self.memory.write(address, bytes(len(saved)))
        try:
            yield
        finally:
            self.memory.write(address, saved)

    def stack(self, tid: int) -> list[PythonFrame]:
        """A thread's frames, innermost first. One that cannot be read, as when it is half made, ends them."""
        try:
            return self._frames(self._thread_state(tid))
        except Unreadable:
            return []

    def stacks(self) -> dict[int, list[PythonFrame]]:
        """The frames of every thread, by its id. A thread that has entered a subinterpreter has those frames first."""
        found: dict[int, list[PythonFrame]] = {}
        for tid, state in self._thread_states():
            found[tid] = self._frames(state) + found.get(tid, [])
        return found

    def _frames(self, state: int) -> list[PythonFrame]:
        frames: list[PythonFrame] = []
        with contextlib.suppress(Unreadable):
            for address, entered_at in self._walk(state):
                frame = self.frame(address, entered_at)
                if frame.file != _CONSTRUCTOR_SHIM:
                    frames.append(frame)
        return frames

    def _walk(self, state: int) -> Iterator[tuple[int, int]]:
        """The address of each frame, and where on the native stack the interpreter was entered for it."""
        return self._walk_cframes(state) if self.version == (3, 11) else self._walk_entry_frames(state)

    def _walk_cframes(self, state: int) -> Iterator[tuple[int, int]]:
        """In 3.11, each entry into the interpreter has a `_PyCFrame` on the native stack, and flags its first frame."""
        layout = self.layout
        cframe = self.memory.number(state + layout.thread_frame)
        for address in self._linked_list(cframe + layout.cframe_frame, layout.frame_previous):
            yield address, cframe
            if self.memory.number(address + layout.frame_is_entry, 1):
                cframe = self.memory.number(cframe + layout.cframe_previous)

    def _walk_entry_frames(self, state: int) -> Iterator[tuple[int, int]]:
        """From 3.12 on, each entry into the interpreter puts a frame of its own on the native stack."""
        layout = self.layout
        head = state + layout.thread_frame
        if self.version == (3, 12):
            head = self.memory.number(head) + layout.cframe_frame
        since_entry: list[int] = []
        for address in self._linked_list(head, layout.frame_previous):
            if self.memory.number(address + layout.frame_owner, 1) >= _OWNED_BY_C:
                yield from ((frame, address) for frame in since_entry)
                since_entry = []
            else:
                since_entry.append(address)
        yield from ((frame, _ABOVE_EVERY_STACK) for frame in since_entry)

    def _reference(self, address: int) -> int:
        return self.memory.number(address) & ~_REFERENCE_TAGS

    def frame(self, address: int, entered_at: int = 0) -> PythonFrame:
        number, objects, layout = self.memory.number, self.objects, self.layout
        code = self._reference(address + layout.frame_code)
        return PythonFrame(
            address,
            function=objects.string(number(code + layout.code_qualified_name)),
            file=objects.string(number(code + layout.code_file)),
            line=self._line(address, code),
            entered_at=entered_at,
        )

    def _line(self, frame: int, code: int) -> int:
        number, layout = self.memory.number, self.layout
        start = code + layout.code_instructions
        if layout.code_copies:
            # The array begins with its length.
            index = 1 + number(frame + layout.frame_copy_index, 4)
            start = number(number(code + layout.code_copies) + POINTER_SIZE * index)
        table = self.objects.data(number(code + layout.code_line_table))
        offset = number(frame + layout.frame_instruction) - start
        return line_at(table, number(code + layout.code_first_line, 4), offset)

    def _variables(self, code: int) -> Iterator[tuple[int, bool]]:
        """The name of each variable in a frame's order, and whether it may be in a cell."""
        kinds = self.objects.data(self.memory.number(code + self.layout.code_variable_kinds))
        for index, name in enumerate(self.objects.items(self.memory.number(code + self.layout.code_variable_names))):
            yield name, bool(kinds[index] & _IN_A_CELL)

    def globals(self, frame: int) -> dict[str, int]:
        """A frame's global variables, each with its object's address."""
        return self._namespace(self.memory.number(frame + self.layout.frame_globals))

    def locals(self, frame: int) -> dict[str, int]:
        """A frame's local variables, each with its object's address."""
        number, objects, layout = self.memory.number, self.objects, self.layout
        code = self._reference(frame + layout.frame_code)
        if not number(code + layout.code_flags, 4) & _CO_OPTIMIZED:
            # A module or a class body keeps its variables in a dict.
            namespace = number(frame + layout.frame_locals)
            return self._namespace(namespace) if namespace else self.globals(frame)
        found = {}
        for index, (name, is_in_cell) in enumerate(self._variables(code)):
            value = self._reference(frame + layout.frame_variables + POINTER_SIZE * index)
            if value and is_in_cell and objects.type_name(value) == "cell":
                value = objects.cell_content(value)
            if value:
                found[objects.string(name)] = value
        return found

    def _namespace(self, address: int) -> dict[str, int]:
        """The variables in a dict, without modules and names such as `__doc__`."""
        objects = self.objects
        named = {objects.string(key): value for key, value in objects.pairs(address) if objects.kind(key) == "str"}
        return {
            name: value
            for name, value in named.items()
            if not name.startswith("__") and objects.kind(value) != "module"
        }

"""Reads the threads and frames of Python 3.10, where a frame is an object and each one has a native frame."""

from __future__ import annotations

import os
from collections.abc import Iterator

from .frames import INSTRUCTION_SIZE, Interpreter

# The offset of `tid` in glibc's `struct pthread`. A thread state has only the address of that.
_PTHREAD_TID = 208 if os.uname().machine == "aarch64" else 720
_NO_LINE = -128


def line_at(table: bytes, first_line: int, offset: int) -> int:
    """The line of an instruction. The table has pairs of bytes: a length of code, and a signed change of line."""
    line, end = first_line, 0
    for index in range(0, len(table) - 1, 2):
        change = int.from_bytes(table[index + 1 : index + 2], "little", signed=True)
        if change != _NO_LINE:
            line += change
        end += table[index]
        if offset < end:
            break
    return line


class Interpreter310(Interpreter):
    def _native_id(self, state: int) -> int:
        return self.memory.number(self.memory.number(state + self.layout.thread_pthread) + _PTHREAD_TID, 4)

    def _walk(self, state: int) -> Iterator[tuple[int, int]]:
        layout = self.layout
        cframe = self.memory.number(state + layout.thread_cframe)
        for address in self._linked_list(state + layout.thread_frame, layout.frame_previous):
            yield address, cframe
            cframe = self.memory.number(cframe + layout.cframe_previous)

    def _line(self, frame: int, code: int) -> int:
        number, layout = self.memory.number, self.layout
        index = number(frame + layout.frame_instruction, 4, signed=True)
        first_line = number(code + layout.code_first_line, 4)
        if index < 0:
            return first_line
        table = self.objects.data(number(code + layout.code_line_table))
        return line_at(table, first_line, index * INSTRUCTION_SIZE)

    def _variables(self, code: int) -> Iterator[tuple[int, bool]]:
        layout = self.layout
        for offset in (layout.code_variable_names, layout.code_cell_names, layout.code_free_names):
            for name in self.objects.items(self.memory.number(code + offset)):
                yield name, offset != layout.code_variable_names

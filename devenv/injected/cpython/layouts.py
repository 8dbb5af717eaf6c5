"""The offsets of the fields that devenv reads in CPython's structures, for 64-bit builds.

An offset is named for its structure and its field in CPython's headers. A test compares each with those headers.
"""

from __future__ import annotations

from typing import NamedTuple

SUPPORTED = "3.10 to 3.15, 3.13t and 3.14t"
# What a free-threaded build adds to the header of every object.
_OWNER_FIELDS_SIZE = 16


class Build(NamedTuple):
    """A build of CPython."""

    major: int
    minor: int
    is_free_threaded: bool = False

    @property
    def version(self) -> tuple[int, int]:
        return self.major, self.minor

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}{'t' if self.is_free_threaded else ''}"


class ObjectLayout(NamedTuple):
    """Offsets in the built-in objects. The defaults are those of Python 3.12."""

    object_type: int = 8
    object_size: int = 16
    type_name: int = 24
    type_flags: int = 168
    type_base: int = 256
    float_value: int = 16
    cell_value: int = 16
    long_digits: int = 24
    bytes_data: int = 32
    string_length: int = 16
    string_state: int = 32
    # The bit of `state` at which `kind` begins.
    string_kind_bit: int = 2
    # The sizes of `PyASCIIObject` and of `PyCompactUnicodeObject`, which a string's characters follow.
    ascii_data: int = 40
    compact_data: int = 56
    list_items: int = 24
    tuple_items: int = 24
    dict_keys: int = 32
    dict_values: int = 40
    # Before 3.11 the keys have their number of slots in place of the next two.
    keys_size: int = 0
    keys_log2_index_bytes: int = 9
    keys_kind: int = 10
    keys_entry_count: int = 24
    keys_indices: int = 32
    # Where the array begins in `PyDictValues`.
    split_values: int = 0


def object_layout(build: Build) -> ObjectLayout:
    layout = ObjectLayout()
    if build.version < (3, 11):
        layout = layout._replace(keys_size=8, keys_entry_count=32, keys_indices=40)
    if build.version < (3, 12):
        layout = layout._replace(ascii_data=48, compact_data=72)
    if build.version >= (3, 13):
        layout = layout._replace(split_values=8)
    if build.version >= (3, 14):
        layout = layout._replace(tuple_items=32, string_kind_bit=8 if build.is_free_threaded else 2)
    if build.is_free_threaded:
        in_objects = (name for name in layout._fields if not name.startswith(("keys_", "split_", "string_kind")))
        layout = layout._replace(**{name: getattr(layout, name) + _OWNER_FIELDS_SIZE for name in in_objects})
    return layout


class InterpreterLayout(NamedTuple):
    """Offsets in the runtime, an interpreter, a thread state, a frame and a code object.

    From Python 3.13 on, the program itself states those that are 0 here; see `debug_offsets`.
    """

    runtime_interpreters: int = 0
    interpreter_next: int = 0
    interpreter_threads: int = 0
    # The GIL is a part of the runtime up to 3.11. Later, an interpreter points to it.
    runtime_gil: int = 0
    interpreter_gil: int = 0
    gil_last_holder: int = 8
    gil_locked: int = 16
    thread_next: int = 0
    thread_native_id: int = 0
    # In 3.11 and 3.12 this points to a `_PyCFrame` on the native stack, which points to the frame.
    thread_frame: int = 0
    # Only in 3.10.
    thread_pthread: int = 0
    thread_cframe: int = 0
    # Without the GIL, this tells whether the thread may run Python.
    thread_state: int = 0
    cframe_frame: int = 0
    cframe_previous: int = 0
    # The exception that is being raised: one pointer, or up to 3.11 a type, a value and a traceback.
    thread_exception: int = 0
    thread_exception_size: int = 8
    frame_code: int = 0
    frame_previous: int = 0
    frame_instruction: int = 0
    frame_owner: int = 0
    frame_is_entry: int = 0
    frame_variables: int = 0
    # In 3.14t each thread runs a copy of the bytecode. The frame has an index into the code's array of them.
    frame_copy_index: int = 0
    code_copies: int = 0
    frame_globals: int = 24
    frame_locals: int = 40
    code_flags: int = 48
    code_first_line: int = 0
    code_variable_names: int = 0
    code_variable_kinds: int = 0
    # Only in 3.10.
    code_cell_names: int = 0
    code_free_names: int = 0
    code_file: int = 0
    code_qualified_name: int = 0
    code_line_table: int = 0
    code_instructions: int = 0


_BEFORE_DEBUG_OFFSETS = InterpreterLayout(
    runtime_interpreters=40,
    thread_next=8,
    thread_frame=56,
    thread_exception=96,
    frame_instruction=56,
    frame_variables=72,
    code_variable_names=96,
    code_variable_kinds=104,
    code_file=112,
    code_qualified_name=128,
    code_line_table=136,
)

INTERPRETER_LAYOUTS: dict[Build, InterpreterLayout] = {
    Build(3, 10): InterpreterLayout(
        runtime_interpreters=32,
        interpreter_threads=8,
        runtime_gil=352,
        thread_next=8,
        thread_frame=24,
        thread_pthread=176,
        thread_cframe=48,
        cframe_previous=8,
        thread_exception=88,
        thread_exception_size=24,
        frame_code=32,
        frame_previous=24,
        frame_instruction=96,
        frame_variables=352,
        frame_globals=48,
        frame_locals=56,
        code_flags=36,
        code_first_line=40,
        code_variable_names=72,
        code_cell_names=88,
        code_free_names=80,
        code_file=104,
        # It has only the plain name.
        code_qualified_name=112,
        code_line_table=120,
    ),
    Build(3, 11): _BEFORE_DEBUG_OFFSETS._replace(
        interpreter_threads=16,
        runtime_gil=360,
        thread_native_id=160,
        cframe_frame=8,
        cframe_previous=16,
        thread_exception_size=24,
        frame_code=32,
        frame_previous=48,
        frame_owner=69,
        frame_is_entry=68,
        frame_globals=8,
        frame_locals=24,
        code_first_line=72,
        code_instructions=184,
    ),
    Build(3, 12): _BEFORE_DEBUG_OFFSETS._replace(
        interpreter_threads=72,
        interpreter_gil=384,
        thread_native_id=144,
        cframe_previous=8,
        frame_previous=8,
        frame_owner=70,
        code_first_line=68,
        code_instructions=192,
    ),
    Build(3, 13): InterpreterLayout(thread_exception=112),
    Build(3, 14): InterpreterLayout(thread_exception=112),
    Build(3, 15): InterpreterLayout(thread_exception=136),
    Build(3, 13, is_free_threaded=True): InterpreterLayout(thread_exception=112, thread_state=40, code_flags=64),
    Build(3, 14, is_free_threaded=True): InterpreterLayout(thread_exception=112, thread_state=44, code_flags=64),
}

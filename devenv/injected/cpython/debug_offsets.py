"""Reads `_Py_DebugOffsets`, the table at the start of `_PyRuntime` in which Python 3.13 and later state their layout.

The table is a row of 64-bit numbers, and which number is which depends on the minor version.
"""

from __future__ import annotations

import struct

from .layouts import INTERPRETER_LAYOUTS, Build, InterpreterLayout
from .memory import POINTER_SIZE, Memory, Unreadable

_COOKIE = b"xdebugpy"

# The table's sections and their entries, up to the last one that devenv reads. Later versions add the marked ones.
_SECTIONS = {
    "header": "cookie version free_threaded",
    "runtime": "size finalizing interpreters_head",
    "interpreter": (
        "size id next threads_head threads_main@14 gc imports_modules sysdict builtins ceval_gil gil_runtime_state"
        " gil_runtime_state_enabled gil_runtime_state_locked gil_runtime_state_holder code_object_generation@14"
        " tlbc_generation@14"
    ),
    "thread": (
        "size prev next interp current_frame base_frame@15 last_profiled_frame@15 last_profiled_frame_seq@15 thread_id"
        " native_thread_id datastack_chunk status holds_gil@15 gil_requested@15 current_exception@15 exc_state@15"
    ),
    "handled": "exc_value@15",
    "frame": "size previous executable instr_ptr localsplus owner stackpointer@14 tlbc_index@14",
    "code": (
        "size filename name qualname linetable firstlineno argcount localsplusnames localspluskinds co_code_adaptive"
        " co_tlbc@14"
    ),
}


def _entry_names(build: Build) -> list[str]:
    names = []
    for section, entries in _SECTIONS.items():
        for entry in entries.split():
            name, _, since = entry.partition("@")
            if build.minor >= int(since or 0):
                names.append(f"{section}.{name}")
    return names


def is_free_threaded(memory: Memory, runtime: int) -> bool:
    cookie, _, flag = struct.unpack("<8sQQ", memory.read(runtime, 3 * POINTER_SIZE))
    return bool(cookie == _COOKIE and flag)


def read_layout(memory: Memory, runtime: int, build: Build) -> InterpreterLayout:
    """The layout of the interpreter whose `_PyRuntime` is at this address. Raises Unreadable for an unknown build."""
    if build not in INTERPRETER_LAYOUTS:
        raise Unreadable(f"devenv does not know the frames of Python {build}")
    if build.version < (3, 13):
        return INTERPRETER_LAYOUTS[build]
    names = _entry_names(build)
    content = memory.read(runtime, POINTER_SIZE * len(names))
    if not content.startswith(_COOKIE):
        raise Unreadable("this build of Python has no table of debug offsets")
    numbers = struct.unpack(f"<{len(names)}Q", content)
    stated = {name: numbers[index] for index, name in enumerate(names)}
    gil = stated["interpreter.gil_runtime_state"]
    return INTERPRETER_LAYOUTS[build]._replace(
        runtime_interpreters=stated["runtime.interpreters_head"],
        interpreter_next=stated["interpreter.next"],
        interpreter_threads=stated["interpreter.threads_head"],
        interpreter_gil=stated["interpreter.ceval_gil"],
        gil_last_holder=stated["interpreter.gil_runtime_state_holder"] - gil,
        gil_locked=stated["interpreter.gil_runtime_state_locked"] - gil,
        thread_next=stated["thread.next"],
        thread_native_id=stated["thread.native_thread_id"],
        thread_frame=stated["thread.current_frame"],
        frame_code=stated["frame.executable"],
        frame_previous=stated["frame.previous"],
        frame_instruction=stated["frame.instr_ptr"],
        frame_owner=stated["frame.owner"],
        frame_variables=stated["frame.localsplus"],
        frame_copy_index=stated.get("frame.tlbc_index", 0),
        code_copies=stated.get("code.co_tlbc", 0),
        code_first_line=stated["code.firstlineno"],
        code_variable_names=stated["code.localsplusnames"],
        code_variable_kinds=stated["code.localspluskinds"],
        code_file=stated["code.filename"],
        code_qualified_name=stated["code.qualname"],
        code_line_table=stated["code.linetable"],
        code_instructions=stated["code.co_code_adaptive"],
    )

"""Reading CPython from memory, with no agent: the layouts against its headers, and a stack from a core file."""

import shutil
import subprocess
from pathlib import Path

from devenv.injected.cpython.layouts import INTERPRETER_LAYOUTS, Build, object_layout

OBJECT_FIELDS = {
    "object_type": "PyObject, ob_type",
    "object_size": "PyVarObject, ob_size",
    "type_name": "PyTypeObject, tp_name",
    "type_flags": "PyTypeObject, tp_flags",
    "float_value": "PyFloatObject, ob_fval",
    "cell_value": "PyCellObject, ob_ref",
    "long_digits": "PyLongObject, long_value.ob_digit",
    "bytes_data": "PyBytesObject, ob_sval",
    "string_length": "PyASCIIObject, length",
    "string_state": "PyASCIIObject, state",
    "ascii_data": "PyASCIIObject",
    "compact_data": "PyCompactUnicodeObject",
    "list_items": "PyListObject, ob_item",
    "tuple_items": "PyTupleObject, ob_item",
    "dict_keys": "PyDictObject, ma_keys",
    "dict_values": "PyDictObject, ma_values",
    "keys_log2_index_bytes": "PyDictKeysObject, dk_log2_index_bytes",
    "keys_kind": "PyDictKeysObject, dk_kind",
    "keys_entry_count": "PyDictKeysObject, dk_nentries",
    "keys_indices": "PyDictKeysObject, dk_indices",
    "split_values": "PyDictValues, values",
}
# Those that `_Py_DebugOffsets` does not state.
INTERPRETER_FIELDS = {
    "thread_exception": "PyThreadState, current_exception",
    "frame_globals": "_PyInterpreterFrame, f_globals",
    "frame_locals": "_PyInterpreterFrame, f_locals",
    "code_flags": "PyCodeObject, co_flags",
}
BEFORE_3_13 = {
    "gil_last_holder": "struct _gil_runtime_state, last_holder",
    "gil_locked": "struct _gil_runtime_state, locked",
    "runtime_interpreters": "_PyRuntimeState, interpreters.head",
    "interpreter_next": "PyInterpreterState, next",
    "interpreter_threads": "PyInterpreterState, threads.head",
    "thread_next": "PyThreadState, next",
    "thread_native_id": "PyThreadState, native_thread_id",
    "thread_frame": "PyThreadState, cframe",
    "cframe_frame": "_PyCFrame, current_frame",
    "cframe_previous": "_PyCFrame, previous",
    "frame_code": "_PyInterpreterFrame, f_code",
    "frame_previous": "_PyInterpreterFrame, previous",
    "frame_instruction": "_PyInterpreterFrame, prev_instr",
    "frame_owner": "_PyInterpreterFrame, owner",
    "frame_variables": "_PyInterpreterFrame, localsplus",
    "code_first_line": "PyCodeObject, co_firstlineno",
    "code_variable_names": "PyCodeObject, co_localsplusnames",
    "code_variable_kinds": "PyCodeObject, co_localspluskinds",
    "code_file": "PyCodeObject, co_filename",
    "code_qualified_name": "PyCodeObject, co_qualname",
    "code_line_table": "PyCodeObject, co_linetable",
    "code_instructions": "PyCodeObject, co_code_adaptive",
}
# None stands for a field that this version lacks.
IN_3_10 = {
    **dict.fromkeys(("keys_log2_index_bytes", "keys_kind", "keys_entry_count", "keys_indices", "split_values")),
    **{name: text.replace("_PyInterpreterFrame", "PyFrameObject") for name, text in INTERPRETER_FIELDS.items()},
    **{name: BEFORE_3_13[name] for name in ("gil_last_holder", "gil_locked", "runtime_interpreters", "thread_next")},
    **{name: BEFORE_3_13[name] for name in ("interpreter_next", "code_first_line", "code_file", "code_line_table")},
    "long_digits": "PyLongObject, ob_digit",
    "runtime_gil": "_PyRuntimeState, ceval.gil",
    "interpreter_threads": "PyInterpreterState, tstate_head",
    "thread_frame": "PyThreadState, frame",
    "thread_pthread": "PyThreadState, thread_id",
    "thread_cframe": "PyThreadState, cframe",
    "thread_exception": "PyThreadState, curexc_type",
    "cframe_previous": "CFrame, previous",
    "frame_code": "PyFrameObject, f_code",
    "frame_previous": "PyFrameObject, f_back",
    "frame_instruction": "PyFrameObject, f_lasti",
    "frame_variables": "PyFrameObject, f_localsplus",
    "code_variable_names": "PyCodeObject, co_varnames",
    "code_cell_names": "PyCodeObject, co_cellvars",
    "code_free_names": "PyCodeObject, co_freevars",
    "code_qualified_name": "PyCodeObject, co_name",
}
BY_VERSION = {
    "3.10": IN_3_10,
    "3.13t": {"thread_state": "PyThreadState, state"},
    "3.14t": {"thread_state": "PyThreadState, state"},
    "3.11": {
        **BEFORE_3_13,
        "long_digits": "PyLongObject, ob_digit",
        "runtime_gil": "_PyRuntimeState, ceval.gil",
        "thread_exception": "PyThreadState, curexc_type",
        "frame_is_entry": "_PyInterpreterFrame, is_entry",
    },
    "3.12": {**BEFORE_3_13, "interpreter_gil": "PyInterpreterState, ceval.gil"},
}
HEADERS = ("runtime", "interp", "frame", "interpframe", "dict", "gil")


def program(border, name):
    return Path(shutil.which(name, path=border.environ["PATH"]))


def test_each_offset_is_the_one_in_the_headers(border, python, tmp_path):
    include = program(border, "python3").parent.parent / f"include/python{python}"
    build = Build(3, int(python[2:4]), python.endswith("t"))
    fields = OBJECT_FIELDS | INTERPRETER_FIELDS | BY_VERSION.get(python, {})
    fields = {name: text for name, text in fields.items() if text}
    lines = ["#define Py_BUILD_CORE", "#include <Python.h>", "#include <frameobject.h>", "#include <stddef.h>"]
    lines += [f"#include <{path}>" for name in HEADERS if (path := include / f"internal/pycore_{name}.h").exists()]
    expressions = (f"offsetof({text})" if "," in text else f"sizeof({text})" for text in fields.values())
    lines += ["int main(void) {", *(f'printf("%zu ", {expression});' for expression in expressions), "}"]
    (tmp_path / "offsets.c").write_text("\n".join(lines))
    subprocess.run([program(border, "gcc"), f"-I{include}", "offsets.c"], cwd=tmp_path, check=True)
    actual = map(int, subprocess.check_output([tmp_path / "a.out"]).split())
    ours = object_layout(build)._asdict() | INTERPRETER_LAYOUTS[build]._asdict()
    assert {name: ours[name] for name in fields} == dict(zip(fields, actual, strict=True))

"""Run in the environment's Python: finds the object that a name stands for, and the code addresses that it holds.

    where.py RESULT NAME IMPORTS

It writes JSON to RESULT: `addresses`, each a file and an offset in it, or `python`, a file and a line, or `error`.
"""

from __future__ import annotations

import contextlib
import ctypes
import difflib
import importlib
import importlib.metadata
import json
import os
import runpy
import sys
import types
from collections.abc import Iterator
from typing import Any

WORD = 8
# An object's header is larger in a free-threaded build.
HEADER = object.__basicsize__
# Offsets in bytes, in the structures of CPython, pybind11 and TVM's FFI.
FUNCTION_METHOD_DEF = HEADER
DESCRIPTOR_METHOD_DEF = HEADER + 24
METHOD_DEF_FUNCTION = 8
WRAPPER_FUNCTION = HEADER + 32
CAPSULE_POINTER = HEADER
# These two begin a few words, of which one holds the user's function.
PYBIND11_RECORD_CALLS, PYBIND11_RECORD_WORDS = 48, 4
FFI_FUNCTION_CALLS, FFI_FUNCTION_WORDS = 32, 3
# The base class of every function of ctypes, which has no public name.
CTYPES_FUNCTION = ctypes.CFUNCTYPE(None).__mro__[1]


class SymbolInfo(ctypes.Structure):
    """The `Dl_info` that `dladdr` fills in."""

    _fields_ = (("file", ctypes.c_char_p), ("base", ctypes.c_size_t), ("symbol", ctypes.c_size_t * 2))


def words(address: int, count: int = 1) -> list[int]:
    """The words at an address, or as many of them as can be read."""
    with contextlib.suppress(OSError, OverflowError, ValueError), open("/proc/self/mem", "rb", 0) as memory:
        content = os.pread(memory.fileno(), WORD * count, address)
        return list(memoryview(content[: len(content) // WORD * WORD]).cast("Q"))
    return []


def field(holder: object, offset: int) -> int:
    return words(id(holder) + offset)[0]


def by_python_name(name: str) -> Any:
    parts = name.split(".")
    for split in range(len(parts), 0, -1):
        with contextlib.suppress(ImportError, AttributeError, ValueError, TypeError):
            found: Any = importlib.import_module(".".join(parts[:split]))
            for part in parts[split:]:
                methods = getattr(getattr(found, "__tvm_ffi_type_info__", None), "methods", ())
                found = next((method.func for method in methods if method.name == part), None) or getattr(found, part)
            return None if isinstance(found, types.ModuleType) else found
    return None


def ffi_registry() -> Any:
    with contextlib.suppress(ImportError):
        return importlib.import_module("tvm_ffi.registry")
    return None


def packages_on_ffi() -> Iterator[str]:
    for distribution in importlib.metadata.distributions():
        if any("tvm-ffi" in text.replace("_", "-") for text in distribution.requires or ()):
            tops = {file.parts[0] for file in distribution.files or () if file.parts[1:]}
            yield from sorted(filter(str.isidentifier, tops - {"__pycache__"}))


def by_ffi_name(name: str) -> Any:
    registry = ffi_registry()
    if registry is None:
        return None
    # A library registers its names when it is loaded, often by a module that is named after their prefix.
    modules = [top + inner for top in (*packages_on_ffi(), "tvm_ffi") for inner in ("", f".{name.partition('.')[0]}")]
    while not (found := registry.get_global_func(name, allow_missing=True)) and modules:
        with contextlib.suppress(Exception):
            importlib.import_module(modules.pop(0))
    return found


def pointers(found: Any) -> list[int]:
    """What the object keeps about its function. Only those that are addresses of code will count."""
    kind = type(found)
    if callable(found) and hasattr(found, "__chandle__"):
        return words(found.__chandle__() + FFI_FUNCTION_CALLS, FFI_FUNCTION_WORDS)
    if CTYPES_FUNCTION in kind.__mro__:
        return [ctypes.cast(found, ctypes.c_void_p).value or 0]
    if kind.__name__.startswith(("nb_func", "nb_method")):
        return words(id(found), (kind.__basicsize__ + kind.__itemsize__) // WORD)
    if kind in (types.MethodDescriptorType, types.ClassMethodDescriptorType):
        return words(field(found, DESCRIPTOR_METHOD_DEF) + METHOD_DEF_FUNCTION)
    if kind is types.WrapperDescriptorType:
        return [field(found, WRAPPER_FUNCTION)]
    if isinstance(found, types.BuiltinFunctionType) or "cython_function" in kind.__name__:
        owner = getattr(found, "__self__", None)
        # pybind11 has one dispatcher for all, and keeps each function in a record.
        if type(owner).__name__ == "PyCapsule" or "function_record" in type(owner).__name__:
            return words(field(owner, CAPSULE_POINTER) + PYBIND11_RECORD_CALLS, PYBIND11_RECORD_WORDS)
        return words(field(found, FUNCTION_METHOD_DEF) + METHOD_DEF_FUNCTION)
    if issubclass(kind, type):
        return pointers(found.__init__)
    inner = [getattr(found, key) for key in ("__func__", "fget", "__wrapped__") if getattr(found, key, None)]
    inner += [cell.cell_contents for cell in getattr(found, "__closure__", None) or ()]
    return next(filter(None, (pointers(each) for each in inner if callable(each) and not isinstance(each, type))), [])


def in_files(addresses: list[int]) -> list[tuple[str, int]]:
    """The file and offset of each address that lies in one."""
    found = []
    for address in addresses:
        info = SymbolInfo()
        if ctypes.CDLL(None).dladdr(ctypes.c_size_t(address), ctypes.byref(info)):
            found.append((os.path.realpath(os.fsdecode(info.file)), address - info.base))
    return found


def answer(name: str, imports: str) -> dict[str, object]:
    found = by_python_name(name)
    if found is None and os.path.exists(imports):
        path = list(sys.path)
        with contextlib.suppress(SystemExit):
            runpy.run_path(imports)
        sys.path[:] = path
    if found is None:
        found = by_ffi_name(name)
    if found is None:
        registry = ffi_registry()
        known = registry.list_global_func_names() if registry else []
        return {"error": "unknown", "near": difflib.get_close_matches(name, known, 3)}
    if addresses := in_files(pointers(found)):
        return {"addresses": addresses}
    code = getattr(found, "__code__", None)
    return {"python": [code.co_filename, code.co_firstlineno]} if code else {"error": "not native"}


sys.path[0] = os.getcwd()
with open(sys.argv[1], "w") as result:
    json.dump(answer(*sys.argv[2:]), result)

"""Run in the environment's Python: finds the object that a name stands for, and the code addresses that it holds.

    where.py RESULT NAME IMPORTS

It writes JSON to RESULT: `addresses`, each a file and an offset in it, or `python`, a file and a line, or `error`.
"""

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


def words(address, count):
    """As many of them as can be read."""
    with contextlib.suppress(OSError, OverflowError, ValueError), open("/proc/self/mem", "rb", 0) as memory:
        content = os.pread(memory.fileno(), 8 * count, address)
        return list(memoryview(content[: len(content) // 8 * 8]).cast("Q"))
    return []


def by_python_name(name):
    parts = name.split(".")
    for split in range(len(parts), 0, -1):
        with contextlib.suppress(ImportError, AttributeError, ValueError, TypeError):
            found = importlib.import_module(".".join(parts[:split]))
            for part in parts[split:]:
                methods = getattr(getattr(found, "__tvm_ffi_type_info__", None), "methods", ())
                found = next((method.func for method in methods if method.name == part), None) or getattr(found, part)
            return None if isinstance(found, types.ModuleType) else found
    return None


def registry():
    with contextlib.suppress(ImportError):
        return importlib.import_module("tvm_ffi.registry")
    return None


def packages_on_ffi():
    for distribution in importlib.metadata.distributions():
        if any("tvm-ffi" in text.replace("_", "-") for text in distribution.requires or ()):
            tops = {file.parts[0] for file in distribution.files or () if file.parts[1:]}
            yield from sorted(filter(str.isidentifier, tops - {"__pycache__"}))


def by_ffi_name(name):
    table = registry()
    if table is None:
        return None
    # A library registers its names when it is loaded, often by a module that is named after their prefix.
    modules = [top + inner for top in (*packages_on_ffi(), "tvm_ffi") for inner in ("", f".{name.partition('.')[0]}")]
    while not (found := table.get_global_func(name, allow_missing=True)) and modules:
        with contextlib.suppress(Exception):
            importlib.import_module(modules.pop(0))
    return found


def pointers(found):
    """What the object keeps about its function. Only those that are addresses of code will count."""
    kind = type(found).__name__
    if hasattr(found, "__chandle__") and callable(found):
        return words(found.__chandle__() + 32, 3)
    if isinstance(found, ctypes._CFuncPtr):
        return [ctypes.cast(found, ctypes.c_void_p).value]
    if kind.startswith(("nb_func", "nb_method")):
        return words(id(found), (type(found).__basicsize__ + type(found).__itemsize__) // 8)
    if kind in ("method_descriptor", "classmethod_descriptor"):
        return words(words(id(found), 6)[5], 2)[1:]
    if kind == "wrapper_descriptor":
        return words(id(found), 7)[6:]
    if isinstance(found, types.BuiltinFunctionType) or "cython_function" in kind:
        owner = getattr(found, "__self__", None)
        # pybind11 has one dispatcher for all, and keeps each function in a record.
        if type(owner).__name__ == "PyCapsule" or "function_record" in type(owner).__name__:
            return words(words(id(owner), 3)[2] + 48, 4)
        return words(words(id(found), 3)[2], 2)[1:]
    if isinstance(found, type):
        return pointers(found.__init__)
    inner = [getattr(found, key) for key in ("__func__", "fget", "__wrapped__") if getattr(found, key, None)]
    inner += [cell.cell_contents for cell in getattr(found, "__closure__", None) or ()]
    return next(filter(None, (pointers(each) for each in inner if callable(each) and not isinstance(each, type))), [])


def in_files(addresses):
    class Place(ctypes.Structure):
        _fields_ = [("file", ctypes.c_char_p), ("base", ctypes.c_size_t), ("symbol", ctypes.c_size_t * 2)]

    places = [(address, Place()) for address in addresses]
    return [
        (os.path.realpath(os.fsdecode(place.file)), address - place.base)
        for address, place in places
        if ctypes.CDLL(None).dladdr(ctypes.c_size_t(address), ctypes.byref(place))
    ]


def answer(name, imports):
    found = by_python_name(name)
    if found is None and os.path.exists(imports):
        path = list(sys.path)
        with contextlib.suppress(SystemExit):
            runpy.run_path(imports)
        sys.path[:] = path
    found = by_ffi_name(name) if found is None else found
    if found is None:
        known = registry().list_global_func_names() if registry() else []
        return {"error": "unknown", "near": difflib.get_close_matches(name, known, 3)}
    if addresses := in_files(pointers(found)):
        return {"addresses": addresses}
    code = getattr(found, "__code__", None)
    return {"python": [code.co_filename, code.co_firstlineno]} if code else {"error": "not native"}


sys.path[0] = os.getcwd()
with open(sys.argv[1], "w") as result:
    json.dump(answer(*sys.argv[2:]), result)

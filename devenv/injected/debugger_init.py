"""Loaded by gdb and by lldb in every launch entry: makes C++'s and Python's types print as values.

It runs in the debugger's own Python, so it and what it loads use the standard library alone.
"""

import importlib
import importlib.util
import os
import sys

PACKAGE = "devenv_injected"


def load(name):
    """A module of `injected/printers`. This file is beside `injected` in an environment, and inside it in devenv."""
    here = os.path.dirname(os.path.abspath(load.__code__.co_filename))
    places = (os.path.join(here, folder, "__init__.py") for folder in ("injected", "."))
    if PACKAGE not in sys.modules:
        spec = importlib.util.spec_from_file_location(PACKAGE, next(filter(os.path.exists, places)))
        sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{PACKAGE}.printers.{name}")


def __lldb_init_module(debugger, _):
    module = load("in_lldb")
    globals().update({name: getattr(module, name) for name in module.HOOKS})
    module.install(debugger, __name__)


if "lldb" not in sys.modules and f"{PACKAGE}.printers.in_gdb" not in sys.modules:
    load("in_gdb").install()

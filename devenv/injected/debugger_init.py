"""Installs the pretty-printers for C++'s and Python's types. gdb and lldb load this file in every launch entry.

It runs in the debugger's own Python, so it and what it loads use the standard library alone.
"""

import importlib
import importlib.util
import os
import sys
from types import ModuleType

PACKAGE = "devenv_injected"


def import_printers(name: str) -> ModuleType:
    """Import a module of `injected/printers`, without adding to the debugger's `sys.path`."""
    if PACKAGE not in sys.modules:
        # gdb does not always set `__file__` for a script that it sources.
        folder = os.path.dirname(os.path.abspath(import_printers.__code__.co_filename))
        # An environment has this file beside the package, and devenv has it inside.
        if os.path.exists(os.path.join(folder, "injected", "__init__.py")):
            folder = os.path.join(folder, "injected")
        spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
        assert spec is not None
        sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{PACKAGE}.printers.{name}")


def __lldb_init_module(debugger: object, _: object) -> None:
    """lldb calls this when it imports the file."""
    module = import_printers("in_lldb")
    globals().update({name: getattr(module, name) for name in module.HOOKS})
    module.install(debugger, __name__)


if "lldb" not in sys.modules and f"{PACKAGE}.printers.in_gdb" not in sys.modules:
    import_printers("in_gdb").install()

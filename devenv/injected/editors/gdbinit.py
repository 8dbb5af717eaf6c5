"""Adds devenv's commands to gdb. Use: .devenv-state/bin/gdb -x .devenv-debug/gdbinit.py"""


def _devenv() -> None:
    # gdb runs every script in one namespace, so even the imports are kept out of it.
    import importlib
    import os
    import sys

    folder = os.path.dirname(os.path.realpath(__file__))
    dont_write_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    sys.path.insert(0, folder)
    try:
        commands = importlib.import_module("devenv_gdb")
    finally:
        sys.path.remove(folder)
        sys.dont_write_bytecode = dont_write_bytecode
    commands.install(folder)


_devenv()

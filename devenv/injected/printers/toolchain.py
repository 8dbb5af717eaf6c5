"""Finds the toolchain that this debugger is part of, whose compilers bring printers of their own."""

import os


def prefix() -> str:
    own = os.path.dirname(os.path.dirname(os.path.realpath("/proc/self/exe")))
    # Beside a free-threaded Python, the debuggers have a prefix of their own inside the toolchain's.
    return os.path.dirname(own) if os.path.basename(own) == "debuggers" else own

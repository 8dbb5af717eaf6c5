"""Finds the printers that come with the Rust compiler."""

from __future__ import annotations

import os
import shutil
import subprocess

from . import toolchain

_FOLDER = "lib/rustlib/etc"
# The names of the standard library's types begin so, and those of C++'s do not.
TYPE_PREFIXES = ("alloc::", "core::", "&", "std::collections::", "std::ffi::", "std::path::")


def beside_debugger() -> str | None:
    """Their folder in the toolchain that this debugger is part of."""
    folder = os.path.join(toolchain.prefix(), _FOLDER)
    return folder if os.path.isdir(folder) else None


def of_compiler_on_path() -> str | None:
    """Their folder for the machine's own compiler."""
    if shutil.which("rustc") is None:
        return None
    answer = subprocess.run(["rustc", "--print", "sysroot"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    folder = os.path.join(os.fsdecode(answer.stdout).strip(), _FOLDER)
    return folder if answer.returncode == 0 and os.path.isdir(folder) else None

"""Runs a build back end's hook, and lists the inputs of the build that no compiler reads.

Those are the Python files that it executes, and the other files that the project's own code opens.
Usage: watch_hook.py LISTING SCRIPT [ARGUMENT...]
"""

from __future__ import annotations

import importlib.util
import os
import runpy
import sys

# Importing `typing` would slow the start of every hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

listing = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"
PROJECT = os.getcwd() + "/"


def is_called_by_project(frame: FrameType) -> bool:
    """Whether the nearest caller outside the standard library is the project's own code."""
    while frame.f_back and frame.f_code.co_filename.startswith((STANDARD_LIBRARY, "<frozen codecs", "<frozen os")):
        frame = frame.f_back
    caller = frame.f_code.co_filename
    path = os.path.abspath(caller)
    # setuptools may run the text of setup.py under the name <string>, which counts as the project's.
    is_own = path.startswith(PROJECT) and "/site-packages/" not in "/" + path[len(PROJECT) :]
    return is_own and not caller.startswith("<frozen")


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec" and hasattr(arguments[0], "co_filename"):
        os.write(listing, os.fsencode(os.path.abspath(arguments[0].co_filename)) + b"\0")
    elif event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_ACCMODE == os.O_RDONLY:
        path = os.fsencode(os.path.abspath(arguments[0]))
        # A package's `__init__.py` is opened for its version, and an edit to it needs no build.
        if not path.endswith((b"/__init__.py", b".pyc")) and is_called_by_project(sys._getframe(1)):
            os.write(listing, path + b"\0")


# These two modules are beside this script.
if hidden := os.environ.get("DEVENV_DEBUG_HIDDEN_HOST"):
    importlib.import_module("hide_host").hide(hidden.split(os.pathsep))
if (jobs := os.environ.pop("DEVENV_DEBUG_SETUPTOOLS_JOBS", "")) and importlib.util.find_spec("setuptools"):
    importlib.import_module("adjust_setuptools").adjust(int(jobs))
del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
sys.addaudithook(audit)
runpy.run_path(sys.argv[0], run_name="__main__")

"""Logs what may explain a Python breakpoint that does not hit. It is loaded as `sitecustomize` during a check.

It logs the files that run, the children that start, and who sets the trace hook. It then hides itself.
"""

from __future__ import annotations

import contextlib
import os
import sys

# Importing `typing` would slow the start of every checked program.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_CHILD_EVENTS = ("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen")


def foreign_tracer(caller: FrameType) -> str | None:
    """The file and line of a call to `sys.settrace`, unless debugpy or `threading` made it."""
    # debugpy replaces `sys.settrace` with this function.
    if caller.f_code.co_name == "_internal_set_trace" and caller.f_back:
        caller = caller.f_back
    file = caller.f_code.co_filename
    if "/debugpy/" in file or file.endswith("/threading.py"):
        return None
    return f"{file}:{caller.f_lineno}"


def install(folder: str) -> None:
    """Add the audit hook. It appends each fact once to the file `log` in `folder`, with a NUL after it."""
    log = os.path.join(folder, "log")
    written: set[str] = set()

    def write(text: str) -> None:
        if text not in written:
            written.add(text)
            # Opened each time, since a program may close descriptors that it does not know.
            with contextlib.suppress(OSError), open(log, "ab", buffering=0) as stream:
                stream.write(os.fsencode(text) + b"\0")

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            file = getattr(arguments[0], "co_filename", "<")
            if not file.startswith("<") and "/debugpy/" not in file:
                write("file " + os.path.abspath(file))
            if "/multiprocessing/popen_" in file:
                write("child")
        elif event in _CHILD_EVENTS:
            write("child")
        # From 3.12 on, debugpy needs no trace hook.
        elif event == "sys.settrace" and sys.version_info < (3, 12):
            tracer = foreign_tracer(sys._getframe(1))
            if tracer:
                write(f"tracer {tracer}")

    write("probe loaded")
    sys.addaudithook(audit)


def hide(folder: str) -> None:
    """Take `folder` off the search paths, and run the `sitecustomize` that this file shadowed, if there is one."""
    sys.path.remove(folder)
    if os.environ["PYTHONPATH"] == folder:
        del os.environ["PYTHONPATH"]
    else:
        os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"][len(folder + os.pathsep) :]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ModuleNotFoundError:
        sys.modules["sitecustomize"] = this


install(os.path.dirname(__file__))
hide(os.path.dirname(__file__))

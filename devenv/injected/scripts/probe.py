"""Loaded as `sitecustomize` during a check: writes down what may explain a Python breakpoint that does not hit.

It notes the files that run, the children that start, and who takes the trace hook. It then hides itself.
"""

import contextlib
import os
import sys

_CHILD_EVENTS = ("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen")


def install(folder: str) -> None:
    log, noted = os.path.join(folder, "log"), set()

    def write(text: str) -> None:
        if text not in noted:
            noted.add(text)
            # Opened each time, since a program may close descriptors that it does not know.
            with contextlib.suppress(OSError), open(log, "ab", buffering=0) as stream:
                stream.write(os.fsencode(text) + b"\0")

    def note(event: str, arguments: tuple) -> None:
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
            caller = sys._getframe(1)
            if caller.f_code.co_name == "_internal_set_trace":
                caller = caller.f_back
            if "/debugpy/" not in caller.f_code.co_filename and not caller.f_code.co_filename.endswith("/threading.py"):
                write(f"tracer {caller.f_code.co_filename}:{caller.f_lineno}")

    write("probe loaded")
    sys.addaudithook(note)


def hide(folder: str) -> None:
    sys.path.remove(folder)
    if os.environ["PYTHONPATH"] == folder:
        del os.environ["PYTHONPATH"]
    else:
        os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"][len(folder) + 1 :]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ModuleNotFoundError:
        sys.modules["sitecustomize"] = this


install(os.path.dirname(__file__))
hide(os.path.dirname(__file__))

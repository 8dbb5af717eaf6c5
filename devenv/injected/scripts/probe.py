"""Logs what may explain a breakpoint that does not hit. It is loaded as `sitecustomize` during a check.

It logs the files that run, the children that start, who sets the trace hook, and who reads the code of a function
with a breakpoint. On request it also logs the imports that fail. It then hides itself.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import os
import sys

# Importing `typing` would slow the start of every checked program.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

_CHILD_EVENTS = ("os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen")
# From 3.12 on, debugpy needs no trace hook.
_NEEDS_TRACE_HOOK = sys.version_info < (3, 12)


def foreign_tracer(caller: FrameType) -> str | None:
    """The file and line of a call to `sys.settrace`, unless debugpy or `threading` made it."""
    # debugpy replaces `sys.settrace` with this function.
    if caller.f_code.co_name == "_internal_set_trace" and caller.f_back:
        caller = caller.f_back
    file = caller.f_code.co_filename
    if "/debugpy/" in file or file.endswith("/threading.py"):
        return None
    return f"{file}:{caller.f_lineno}"


def thread_states_made() -> int:
    """How many thread states the interpreter has made. It numbers them in order, so a new one tells."""
    import ctypes

    api, pointer = ctypes.PyDLL(None), ctypes.c_void_p
    api.PyInterpreterState_Get.restype = api.PyThreadState_New.restype = pointer
    state = pointer(api.PyThreadState_New(pointer(api.PyInterpreterState_Get())))
    number: int = api.PyThreadState_GetID(state)
    api.PyThreadState_Clear(state)
    api.PyThreadState_Delete(state)
    return number - 1


class Probe:
    """Appends each fact once to the file `log` in its folder, with a NUL after it."""

    def __init__(self, folder: str) -> None:
        self.log = os.path.join(folder, "log")
        with open(os.path.join(folder, "files"), "rb") as stream:
            self.files = {os.fsdecode(file) for file in stream.read().split(b"\0")}
        self.written: set[str] = set()
        # The real path of each file with a breakpoint that has run, by the name that its code has for it.
        self.ran: dict[str, str] = {}
        self.imported: set[str] = set()
        self.threads_started = 0
        # The threads in which this probe is reading a function's code.
        self.reading: set[int] = set()

    def write(self, text: str) -> None:
        if text not in self.written:
            self.written.add(text)
            # Opened each time, since a program may close descriptors that it does not know.
            with contextlib.suppress(OSError), open(self.log, "ab", buffering=0) as stream:
                stream.write(os.fsencode(text) + b"\0")

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self.on_exec(getattr(arguments[0], "co_filename", "<"), sys._getframe().f_back)
        elif event == "object.__getattr__":
            if arguments[1] == "__code__" and self.ran and _thread.get_ident() not in self.reading:
                self.on_code_read(arguments[0], sys._getframe(1))
        elif event == "import":
            # It names a file only for an extension module.
            if arguments[1]:
                self.write("extension " + os.path.abspath(arguments[1]))
        elif event in _CHILD_EVENTS:
            self.write("child")
        elif event == "sys.settrace" and _NEEDS_TRACE_HOOK:
            tracer = foreign_tracer(sys._getframe(1))
            if tracer:
                self.write(f"tracer {tracer}")

    def on_exec(self, file: str, caller: FrameType | None) -> None:
        if file.startswith("<") or "/debugpy/" in file:
            return
        self.write("file " + os.path.abspath(file))
        if os.path.realpath(file) in self.files:
            self.ran[file] = os.path.realpath(file)
            if caller and caller.f_code.co_filename == "<frozen importlib._bootstrap>":
                self.imported.add(file)
        if "/multiprocessing/popen_" in file:
            self.write("child")

    def on_code_read(self, function: Any, caller: FrameType | None) -> None:
        """Log each module on the stack when a function's code is read, as a compiler of Python must do."""
        self.reading.add(_thread.get_ident())
        try:
            code: CodeType = function.__code__
        finally:
            self.reading.discard(_thread.get_ident())
        if code.co_filename not in self.ran:
            return
        import dis

        last = max((line for _, line in dis.findlinestarts(code) if line), default=code.co_firstlineno)
        while caller and caller.f_code.co_filename != code.co_filename:
            module = str(caller.f_globals.get("__name__")).replace(" ", "_")
            self.write(f"reader {code.co_firstlineno} {last} {module} {self.ran[code.co_filename]}")
            caller = caller.f_back

    def count_threads(self) -> None:
        """Count the threads that Python starts. Not every release has an audit event for that."""
        start = _thread.start_new_thread

        def counted(*arguments: Any) -> int:
            self.threads_started += 1
            return start(*arguments)

        vars(_thread).update(start_new_thread=counted, start_new=counted)
        if "threading" in sys.modules:
            vars(sys.modules["threading"])["_start_new_thread"] = counted

    def at_exit(self) -> None:
        if not self.ran:
            return
        # Python drops a module whose import has failed. Only a plain module can be read without side effects.
        kept = {vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)}
        for name in self.imported - kept:
            self.write(f"dropped {self.ran[name]}")
        if _NEEDS_TRACE_HOOK:
            with contextlib.suppress(ImportError, AttributeError):
                # One is the main thread's.
                if thread_states_made() > self.threads_started + 1:
                    self.write("native-threads yes")

    def watch_imports(self) -> None:
        """Log each module and `ctypes` library that fails to load. This adds frames, so it is not for a debugger."""
        import _ctypes

        bootstrap = sys.modules["_frozen_importlib"]
        self.log_errors(bootstrap, "_load_unlocked", lambda spec: spec.origin)
        self.log_errors(_ctypes, "dlopen", lambda name: name)

    def log_errors(self, module: Any, name: str, file_of: Callable[[Any], Any]) -> None:
        load = getattr(module, name)

        def logged(subject: Any, *arguments: Any) -> Any:
            try:
                return load(subject, *arguments)
            except Exception as error:
                summary = f"{type(error).__name__}: {error}".strip().partition("\n")[0]
                self.write(f"import-error {summary}\n{os.path.abspath(str(file_of(subject)))}")
                raise

        setattr(module, name, logged)


def install(folder: str) -> None:
    probe = Probe(folder)
    probe.write("probe loaded")
    if os.path.exists(os.path.join(folder, "watch-imports")):
        probe.watch_imports()
    else:
        sys.addaudithook(probe.audit)
        atexit.register(probe.at_exit)
        if _NEEDS_TRACE_HOOK:
            probe.count_threads()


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

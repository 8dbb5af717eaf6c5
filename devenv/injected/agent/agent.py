"""Decides where Python code stops. A stopped thread answers the adapter until it is told to leave."""

import _signal
import _thread
import contextlib
import ctypes
import marshal
import os
import sys
from types import CodeType, FrameType

from . import hooks, values
from .link import Link

_COROUTINE = 0x80 | 0x200


class Agent:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.breakpoints: dict[str, dict[int, dict]] = {}
        self.glue: tuple[str, ...] = ()
        self.root = "/"
        self.stops_on_uncaught = False
        self.reports_lines = False
        self.pausing = False
        # A step ends at a line of `own`, as soon as one of `awaited` runs on, or at any line when it steps in.
        self.step: dict = {}
        self.own: list[FrameType] = []
        self.awaited: list[FrameType] = []
        self.post_mortem: list[FrameType] = []
        self.values = values.Values()
        self._paths: dict[str, str] = {}
        self._reported: set[tuple[str, int]] = set()
        # Counts the changes of what is wanted. A hook that has seen one meanwhile must not turn itself off.
        self.changes = 0
        self._forget_threads()

    def _forget_threads(self) -> None:
        self.busy: set[int] = set()
        self.answering: set[int] = set()
        self.gate = _thread.allocate_lock()
        self.holding = False
        self.main = _thread.get_ident()

    def start(self) -> None:
        self.hooks = hooks.install(self)
        # At a native stop the adapter sends this thread a signal, and so lends it to us with all its registers saved.
        self._handler = ctypes.CFUNCTYPE(None, ctypes.c_int, use_errno=True)(lambda number: self._converse("lent"))
        ctypes.CDLL(None).signal(_signal.SIGRTMAX - 3, self._handler)
        _signal.signal(_signal.SIGRTMAX - 2, self._on_wake)
        self._catch_uncaught()
        os.register_at_fork(after_in_child=self._greet)
        self._greet()

    def _greet(self) -> None:
        self._forget_threads()
        state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))()
        facts = {
            "version": tuple(sys.version_info[:2]),
            "state": state,
            "runtime": ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")),
            "interval": round(sys.getswitchinterval() * 1e6),
            "code_size": CodeType.__basicsize__,
            "library": os.path.dirname(os.path.realpath(os.__file__)),
            "signal": _signal.SIGRTMAX - 3,
        }
        if self._converse("hello", **facts):
            ready = _thread.allocate_lock()
            ready.acquire()
            _thread.start_new_thread(self._listen, (ready,))
            ready.acquire()

    def _listen(self, ready) -> None:
        """Takes requests while the program runs. `threading` does not know this thread."""
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        self.busy.add(_thread.get_ident())
        with contextlib.suppress(OSError, EOFError):
            try:
                link = Link(self.folder, "listener")
            finally:
                ready.release()
            while request := link.receive():
                if request["do"] in ("evaluate", "variables"):
                    _thread.start_new_thread(self._answer_aside, (link, request))
                else:
                    self._answer(link, request)

    def _answer_aside(self, link: Link, request: dict) -> None:
        self.busy.add(_thread.get_ident())
        with contextlib.suppress(OSError):
            self._answer(link, request, ending=_thread.get_native_id())
        self.busy.discard(_thread.get_ident())

    def _converse(self, kind: str, **facts: object) -> bool:
        me = _thread.get_ident()
        self.busy.add(me)
        try:
            link = Link(self.folder, kind, **facts)
            try:
                while (request := link.receive())["do"] != "leave":
                    self._answer(link, request)
            finally:
                link.close()
        except (OSError, EOFError):
            return False
        finally:
            self.busy.discard(me)
        return True

    def _answer(self, link: Link, request: dict, **facts: object) -> None:
        me, answer = _thread.get_ident(), {}
        try:
            if request["do"] in ("evaluate", "variables"):
                self.answering.add(me)
            try:
                answer = {"result": getattr(self, f"do_{request['do']}")(**request["with"])}
            finally:
                self.answering.discard(me)
            # What cannot be sent is this request's error, and not the program's.
            marshal.dumps(answer)
        except BaseException as error:
            answer = {"error": values.explain(error)}
        link.send({"answers": request["number"], **answer, **facts})

    # What the adapter asks.

    def do_configure(self, glue: tuple[str, ...], root: str, reports_lines: bool, follows: bool) -> None:
        import warnings

        self.glue, self.root, self.reports_lines = glue, root, reports_lines
        # The listener alone would make every `fork` warn.
        warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)
        if not follows:
            os.environ["PYTHONPATH"] = os.environ.get("PYTHONPATH", "").removeprefix(self.folder).removeprefix(":")

    def do_set(self, breakpoints: dict, uncaught: bool, step: dict, pause: bool) -> None:
        self.breakpoints, self.stops_on_uncaught, self.step, self.pausing = breakpoints, uncaught, step, pause
        frames = {values.address_of(frame): frame for frame in hooks.running_frames()} if step else {}
        own, outer = ([frames[at] for at in step.get(key, ()) if at in frames] for key in ("own", "outer"))
        # A coroutine also runs on when the one that it awaits is only suspended.
        self.own = own + [frame for frame in outer if frame.f_code.co_flags & _COROUTINE]
        self.awaited = [frame for frame in outer if frame not in self.own]
        self.values = values.Values()
        self.hooks.refresh()

    def _frame(self, address: int) -> FrameType:
        for frame in (*self.post_mortem, *hooks.running_frames()):
            if values.address_of(frame) == address:
                return frame
        raise LookupError("that frame has returned")

    def do_evaluate(self, frame: int, text: str) -> dict:
        return self.values.describe("", values.evaluate(text, self._frame(frame)))

    def do_variables(self, start: int, count: int, handle: int = 0, frame: int = 0, scope: str = "") -> list[dict]:
        if handle:
            return self.values.children(handle, start, count)
        return self.values.of_scope(getattr(self._frame(frame), f"f_{scope}"), start, count)

    def do_abort(self) -> None:
        for thread in list(self.answering):
            if thread == self.main:
                # Only a signal also ends a sleep, or a wait for a lock.
                _signal.pthread_kill(thread, _signal.SIGRTMAX - 2)
            else:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(TimeoutError))

    def _on_wake(self, number: int, frame: FrameType) -> None:
        if self.main in self.answering:
            raise TimeoutError

    # What the hooks ask.

    def _path(self, code: CodeType) -> str:
        name = code.co_filename
        if name not in self._paths:
            self._paths[name] = name if name.startswith("<") else os.path.realpath(name)
        return self._paths[name]

    @property
    def wants_every_line(self) -> bool:
        return bool(self.pausing or self.holding or self.reports_lines or self.step.get("into"))

    def wants_lines(self, code: CodeType) -> bool:
        lines = self.breakpoints.get(self._path(code))
        has_breakpoint = lines and any(line in lines for _, _, line in code.co_lines())
        return bool(has_breakpoint) or any(frame.f_code is code for frame in self.own)

    def on_line(self, frame: FrameType, line: int) -> bool:
        """Returns whether this line is still of interest."""
        path = self._path(frame.f_code)
        if path.startswith(self.folder):
            return False
        if _thread.get_ident() in self.busy:
            return True
        if self.holding:
            with self.gate:
                pass
        point = self.breakpoints.get(path, {}).get(line)
        # As in the adapter, the folders above the workspace do not count.
        top = len(self.root) + 2 if path.startswith(self.root + "/") else 0
        is_users = not path.startswith("<") and not any(part in path[max(0, top - len(part)) :] for part in self.glue)
        if self.reports_lines and is_users and (path, line) not in self._reported:
            self._reported.add((path, line))
            self._converse("line")
        if point and self._is_due(point, frame):
            self._stop("breakpoint", number=point["id"])
        elif self.step and self.step["tid"] == _thread.get_native_id():
            if frame in self.own or frame in self.awaited or (self.step["into"] and is_users):
                self._stop("step", number=self.step["number"])
        elif self.pausing and is_users:
            self._stop("pause")
        return bool(
            point or self.holding or ((self.step or self.pausing) and (is_users or self.wants_lines(frame.f_code)))
        )

    def on_return(self, frame: FrameType) -> None:
        if frame in self.awaited and _thread.get_ident() not in self.busy:
            self._stop("step", number=self.step["number"])

    def _is_due(self, point: dict, frame: FrameType) -> bool:
        try:
            if point["condition"] and not values.evaluate(point["condition"], frame):
                return False
        except Exception as error:
            self._converse("log", text=f"The condition `{point['condition']}` failed: {values.explain(error)}")
            return True
        if point["log"] is not None:
            self._converse("log", text="".join(self._filled(*piece, frame) for piece in enumerate(point["log"])))
        return point["log"] is None

    def _filled(self, index: int, piece: str, frame: FrameType) -> str:
        try:
            return str(values.evaluate(piece, frame)) if index % 2 else piece
        except Exception as error:
            return f"<{values.explain(error)}>"

    def _stop(self, reason: str, **facts: object) -> None:
        """Other threads wait at their next line, so that none is frozen while it holds the GIL."""
        with self.gate:
            self.holding = len(sys._current_frames()) > 2
            if self.holding:
                self.hooks.refresh()
            self._converse("stop", reason=reason, **facts)
            if self.holding:
                self.holding = False
                self.hooks.refresh()

    def _catch_uncaught(self) -> None:
        def watching(report, exception_of):
            def hook(*arguments):
                self._on_uncaught(exception_of(*arguments))
                report(*arguments)

            return hook

        sys.excepthook = watching(sys.excepthook, lambda kind, error, traceback: error)
        _thread._excepthook = watching(_thread._excepthook, lambda arguments: arguments.exc_value)
        if "threading" in sys.modules:
            sys.modules["threading"].excepthook = _thread._excepthook

    def _on_uncaught(self, error: BaseException | None) -> None:
        if self.stops_on_uncaught and isinstance(error, Exception):
            traceback, places = error.__traceback__, []
            while traceback:
                self.post_mortem.append(traceback.tb_frame)
                places.insert(0, (values.address_of(traceback.tb_frame), traceback.tb_lineno))
                traceback = traceback.tb_next
            self._stop("exception", text=values.explain(error), frames=places)
            self.post_mortem = []

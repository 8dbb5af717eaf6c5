"""Answers devenv's requests: in a thread that has stopped, in a signal handler, or in a thread of the agent's own."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import contextlib
import ctypes
from collections.abc import Callable
from types import FrameType

from . import shelter, values
from .link import Link
from .shelter import ABORT_SIGNAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .link import Request

# The requests that may run the program's code, and so may never end.
_EVALUATIONS = ("evaluate", "variables", "replace", "assign", "names")


class _Aborted(TimeoutError):
    """devenv has given up waiting for an evaluation."""


class RequestServer:
    """Takes requests on links to devenv. `actions` are the functions that requests name."""

    def __init__(self, folder: str, actions: dict[str, Callable[..., object]]) -> None:
        self._folder = folder
        self._actions = {**actions, "abort": self._abort, "start_worker": self._start_worker}
        self.forget_threads()
        handler_type = ctypes.CFUNCTYPE(None, ctypes.c_int, use_errno=True)
        self._handler = handler_type(lambda number: self.converse("handler"))
        # A thread may still be inside it when a later agent has replaced this one.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._handler))
        shelter.handle_serve_signal(self._handler)
        _signal.signal(ABORT_SIGNAL, self._on_abort_signal)

    def forget_threads(self) -> None:
        """Start anew, as after a fork."""
        # The threads that are talking to devenv. No breakpoint stops them.
        self.busy: set[int] = set()
        self.helper_count = 0
        self._evaluating: set[int] = set()
        self._main_thread = _thread.get_ident()

    def holding_signals(self, frame: FrameType | None) -> contextlib.AbstractContextManager[None]:
        """Python runs signal handlers in the main thread only."""
        return shelter.HeldSignals(frame) if _thread.get_ident() == self._main_thread else contextlib.nullcontext()

    def notify(self, kind: str, **fields: object) -> None:
        """Send a message, and wait for nothing."""
        with contextlib.suppress(OSError):
            Link(self._folder, kind, **fields).close()

    def converse(self, kind: str, on_connect: Callable[[], None] | None = None, **fields: object) -> bool:
        """Send a message, and answer requests until told to leave. Returns False if devenv is gone."""
        thread = _thread.get_ident()
        was_busy = thread in self.busy
        self.busy.add(thread)
        try:
            with contextlib.closing(Link(self._folder, kind, **fields)) as link:
                if on_connect:
                    on_connect()
                while (request := link.receive())["action"] != "leave":
                    self._answer(link, request)
        except (OSError, EOFError):
            return False
        finally:
            if not was_busy:
                self.busy.discard(thread)
        return True

    def start_listener(self, on_end: Callable[[], None]) -> None:
        """Start the thread that takes requests while the program runs, and wait until devenv can know of it."""
        connected = _thread.allocate_lock()
        connected.acquire()

        def listen() -> None:
            self._run_helper("listener", connected)
            on_end()

        _thread.start_new_thread(listen, ())
        connected.acquire()

    def _start_worker(self) -> None:
        """Start a thread for evaluations. One may never end, and the listener must stay free."""
        connected = _thread.allocate_lock()
        connected.acquire()
        _thread.start_new_thread(self._run_helper, ("worker", connected))

    def _run_helper(self, role: str, connected: _thread.LockType) -> None:
        """The body of a thread of the agent's own. `threading` does not know it, and it takes no signals."""
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        self.helper_count += 1
        unreleased = [connected]

        def release() -> None:
            if unreleased:
                unreleased.pop().release()

        self.converse("helper", release, role=role)
        release()
        self.helper_count -= 1

    def _answer(self, link: Link, request: Request) -> None:
        thread, number = _thread.get_ident(), request["number"]
        try:
            if request["action"] in _EVALUATIONS:
                self._evaluating.add(thread)
            try:
                result = self._actions[request["action"]](**request["arguments"])
            finally:
                self._evaluating.discard(thread)
            link.send("answer", number=number, result=result)
        except BaseException as error:
            # This includes a result that cannot be sent, which is the request's error and not the program's.
            link.send("answer", number=number, error=values.explain(error), was_aborted=isinstance(error, _Aborted))

    def _abort(self) -> None:
        for thread in list(self._evaluating):
            if thread == self._main_thread:
                _signal.pthread_kill(thread, ABORT_SIGNAL)
            else:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(_Aborted))

    def _on_abort_signal(self, number: int, frame: FrameType | None) -> None:
        if self._main_thread in self._evaluating:
            raise _Aborted

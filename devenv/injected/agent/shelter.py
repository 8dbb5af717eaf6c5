"""Keeps the program's signal handlers and its recursion limit from acting on the agent's own code."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _thread
import ctypes
import sys
from collections.abc import Callable, Iterator
from types import FrameType, TracebackType

# At a native stop devenv sends this to the stopped thread, which then serves requests with all its registers saved.
SERVE_SIGNAL: int = _signal.SIGRTMAX - 3
# Ends an evaluation in the main thread. Only a signal also ends a sleep, or a wait for a lock.
ABORT_SIGNAL: int = _signal.SIGRTMAX - 2

_PROGRAMS_SIGNALS = tuple(_signal.valid_signals() - {SERVE_SIGNAL, ABORT_SIGNAL})
_FAULTS = (_signal.SIGSEGV, _signal.SIGBUS, _signal.SIGFPE, _signal.SIGILL, _signal.SIGTRAP, _signal.SIGABRT)
_SA_RESTART = 0x10000000
_EXTRA_FRAMES = 200
_libc = ctypes.CDLL(None)
_Handler = Callable[[int, FrameType | None], object]


class _SignalAction(ctypes.Structure):
    """`struct sigaction`, as glibc and musl have it on 64-bit Linux."""

    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_uint64 * 16),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


def handle_serve_signal(handler: ctypes._CFunctionType) -> None:
    """Install a handler for `SERVE_SIGNAL`. The program's own signals wait until it has returned."""
    action = _SignalAction(ctypes.cast(handler, ctypes.c_void_p), flags=_SA_RESTART)
    action.mask[0] = sum(1 << (number - 1) for number in _PROGRAMS_SIGNALS if number not in _FAULTS)
    _libc.sigaction(SERVE_SIGNAL, ctypes.byref(action), None)


def _replace_handler(number: int, handler: object) -> None:
    """Change what Python calls for a signal, and leave the system's action for it as it is."""
    action = _SignalAction()
    _libc.sigaction(number, None, ctypes.byref(action))
    try:
        _signal.signal(number, handler)
    finally:
        _libc.sigaction(number, ctypes.byref(action), None)


def _handlers() -> dict[int, _Handler]:
    return {number: handler for number in _PROGRAMS_SIGNALS if callable(handler := _signal.getsignal(number))}


class HeldSignals:
    """A context for the main thread. A signal that comes inside it is handled at its end, as if in `frame`."""

    def __init__(self, frame: FrameType | None) -> None:
        self._frame = frame
        self._handlers = _handlers()
        self._arrived: list[int] = []
        self._is_holding = True

    def _hold(self, number: int, frame: FrameType | None) -> None:
        if not self._is_holding:
            # Another handler has raised before this one was put back.
            self._handlers[number](number, frame)
        elif number not in self._arrived:
            self._arrived.append(number)

    def __enter__(self) -> None:
        try:
            for number in self._handlers:
                _replace_handler(number, self._hold)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *error: object) -> None:
        try:
            for number, handler in self._handlers.items():
                if _signal.getsignal(number) == self._hold:
                    _replace_handler(number, handler)
        finally:
            self._is_holding = False
        self._run_handlers()

    def _run_handlers(self) -> None:
        if not self._arrived:
            return
        number = self._arrived.pop(0)
        try:
            # Breakpoints are off inside a hook, unless it calls this way.
            sys.call_tracing(call_signal_handler, (self._handlers[number], number, self._frame))
        finally:
            self._run_handlers()


def call_signal_handler(handler: _Handler, number: int, frame: FrameType | None) -> None:
    """`mixed/stack.py` knows this function by its name: what it calls is the program's code."""
    if sys.version_info[:2] == (3, 11):
        # There, `call_tracing` allows tracing, but only this turns it on.
        sys.settrace(sys.gettrace())
    handler(number, frame)


def _entries(traceback: TracebackType | None) -> Iterator[TracebackType]:
    while traceback:
        yield traceback
        traceback = traceback.tb_next


def is_from_signal_handler(error: BaseException) -> bool:
    """Whether one of the program's signal handlers raised this, in the middle of something else."""
    codes = [getattr(getattr(handler, "func", handler), "__code__", None) for handler in _handlers().values()]
    return any(entry.tb_frame.f_code in codes for entry in _entries(error.__traceback__))


def hide_agent_frames(error: BaseException) -> None:
    """Take the agent's frames out of an exception that is on its way into the program."""
    own = (__file__.rpartition("/")[0], "<expression>")
    kept = None
    for entry in reversed(list(_entries(error.__traceback__))):
        if not entry.tb_frame.f_code.co_filename.startswith(own):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    error.__traceback__ = kept


class RoomToRecurse:
    """A context that raises the recursion limit for as long as any thread is inside it."""

    def __init__(self) -> None:
        self._lock = _thread.allocate_lock()
        self._users = 0
        self._limit = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = sys.getrecursionlimit()
                # If this frame is too deep to put the limit back, it fails now.
                sys.setrecursionlimit(self._limit)
                sys.setrecursionlimit(self._limit + _EXTRA_FRAMES)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and sys.getrecursionlimit() == self._limit + _EXTRA_FRAMES:
                sys.setrecursionlimit(self._limit)

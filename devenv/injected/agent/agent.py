"""Decides where Python code stops. A stopped thread answers devenv until it is told to leave."""

from __future__ import annotations

import _thread
import ctypes
import os
import sys
from collections.abc import Callable
from types import CodeType, FrameType

from . import hooks, values
from .server import SERVE_SIGNAL, RequestServer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from .values import Description

    class BreakpointFields(TypedDict):
        """`PythonBreakpoint` of `mixed/agent_client.py`, as it arrives."""

        id: int
        condition: str
        log: tuple[str, ...] | None

    class StepFields(TypedDict):
        """`PythonStep` of `mixed/agent_client.py`, as it arrives."""

        number: int
        tid: int
        into: bool
        own: tuple[int, ...]
        outer: tuple[int, ...]


# `CO_COROUTINE` and `CO_ASYNC_GENERATOR`.
_COROUTINE = 0x80 | 0x200


class Agent:
    """The agent of one process. `folder` holds its code and devenv's socket."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._glue: tuple[str, ...] = ()
        self._root = "/"
        self._reports_lines = False
        self._reported_lines: set[tuple[str, int]] = set()
        self.breakpoints: dict[str, dict[int, list[BreakpointFields]]] = {}
        self._stops_on_uncaught = False
        self._is_pausing = False
        self._step: StepFields | None = None
        # The step ends at the next line of one of these frames.
        self._stepped_frames: list[FrameType] = []
        # It also ends as soon as one of these runs again, in the middle of a line.
        self.awaited_frames: list[FrameType] = []
        self._traceback_frames: list[FrameType] = []
        self._values = values.Values()
        self._real_paths: dict[str, str] = {}
        # While one thread is stopped, others wait for this lock at their next line, so that none keeps the GIL.
        self._gate = _thread.allocate_lock()
        self._is_gate_closed = False
        actions: dict[str, Callable[..., object]] = {
            "start": self._on_start,
            "set": self._on_set,
            "evaluate": self._on_evaluate,
            "variables": self._on_variables,
        }
        self._server = RequestServer(folder, actions)
        self._hooks = hooks.install(self)

    def start(self) -> None:
        self._catch_uncaught()
        os.register_at_fork(after_in_child=self._after_fork)
        self._say_hello()

    def _after_fork(self) -> None:
        self._server.forget_threads()
        self._gate, self._is_gate_closed = _thread.allocate_lock(), False
        self._say_hello()

    def _say_hello(self) -> None:
        is_answered = self._server.converse(
            "hello",
            version=tuple(sys.version_info[:2]),
            has_gil="t" not in sys.abiflags,
            runtime=ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")),
            cwd=os.readlink("/proc/self/cwd"),
            standard_library=os.path.dirname(os.path.realpath(os.__file__)),
            signal=SERVE_SIGNAL,
        )
        if is_answered:
            self._server.start_listener()

    # What devenv asks.

    def _on_start(self, glue: tuple[str, ...], root: str, reports_lines: bool, follows_children: bool) -> None:
        import warnings

        self._glue, self._root, self._reports_lines = glue, root, reports_lines
        # The listener alone would make every `fork` warn.
        warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)
        if not follows_children:
            os.environ["PYTHONPATH"] = os.environ.get("PYTHONPATH", "").removeprefix(self._folder).removeprefix(":")

    def _on_set(
        self,
        breakpoints: dict[str, dict[int, list[BreakpointFields]]],
        uncaught: bool,
        step: StepFields | None,
        pause: bool,
    ) -> None:
        self.breakpoints, self._stops_on_uncaught, self._step, self._is_pausing = breakpoints, uncaught, step, pause
        stepped, awaited = [], []
        if step:
            for frame in hooks.running_frames():
                address = values.address_of(frame)
                # A coroutine also runs again when the one that it awaits is only suspended.
                if address in step["own"] or (address in step["outer"] and frame.f_code.co_flags & _COROUTINE):
                    stepped.append(frame)
                elif address in step["outer"]:
                    awaited.append(frame)
        self._stepped_frames, self.awaited_frames = stepped, awaited
        self._values = values.Values()
        self._hooks.refresh()

    def _frame(self, address: int) -> FrameType:
        for frame in (*self._traceback_frames, *hooks.running_frames()):
            if values.address_of(frame) == address:
                return frame
        raise LookupError("that frame has returned")

    def _on_evaluate(self, frame: int, text: str) -> Description:
        return self._values.describe("", values.evaluate(text, self._frame(frame)))

    def _on_variables(
        self, start: int, count: int, handle: int = 0, frame: int = 0, scope: str = ""
    ) -> list[Description]:
        if handle:
            return self._values.children(handle, start, count)
        return self._values.of_scope(getattr(self._frame(frame), f"f_{scope}"), start, count)

    # What the hooks ask.

    def _real_path(self, code: CodeType) -> str:
        name = code.co_filename
        if name not in self._real_paths:
            self._real_paths[name] = name if name.startswith("<") else os.path.realpath(name)
        return self._real_paths[name]

    def _is_users(self, path: str) -> bool:
        """Whether a file is no glue, by the rule of `mixed/glue.py`: the folders above the workspace do not count."""
        if path.startswith("<"):
            return False
        below_root = len(self._root) + 2 if path.startswith(self._root + "/") else 0
        return not any(part in path[max(0, below_root - len(part)) :] for part in self._glue)

    @property
    def wants_every_line(self) -> bool:
        is_stepping_in = self._step is not None and self._step["into"]
        return self._is_pausing or self._is_gate_closed or self._reports_lines or is_stepping_in

    def wants_lines(self, code: CodeType) -> bool:
        lines = self.breakpoints.get(self._real_path(code))
        if lines and any(line in lines for _, _, line in code.co_lines()):
            return True
        return any(frame.f_code is code for frame in self._stepped_frames)

    def on_line(self, frame: FrameType, line: int) -> bool:
        """Stop before a line if that is wanted. Returns whether the line is still of interest."""
        path = self._real_path(frame.f_code)
        if path.startswith(self._folder):
            return False
        if _thread.get_ident() in self._server.busy:
            return True
        if self._is_gate_closed:
            with self._gate:
                pass
        points = self.breakpoints.get(path, {}).get(line, ())
        is_users = self._is_users(path)
        if self._reports_lines and is_users and (path, line) not in self._reported_lines:
            self._reported_lines.add((path, line))
            self._server.converse("line")
        step = self._step
        if due := tuple(point["id"] for point in points if self._is_due(point, frame)):
            self._stop("breakpoint", file=path, line=line, numbers=due)
        elif step and step["tid"] == _thread.get_native_id():
            if frame in self._stepped_frames or frame in self.awaited_frames or (step["into"] and is_users):
                self._stop("step", numbers=(step["number"],))
        elif self._is_pausing and is_users:
            self._stop("pause")
        if points or self._is_gate_closed:
            return True
        return bool(self._step or self._is_pausing) and (is_users or self.wants_lines(frame.f_code))

    def on_instruction(self, frame: FrameType) -> None:
        step = self._step
        if step and frame in self.awaited_frames and _thread.get_ident() not in self._server.busy:
            self._stop("step", numbers=(step["number"],))

    def _is_due(self, point: BreakpointFields, frame: FrameType) -> bool:
        """Whether a breakpoint stops the program here. A log point prints its message instead."""
        try:
            if point["condition"] and not values.evaluate(point["condition"], frame):
                return False
        except Exception as error:
            self._server.converse("log", text=f"The condition `{point['condition']}` failed: {values.explain(error)}")
            return True
        if point["log"] is None:
            return True
        self._server.converse("log", text=values.fill_in(point["log"], frame))
        return False

    def _stop(self, reason: str, **fields: Any) -> None:
        with self._gate:
            has_other_threads = len(sys._current_frames()) > 1 + self._server.helper_count
            if has_other_threads:
                self._is_gate_closed = True
                self._hooks.refresh()
            self._server.converse("stop", reason=reason, **fields)
            if has_other_threads:
                self._is_gate_closed = False
                self._hooks.refresh()

    def _catch_uncaught(self) -> None:
        report_in_main, report_in_thread = sys.excepthook, _thread._excepthook

        def in_main(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
            self._on_uncaught(error)
            report_in_main(kind, error, traceback)

        def in_thread(arguments: Any) -> None:
            self._on_uncaught(arguments.exc_value)
            report_in_thread(arguments)

        sys.excepthook, _thread._excepthook = in_main, in_thread
        if "threading" in sys.modules:
            vars(sys.modules["threading"])["excepthook"] = in_thread

    def _on_uncaught(self, error: BaseException | None) -> None:
        if not self._stops_on_uncaught or not isinstance(error, Exception):
            return
        traceback = error.__traceback__
        locations: list[tuple[int, int]] = []
        while traceback:
            self._traceback_frames.append(traceback.tb_frame)
            locations.insert(0, (values.address_of(traceback.tb_frame), traceback.tb_lineno))
            traceback = traceback.tb_next
        self._stop("exception", exception=(type(error).__name__, values.plain_text(error)), traceback=tuple(locations))
        self._traceback_frames = []

"""Decides where Python code stops. A stopped thread answers devenv until it is told to leave."""

from __future__ import annotations

import _thread
import ctypes
import os
import sys
from types import CodeType, FrameType

from . import hooks, shelter, values
from .breakpoints import Breakpoint, Breakpoints
from .inspection import Inspection
from .server import RequestServer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from .breakpoints import BreakpointFields

    class StepFields(TypedDict):
        """`PythonStep` of `mixed/agent_client.py`, as it arrives."""

        number: int
        tid: int
        into: bool
        own: tuple[int, ...]
        outer: tuple[int, ...]
        call: int | None


# `CO_COROUTINE` and `CO_ASYNC_GENERATOR`.
_COROUTINE = 0x80 | 0x200


def _is_importing(frame: FrameType) -> bool:
    return any(each.f_code.co_filename.startswith("<frozen importlib") for each in values.outwards(frame))


class Agent:
    """The agent of one process. `folder` holds its code and devenv's socket.

    In a process that devenv has attached to, it undoes its changes when devenv is gone.
    """

    def __init__(self, folder: str, is_attached: bool) -> None:
        self._folder = folder
        self._is_attached = is_attached
        self.is_stopped = False
        self._glue: tuple[str, ...] = ()
        self._root = "/"
        self._reports_lines = False
        self._skips_imports = False
        self._reported_lines: set[tuple[str, int]] = set()
        self.breakpoints = Breakpoints()
        # The frames that have entered a function with a breakpoint, and have not reached its first line.
        self._entered: dict[FrameType, list[Breakpoint]] = {}
        self._files_run: set[str] = set()
        self._other_copies: dict[str, str] = {}
        self._stops_on_uncaught = False
        self._is_pausing = False
        self._step: StepFields | None = None
        # The step ends at the next line of one of these frames.
        self.stepped_frames: list[FrameType] = []
        # It also ends as soon as one of these runs again, in the middle of a line.
        self._awaited_frames: list[FrameType] = []
        self.frames_by_instruction: list[FrameType] = []
        # Each is an object, the name of a hook in it, what that was, and what the agent has made it.
        self._replaced_hooks: list[tuple[object, str, object, object]] = []
        self._inspection = Inspection()
        self._real_paths: dict[str, str] = {}
        # While one thread is stopped, others wait for this lock at their next line, so that none keeps the GIL.
        self._gate = _thread.allocate_lock()
        self._is_gate_closed = False
        self._room_to_recurse = shelter.RoomToRecurse()
        own_actions: dict[str, Any] = {"start": self._on_start, "set": self._on_set, "stop": self.stop}
        self._server = RequestServer(folder, {**own_actions, **self._inspection.actions})
        self._hooks = hooks.install(self)

    def start(self) -> None:
        self._catch_uncaught()
        os.register_at_fork(after_in_child=self._after_fork)
        self._say_hello()

    def stop(self) -> None:
        """Any thread may call this. The signal handlers stay, since a signal of devenv's may still be on its way."""
        if self.is_stopped:
            return
        self.is_stopped = True
        self.breakpoints = Breakpoints()
        self._stops_on_uncaught, self._step, self._is_pausing = False, None, False
        self.stepped_frames, self._awaited_frames, self.frames_by_instruction, self._entered = [], [], [], {}
        self._inspection.forget_values()
        self._hooks.remove()
        for owner, name, earlier, ours in self._replaced_hooks:
            if getattr(owner, name) is ours:
                setattr(owner, name, earlier)

    def _after_fork(self) -> None:
        if self._is_attached or self.is_stopped:
            self.stop()
            return
        self._server.forget_threads()
        self._gate, self._is_gate_closed = _thread.allocate_lock(), False
        self._room_to_recurse = shelter.RoomToRecurse()
        self._say_hello()

    def _say_hello(self) -> None:
        is_answered = self._server.converse(
            "hello",
            version=tuple(sys.version_info[:2]),
            has_gil="t" not in sys.abiflags,
            runtime=ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")),
            cwd=os.readlink("/proc/self/cwd"),
            standard_library=os.path.dirname(os.path.realpath(os.__file__)),
            signal=shelter.SERVE_SIGNAL,
            is_attached=self._is_attached,
            has_other_threads=len(sys._current_frames()) > 1,
        )
        if is_answered and not self.is_stopped:
            self._server.start_listener(self._on_devenv_gone)
        else:
            self._on_devenv_gone()

    def _on_devenv_gone(self) -> None:
        if self._is_attached:
            self.stop()

    # What devenv asks.

    def _on_start(
        self, glue: tuple[str, ...], root: str, reports_lines: bool, skips_imports: bool, follows_children: bool
    ) -> None:
        import warnings

        self._glue, self._root = glue, root
        self._reports_lines, self._skips_imports = reports_lines, skips_imports
        # The listener alone would make every `fork` warn.
        warnings.filterwarnings("ignore", r"This process .* is multi-threaded", DeprecationWarning)
        if not follows_children and not self._is_attached:
            os.environ["PYTHONPATH"] = os.environ.get("PYTHONPATH", "").removeprefix(self._folder).removeprefix(":")

    def _on_set(
        self,
        breakpoints: tuple[BreakpointFields, ...],
        uncaught: bool,
        step: StepFields | None,
        pause: bool,
    ) -> None:
        if self.is_stopped:
            return
        self.breakpoints = Breakpoints(breakpoints, self.breakpoints)
        self._stops_on_uncaught, self._step, self._is_pausing = uncaught, step, pause
        stepped, awaited = [], []
        if step:
            for frame in hooks.own_frames() if step["tid"] == _thread.get_native_id() else hooks.running_frames():
                address = values.address_of(frame)
                # A coroutine also runs again when the one that it awaits is only suspended.
                if address in step["own"] or (address in step["outer"] and frame.f_code.co_flags & _COROUTINE):
                    stepped.append(frame)
                elif address in step["outer"]:
                    awaited.append(frame)
        self.stepped_frames, self._awaited_frames = stepped, awaited
        self.frames_by_instruction = awaited + stepped if step and step["call"] is not None else awaited
        self._inspection.forget_values()
        self._hooks.refresh()
        self._report_other_copies()

    def _report_other_copies(self) -> None:
        found = {file: other for file, other in self.breakpoints.other_copies().items() if file not in self._files_run}
        if found != self._other_copies:
            self._other_copies = found
            self._server.notify("copies", files=found)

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
        if self.breakpoints.are_in(code, self._real_path(code)):
            return True
        return any(frame.f_code is code for frame in self.stepped_frames)

    def on_call(self, frame: FrameType) -> bool:
        """Take note of a function or a module that begins to run. Returns whether its later calls are of interest."""
        code = frame.f_code
        path = self._real_path(code)
        if path not in self._files_run:
            self._files_run.add(path)
            self._report_other_copies()
        candidates = self.breakpoints.by_function.get(code.co_name, ())
        points = [point for point in candidates if point.is_on(frame, self._is_users(path))]
        if points and not path.startswith(self._folder) and _thread.get_ident() not in self._server.busy:
            self._entered[frame] = points
        return bool(points)

    def on_line(self, frame: FrameType, line: int) -> bool:
        """Stop before a line if that is wanted. Returns whether the line is still of interest."""
        code = frame.f_code
        path = self._real_paths.get(code.co_filename) or self._real_path(code)
        if _thread.get_ident() in self._server.busy:
            return not path.startswith(self._folder)
        points = self.breakpoints.by_line.get((path, line), ())
        if not points and path.startswith(self._folder):
            return False
        if self._is_gate_closed:
            with self._gate:
                pass
        if self._entered:
            points = [*points, *self._entered.pop(frame, ())]
        due = []
        for point in points:
            if point.is_due(frame, self._log):
                due.append(point)
        if due:
            numbers = tuple(point.id for point in due)
            functions = tuple(point.function for point in due if point.function)
            self._stop(frame, "breakpoint", file=path, line=line, numbers=numbers, functions=functions)
        elif self._step or self._is_pausing or self._reports_lines:
            self._on_line_without_breakpoint(frame, path, line)
        if (
            points
            or self._is_gate_closed
            or code.co_name in self.breakpoints.by_function
            or self._is_unreported(path, line)
        ):
            return True
        return bool(self._step or self._is_pausing) and (self._is_users(path) or self.wants_lines(code))

    def _is_unreported(self, path: str, line: int) -> bool:
        return self._reports_lines and (path, line) not in self._reported_lines and self._is_users(path)

    def _on_line_without_breakpoint(self, frame: FrameType, path: str, line: int) -> None:
        step, is_users = self._step, self._is_users(path)
        if self._is_unreported(path, line) and not (self._skips_imports and _is_importing(frame)):
            self._reported_lines.add((path, line))
            with self._server.holding_signals(frame):
                self._server.converse("line")
        if step and step["tid"] == _thread.get_native_id():
            if frame in self.stepped_frames:
                # A statement of several lines goes on until the call that the step is for.
                has_ended = step["call"] is None or frame.f_lasti > step["call"]
            else:
                has_ended = frame in self._awaited_frames or (step["into"] and is_users)
            if has_ended:
                self._stop(frame, "step", numbers=(step["number"],))
        elif self._is_pausing and is_users:
            self._stop(frame, "pause")

    def on_instruction(self, frame: FrameType) -> None:
        step = self._step
        if step is None or _thread.get_ident() in self._server.busy:
            return
        if frame in self._awaited_frames:
            self._stop(frame, "step", numbers=(step["number"],))
        elif frame.f_lasti == step["call"] and frame in self.stepped_frames:
            self._stop(frame, "call", numbers=(step["number"],))

    def _log(self, frame: FrameType, text: str) -> None:
        with self._server.holding_signals(frame):
            self._server.converse("log", text=text)

    def _stop(self, frame: FrameType | None, reason: str, **fields: Any) -> None:
        with self._room_to_recurse, self._server.holding_signals(frame), self._gate:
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

        wanted: list[tuple[object, str, object]] = [(sys, "excepthook", in_main), (_thread, "_excepthook", in_thread)]
        # A program that is already running may have a hook of its own there.
        if getattr(sys.modules.get("threading"), "excepthook", None) is report_in_thread:
            wanted.append((sys.modules["threading"], "excepthook", in_thread))
        for owner, name, ours in wanted:
            self._replaced_hooks.append((owner, name, getattr(owner, name), ours))
            setattr(owner, name, ours)

    def _on_uncaught(self, error: BaseException | None) -> None:
        if not self._stops_on_uncaught or not isinstance(error, Exception):
            return
        traceback = error.__traceback__
        locations: list[tuple[int, int]] = []
        while traceback:
            self._inspection.traceback_frames.append(traceback.tb_frame)
            locations.insert(0, (values.address_of(traceback.tb_frame), traceback.tb_lineno))
            traceback = traceback.tb_next
        described = (type(error).__name__, values.plain_text(error))
        file, line = "", 0
        if isinstance(error, SyntaxError) and isinstance(error.filename, str) and os.path.isfile(error.filename):
            file, line = os.path.realpath(error.filename), int(error.lineno or 1)
        self._stop(None, "exception", exception=described, traceback=tuple(locations), file=file, line=line)
        self._inspection.traceback_frames = []

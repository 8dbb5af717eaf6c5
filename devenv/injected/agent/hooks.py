"""Gets the interpreter to call the agent before lines, and nowhere that the agent does not need."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

from .shelter import hide_agent_frames
from .values import outwards

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .agent import Agent

# The id that is meant for debuggers comes last, and is left to one that the program may start itself.
_TOOL_IDS = (4, 3, 0)


def running_frames() -> list[FrameType]:
    return [frame for top in sys._current_frames().values() for frame in outwards(top)]


def own_frames() -> list[FrameType]:
    return list(outwards(sys._getframe(1)))


def _has_gil() -> bool:
    """Without the GIL, reading the frames of a thread that is running can crash the program."""
    return bool(getattr(sys, "_is_gil_enabled", lambda: True)())


class MonitoringHooks:
    """The hooks for Python 3.12 and later. A line that is no breakpoint costs one call, and nothing after that."""

    def __init__(self, agent: Agent, monitoring: Any) -> None:
        self._agent = agent
        self._api, self._events = monitoring, monitoring.events
        self._tool = next(number for number in _TOOL_IDS if monitoring.get_tool(number) is None)
        self._watched: dict[int, CodeType] = {}
        # A callback that has seen this change while it ran must not turn itself off.
        self._refreshes = 0
        monitoring.use_tool_id(self._tool, "devenv")
        monitoring.register_callback(self._tool, self._events.PY_START, self._on_start)
        monitoring.register_callback(self._tool, self._events.PY_RESUME, self._on_resume)
        monitoring.register_callback(self._tool, self._events.LINE, self._on_line)
        monitoring.register_callback(self._tool, self._events.INSTRUCTION, self._on_instruction)

    def refresh(self) -> None:
        """Follow a change in what the agent wants."""
        if self._agent.is_stopped:
            return
        self._refreshes += 1
        earlier, self._watched = self._watched, {}
        agent, has_gil = self._agent, _has_gil()
        frames = running_frames() if has_gil else [*agent.stepped_frames, *agent.frames_by_instruction]
        for code in (*earlier.values(), *(frame.f_code for frame in frames)):
            self._watch(code, was_watched=id(code) in earlier)
        wanted = 0
        if agent.breakpoints.all:
            wanted |= self._events.PY_START | self._events.PY_RESUME
        if agent.wants_every_line or (agent.breakpoints.all and not has_gil):
            wanted |= self._events.LINE
        self._set_events(self._api.set_events, wanted)
        self._api.restart_events()

    def remove(self) -> None:
        self._api.set_events(self._tool, 0)
        for code in list(self._watched.values()):
            self._api.set_local_events(self._tool, code, 0)
        for event in (self._events.PY_START, self._events.PY_RESUME, self._events.LINE, self._events.INSTRUCTION):
            self._api.register_callback(self._tool, event, None)
        self._api.free_tool_id(self._tool)

    def _watch(self, code: CodeType, *, was_watched: bool = False) -> None:
        wanted = 0
        if self._agent.wants_lines(code):
            wanted |= self._events.LINE
        if any(frame.f_code is code for frame in self._agent.frames_by_instruction):
            wanted |= self._events.INSTRUCTION
        if wanted:
            self._watched[id(code)] = code
        if wanted or was_watched:
            self._set_events(self._api.set_local_events, code, wanted)

    def _set_events(self, setter: Any, *arguments: object) -> None:
        """Another thread may remove the hooks at any moment, and the program must not get an error for that."""
        try:
            setter(self._tool, *arguments)
        except ValueError:
            if not self._agent.is_stopped:
                raise

    def _on_start(self, code: CodeType, offset: int) -> object:
        refreshes = self._refreshes
        self._watch(code)
        is_wanted = self._agent.on_call(sys._getframe(1))
        return None if is_wanted or refreshes != self._refreshes else self._api.DISABLE

    def _on_resume(self, code: CodeType, offset: int) -> object:
        refreshes = self._refreshes
        self._watch(code)
        return self._api.DISABLE if refreshes == self._refreshes else None

    def _on_line(self, code: CodeType, line: int) -> object:
        refreshes = self._refreshes
        try:
            is_wanted = self._agent.on_line(sys._getframe(1), line)
        except BaseException as error:
            hide_agent_frames(error)
            raise
        return None if is_wanted or refreshes != self._refreshes else self._api.DISABLE

    def _on_instruction(self, code: CodeType, offset: int) -> None:
        try:
            self._agent.on_instruction(sys._getframe(1))
        except BaseException as error:
            hide_agent_frames(error)
            raise


class _Retrace:
    """Turns tracing on again. When a trace function raises, Python turns it off, and then drops `frame.f_trace`."""

    def __init__(self, hooks: TracingHooks, frame: FrameType) -> None:
        self._hooks = hooks
        self._frame = frame

    def __del__(self) -> None:
        sys.settrace(self._hooks.on_call)
        self._frame.f_trace = self._hooks.on_event


class TracingHooks:
    """The hooks for Python 3.10 and 3.11, which have only the trace function."""

    def __init__(self, agent: Agent) -> None:
        import threading

        self._agent = agent
        self._is_wanted: dict[CodeType, bool] = {}
        self._threading = threading
        self._earlier_for_new_threads, self._earlier = threading.gettrace(), sys.gettrace()
        self._first_thread = threading.get_ident()
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def remove(self) -> None:
        """Only a thread itself can change its trace function, which each does at its next call."""
        if self._threading.gettrace() == self.on_call:
            self._threading.settrace(self._earlier_for_new_threads)
        for frame in running_frames():
            if frame.f_trace == self.on_event:
                frame.f_trace, frame.f_trace_opcodes = None, False
        self._stop_tracing()

    def _stop_tracing(self) -> None:
        if sys.gettrace() == self.on_call:
            is_first = self._threading.get_ident() == self._first_thread
            sys.settrace(self._earlier if is_first else self._earlier_for_new_threads)

    def refresh(self) -> None:
        """Follow a change in what the agent wants."""
        agent = self._agent
        if agent.is_stopped:
            return
        self._is_wanted = {}
        for frame in running_frames():
            is_by_instruction = frame in agent.frames_by_instruction
            is_wanted = is_by_instruction or agent.wants_every_line or agent.wants_lines(frame.f_code)
            frame.f_trace = self.on_event if is_wanted else None
            frame.f_trace_opcodes = is_by_instruction

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if self._agent.is_stopped:
            self._stop_tracing()
            return None
        code = frame.f_code
        try:
            if code not in self._is_wanted:
                self._is_wanted[code] = self._agent.wants_every_line or self._agent.wants_lines(code)
                if code.co_name == "<module>":
                    self._agent.on_call(frame)
            if not self._is_wanted.get(code):
                return None
            if code.co_name in self._agent.breakpoints.by_function and not _is_resuming(frame):
                self._agent.on_call(frame)
        except BaseException as error:
            self._pass_on(error, frame)
            raise
        return self.on_event

    def on_event(self, frame: FrameType, event: str, argument: object) -> None:
        try:
            if event == "line":
                self._agent.on_line(frame, frame.f_lineno)
            elif event == "opcode":
                self._agent.on_instruction(frame)
        except BaseException as error:
            self._pass_on(error, frame)
            raise

    def _pass_on(self, error: BaseException, frame: FrameType) -> None:
        """Prepare for an exception of the program's own, such as KeyboardInterrupt, to leave a trace function."""
        frame.f_trace = _Retrace(self, frame)  # type: ignore[assignment]
        hide_agent_frames(error)


def _is_resuming(frame: FrameType) -> bool:
    """Whether a `call` event is that of a generator which has run before."""
    if sys.version_info < (3, 11):
        return frame.f_lasti >= 0
    # The instruction is RESUME, whose argument is 0 at a function's start.
    return frame.f_code.co_code[frame.f_lasti + 1] != 0


def install(agent: Agent) -> MonitoringHooks | TracingHooks:
    if hasattr(sys, "monitoring"):
        return MonitoringHooks(agent, sys.monitoring)
    return TracingHooks(agent)

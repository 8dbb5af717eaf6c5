"""Gets the interpreter to call the agent before lines, and nowhere that the agent does not need."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

from .values import outwards

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .agent import Agent

# The id that is meant for debuggers comes last, and is left to one that the program may start itself.
_TOOL_IDS = (4, 3, 0)


def running_frames() -> list[FrameType]:
    return [frame for top in sys._current_frames().values() for frame in outwards(top)]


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
        for event in (self._events.PY_START, self._events.PY_RESUME):
            monitoring.register_callback(self._tool, event, self._on_start)
        monitoring.register_callback(self._tool, self._events.LINE, self._on_line)
        monitoring.register_callback(self._tool, self._events.INSTRUCTION, self._on_instruction)

    def refresh(self) -> None:
        """Follow a change in what the agent wants."""
        self._refreshes += 1
        earlier, self._watched = self._watched, {}
        for code in (*earlier.values(), *(frame.f_code for frame in running_frames())):
            self._watch(code, was_watched=id(code) in earlier)
        wanted = 0
        if self._agent.breakpoints:
            wanted |= self._events.PY_START | self._events.PY_RESUME
        if self._agent.wants_every_line:
            wanted |= self._events.LINE
        self._api.set_events(self._tool, wanted)
        self._api.restart_events()

    def _watch(self, code: CodeType, *, was_watched: bool = False) -> None:
        wanted = 0
        if self._agent.wants_lines(code):
            wanted |= self._events.LINE
        if any(frame.f_code is code for frame in self._agent.awaited_frames):
            wanted |= self._events.INSTRUCTION
        if wanted:
            self._watched[id(code)] = code
        if wanted or was_watched:
            self._api.set_local_events(self._tool, code, wanted)

    def _on_start(self, code: CodeType, offset: int) -> object:
        refreshes = self._refreshes
        self._watch(code)
        return self._api.DISABLE if refreshes == self._refreshes else None

    def _on_line(self, code: CodeType, line: int) -> object:
        refreshes = self._refreshes
        is_wanted = self._agent.on_line(sys._getframe(1), line)
        return None if is_wanted or refreshes != self._refreshes else self._api.DISABLE

    def _on_instruction(self, code: CodeType, offset: int) -> None:
        self._agent.on_instruction(sys._getframe(1))


class TracingHooks:
    """The hooks for Python 3.11, which has only the trace function."""

    def __init__(self, agent: Agent) -> None:
        import threading

        self._agent = agent
        self._is_wanted: dict[CodeType, bool] = {}
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def refresh(self) -> None:
        """Follow a change in what the agent wants."""
        agent = self._agent
        self._is_wanted = {}
        for frame in running_frames():
            is_awaited = frame in agent.awaited_frames
            is_wanted = is_awaited or agent.wants_every_line or agent.wants_lines(frame.f_code)
            frame.f_trace = self._on_event if is_wanted else None
            frame.f_trace_opcodes = is_awaited

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        if code not in self._is_wanted:
            self._is_wanted[code] = self._agent.wants_every_line or self._agent.wants_lines(code)
        return self._on_event if self._is_wanted.get(code) else None

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "line":
            self._agent.on_line(frame, frame.f_lineno)
        elif event == "opcode":
            self._agent.on_instruction(frame)


def install(agent: Agent) -> MonitoringHooks | TracingHooks:
    if hasattr(sys, "monitoring"):
        return MonitoringHooks(agent, sys.monitoring)
    return TracingHooks(agent)

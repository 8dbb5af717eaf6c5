"""Gets the interpreter to call the agent at lines, and nowhere that the agent does not need."""

import sys
from types import CodeType, FrameType

from .values import outwards


def running_frames() -> list[FrameType]:
    return [frame for top in sys._current_frames().values() for frame in outwards(top)]


class Monitoring:
    """Python 3.12 and later. A line that is no breakpoint costs one call, and nothing after that."""

    def __init__(self, agent) -> None:
        self.agent = agent
        self.api, self.events = sys.monitoring, sys.monitoring.events
        # The number that is meant for debuggers is left to one that the program may start itself.
        self.tool = next(number for number in (4, 3, 0) if self.api.get_tool(number) is None)
        self.api.use_tool_id(self.tool, "devenv")
        self.watched: dict[int, CodeType] = {}
        for event in (self.events.PY_START, self.events.PY_RESUME):
            self.api.register_callback(self.tool, event, self._on_start)
        self.api.register_callback(self.tool, self.events.LINE, self._on_line)
        self.api.register_callback(self.tool, self.events.INSTRUCTION, self._on_instruction)

    def refresh(self) -> None:
        agent, events = self.agent, self.events
        agent.changes += 1
        earlier, self.watched = self.watched, {}
        for code in (*earlier.values(), *(frame.f_code for frame in running_frames())):
            self._watch(code, force=id(code) in earlier)
        starts = events.PY_START | events.PY_RESUME if agent.breakpoints else 0
        self.api.set_events(self.tool, starts | (events.LINE if agent.wants_every_line else 0))
        self.api.restart_events()

    def _watch(self, code: CodeType, *, force: bool = False) -> None:
        agent = self.agent
        wanted = self.events.LINE if agent.wants_lines(code) else 0
        wanted |= self.events.INSTRUCTION if any(frame.f_code is code for frame in agent.awaited) else 0
        if wanted:
            self.watched[id(code)] = code
        if wanted or force:
            self.api.set_local_events(self.tool, code, wanted)

    def _on_start(self, code: CodeType, offset: int) -> object:
        changes = self.agent.changes
        self._watch(code)
        return self.api.DISABLE if changes == self.agent.changes else None

    def _on_line(self, code: CodeType, line: int) -> object:
        changes = self.agent.changes
        is_wanted = self.agent.on_line(sys._getframe(1), line)
        return None if is_wanted or changes != self.agent.changes else self.api.DISABLE

    def _on_instruction(self, code: CodeType, offset: int) -> None:
        self.agent.on_return(sys._getframe(1))


class Tracing:
    """Python 3.11, which has only the trace hook."""

    def __init__(self, agent) -> None:
        import threading

        self.agent = agent
        self.known: dict[CodeType, bool] = {}
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def refresh(self) -> None:
        agent = self.agent
        self.known = {}
        for frame in running_frames():
            is_awaited = frame in agent.awaited
            wanted = is_awaited or agent.wants_every_line or agent.wants_lines(frame.f_code)
            frame.f_trace, frame.f_trace_opcodes = self._on_event if wanted else None, is_awaited

    def _on_call(self, frame: FrameType, event: str, argument: object) -> object:
        code = frame.f_code
        if code not in self.known:
            self.known[code] = self.agent.wants_every_line or self.agent.wants_lines(code)
        return self._on_event if self.known.get(code) else None

    def _on_event(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "line":
            self.agent.on_line(frame, frame.f_lineno)
        elif event == "opcode":
            self.agent.on_return(frame)


def install(agent) -> Monitoring | Tracing:
    return Monitoring(agent) if hasattr(sys, "monitoring") else Tracing(agent)

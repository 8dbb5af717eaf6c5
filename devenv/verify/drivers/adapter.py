"""What the drivers for debug adapters have in common."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from devenv.dap import client
from devenv.dap.framing import Message
from devenv.launch.entry import Launch
from devenv.target.errors import CommandRefused
from devenv.target.inbox import Tail
from devenv.target.values import Frame, Stop, Value
from devenv.verify.drivers.base import Driver, PendingCheck
from devenv.verify.observation import STACK_DEPTH

_UNREADABLE = ("<optimized out>", "<error", "<variable not available")


def frame_of(fields: Message) -> Frame:
    """The frame that an adapter describes. lldb makes up a path with a backtick for code without source."""
    path = (fields.get("source") or {}).get("path") or ""
    if not path.startswith("/") or "`" in os.path.basename(path):
        return Frame(fields.get("name", ""))
    return Frame(fields.get("name", ""), Path(os.path.realpath(path)), fields.get("line", 0))


class AdapterDriver(Driver):
    """A driver that speaks the Debug Adapter Protocol, for one check. A subclass starts its adapter."""

    # The session of the program itself, and the session that made the latest stop, which may be a child's.
    adapter: client.Connection
    stopped: client.Connection

    def __init__(self, launch: Launch, checks: Sequence[PendingCheck], resources: contextlib.ExitStack) -> None:
        super().__init__(launch, checks, resources)
        self.breakpoint_id: int | None = None
        self.thread: int | None = None
        self.frames: list[Message] = []
        self.variables: list[Message] = []

    def connect(self, environ: Mapping[str, str], output: Tail) -> None:
        connecting = client.connect(self.launch.debugger_command, environ, self.timeout, output)
        self.adapter = self.stopped = self.resources.enter_context(connecting)
        self.deadline = self.adapter.inbox.deadline

    def begin(self, session: client.Connection, command: str, arguments: Mapping[str, object]) -> None:
        """Launch or attach, set the breakpoints, and let the program run."""
        started = session.begin(command, arguments)
        self.set_breakpoints(session)
        self.configure(session)
        session.call("configurationDone")
        session.reply(started)

    def set_breakpoints(self, session: client.Connection) -> None:
        """Set the check's breakpoint, or clear it if the check is done."""
        (check,) = self.checks
        request = check.request
        point: Message = {"line": request.line} if request.file else {"name": request.function}
        if condition := self.condition(check):
            point["condition"] = condition
        points = [] if check.is_done else [point]
        if request.file:
            answer = session.call("setBreakpoints", source={"path": str(request.file)}, breakpoints=points)
        else:
            answer = session.call("setFunctionBreakpoints", breakpoints=points)
        for added in answer.get("breakpoints", ()):
            self.breakpoint_id = added.get("id")
            self._record_binding(added)

    def _record_binding(self, point: Message) -> None:
        check = self.checks[0]
        if point.get("verified"):
            check.bind([Frame("", check.request.file, point.get("line", 0))])
        elif point.get("message"):
            self.run.remarks["breakpoint"] = point["message"]

    def remove_breakpoint(self, check: PendingCheck) -> None:
        self.set_breakpoints(self.stopped)

    # What a subclass may add.

    def configure(self, session: client.Connection) -> None:
        """Called just before the program runs."""

    def on_event(self, session: client.Connection, name: str, body: Message) -> None:
        """Called with every event. Many adapters report the binaries that the program loads."""
        if name == "module" and body["module"].get("path"):
            self.run.load(Path(body["module"]["path"]))

    def checks_at(self, event: Message) -> list[PendingCheck]:
        """The checks that a `stopped` event is for."""
        return self.waiting if "breakpoint" in event["reason"] else []

    def complete(self, stop: Stop) -> None:
        """Add to a stop what the protocol has no field for."""

    def format_value(self, text: str, fields: Message) -> str:
        return text

    def initialised(self, stop: Stop) -> dict[str, Message]:
        """The variables to show, by their names in the source."""
        return {variable["name"]: variable for variable in self.variables}

    # Running.

    def run_to_stop(self) -> list[PendingCheck] | None:
        if self.thread is not None:
            self.stopped.call("continue", threadId=self.thread)
        event = self._wait_for_stop()
        return None if event is None else self.checks_at(event)

    def _wait_for_stop(self) -> Message | None:
        """The body of the next `stopped` event. None once the program has ended."""
        while True:
            message = self.adapter.inbox.take(lambda message: message["type"] == "event")
            session, name, body = message["from"], message["event"], message.get("body") or {}
            self.on_event(session, name, body)
            if name == "stopped":
                self.stopped, self.thread = session, body["threadId"]
                return body
            if name == "breakpoint" and body["breakpoint"].get("id") == self.breakpoint_id:
                self._record_binding(body["breakpoint"])
            elif name == "exited" and session is self.adapter:
                self.run.exit_status = body["exitCode"]
            elif name == "terminated" and session is self.adapter:
                return None

    def step(self, *, into: bool) -> Frame | None:
        session, thread = self.stopped, self.thread
        self.stopped.call("stepIn" if into else "next", threadId=self.thread)
        while (stop := self._wait_for_stop()) is not None:
            # A step into a kernel ends in another thread.
            if self.stopped is session and (self.thread == thread or stop["reason"] == "step"):
                return self.read_frames(1)[0]
        return None

    # At a stop.

    def read_frames(self, depth: int) -> list[Frame]:
        self.frames = self.stopped.call("stackTrace", threadId=self.thread, levels=depth)["stackFrames"]
        return [frame_of(fields) for fields in self.frames]

    def read_stop(self) -> Stop:
        stack = self.read_frames(STACK_DEPTH)
        scope = self.stopped.call("scopes", frameId=self.frames[0]["id"])["scopes"][0]
        self.variables = self.stopped.call("variables", variablesReference=scope["variablesReference"])["variables"]
        stop = Stop(stack, names=[variable["name"] for variable in self.variables])
        self.complete(stop)
        return stop

    def locals(self, stop: Stop) -> Iterator[tuple[str, str]]:
        for name, variable in self.initialised(stop).items():
            yield name, self.format_value(variable["value"], variable)

    def evaluate(self, expression: str) -> Value:
        try:
            answer = self.stopped.call("evaluate", expression=expression, frameId=self.frames[0]["id"], context="watch")
        except CommandRefused as error:
            lines = str(error).splitlines()
            reason = next((line.rpartition("error: ")[2] for line in lines if "error: " in line), lines[-1])
            return Value(f"<{reason}>", readable=False)
        text = self.format_value(answer["result"], answer)
        return Value(text, readable=not text.startswith(_UNREADABLE))

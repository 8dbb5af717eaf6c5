"""Runs a program to one breakpoint through any debug adapter."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from devenv.dap import client
from devenv.target.errors import DebuggerError, DebuggerGone
from devenv.target.values import Frame, Stop, Value
from devenv.verify.observation import LOCALS_SHOWN, STACK_DEPTH, Observation, Request

Fields = dict[str, Any]


def frame(fields: Fields) -> Frame:
    path = (fields.get("source") or {}).get("path") or ""
    file = Path(os.path.realpath(path)) if path.startswith("/") and "`" not in path.rpartition("/")[2] else None
    return Frame(fields.get("name", ""), file, fields.get("line", 0) if file else 0)


class AdapterRun:
    """What differs from one adapter to another is left to a subclass."""

    def __init__(self, request: Request, seen: Observation) -> None:
        self.request = request
        self.seen = seen
        self.condition = request.condition
        self.breakpoint: int | None = None

    def start(self, adapter: client.Connection, command: str, arguments: Mapping[str, object]) -> None:
        started = adapter.begin(command, arguments)
        self.set_breakpoints(adapter)
        self.prepare(adapter)
        adapter.call("configurationDone")
        adapter.reply(started)

    def set_breakpoints(self, adapter: client.Connection) -> None:
        request = self.request
        condition = {"condition": self.condition} if self.condition else {}
        if request.file:
            points = [{"line": request.line, **condition}]
            answer = adapter.call("setBreakpoints", source={"path": str(request.file)}, breakpoints=points)
        else:
            answer = adapter.call("setFunctionBreakpoints", breakpoints=[{"name": request.function, **condition}])
        for point in answer.get("breakpoints", ()):
            self.breakpoint = point.get("id")
            self._bind(point)

    def wait(self, adapter: client.Connection) -> None:
        while stopped := self._next_stop(adapter):
            source, event = stopped
            if self.is_ours(source, event) and self.inspect(source, event["threadId"], adapter):
                return
            source.call("continue", threadId=event["threadId"])

    def prepare(self, adapter: client.Connection) -> None:
        """Just before the program runs."""

    def notice(self, source: client.Connection, kind: str, body: Fields) -> None:
        """Any event."""

    def is_ours(self, source: client.Connection, event: Fields) -> bool:
        return "breakpoint" in event["reason"]

    def complete(self, source: client.Connection, thread: int, top: Fields, stop: Stop) -> None:
        """Add what the protocol has no word for."""

    def is_final(self, source: client.Connection, thread: int, top: Fields, stop: Stop) -> bool:
        """A chance to add to a stop, or to run on to a better one."""
        return True

    def try_elsewhere(self, source: client.Connection, top: Fields) -> bool:
        """Gives up this place of the breakpoint's, and says whether it has others."""
        return False

    def skip_location(self, source: client.Connection, top: Fields) -> None:
        """No later stop at this location counts, so the adapter may as well not make one."""

    def show(self, source: client.Connection, text: str, fields: Fields) -> str:
        return text

    def expression(self, expression: str, stop: Stop) -> str:
        return expression

    def shown_locals(self, source: client.Connection, variables: list[Fields], stop: Stop) -> dict[str, Fields]:
        return {variable["name"]: variable for variable in variables}

    def _bind(self, point: Fields) -> None:
        if point.get("verified"):
            place = Frame("", self.request.file, point.get("line", 0))
            self.seen.bound = list(dict.fromkeys((*self.seen.bound, place)))
        elif point.get("message"):
            self.seen.remarks["breakpoint"] = point["message"]

    def _next_stop(self, adapter: client.Connection) -> tuple[client.Connection, Fields] | None:
        """None once the program has ended."""
        while True:
            message = adapter.inbox.take(lambda message: message["type"] == "event")
            kind, body = message["event"], message.get("body") or {}
            self.notice(message["from"], kind, body)
            if kind == "stopped":
                return message["from"], body
            if kind == "breakpoint" and body["breakpoint"].get("id") == self.breakpoint:
                self._bind(body["breakpoint"])
            elif kind == "exited" and message["from"] is adapter:
                self.seen.exit_status = body["exitCode"]
            elif kind == "terminated" and message["from"] is adapter:
                return None

    def inspect(self, source: client.Connection, thread: int, adapter: client.Connection) -> bool:
        frames = source.call("stackTrace", threadId=thread, levels=STACK_DEPTH)["stackFrames"]
        top = frames[0]["id"]
        scope = source.call("scopes", frameId=top)["scopes"][0]
        variables = source.call("variables", variablesReference=scope["variablesReference"])["variables"]
        stop = Stop(list(map(frame, frames)), names=[variable["name"] for variable in variables])
        self.complete(source, thread, frames[0], stop)
        if self.request.is_elsewhere(stop):
            self.seen.elsewhere = stop
            self.skip_location(source, frames[0])
            return False
        if not self.request.accept(stop):
            self.seen.passed_over = stop
            return False
        # Adapters may also stop when they cannot evaluate the condition.
        if self.condition and not (value := self.evaluate(source, top, self.condition)).readable:
            self.seen.refusal = f"the condition cannot be evaluated: {value.text}"
            return not self.try_elsewhere(source, frames[0])
        self.seen.stop, self.seen.refusal = stop, ""
        if not self.is_final(source, thread, frames[0], stop):
            return False
        source.inbox.extend(self.request.timeout)
        for expression in self.request.expressions:
            stop.values[expression] = self.evaluate(source, top, self.expression(expression, stop))
        for name, variable in list(self.shown_locals(source, variables, stop).items())[:LOCALS_SHOWN]:
            stop.locals[name] = self.show(source, variable["value"], variable)
        if self.request.step:
            stop.after_step = self._step(source, "stepIn" if self.request.step_into else "next", thread, adapter)
        return True

    def _step(self, source: client.Connection, command: str, thread: int, adapter: client.Connection) -> Frame | None:
        source.call(command, threadId=thread)
        while stopped := self._next_stop(adapter):
            if stopped[0] is source and stopped[1].get("threadId") == thread:
                return frame(source.call("stackTrace", threadId=thread, levels=1)["stackFrames"][0])
        return None

    def evaluate(self, source: client.Connection, frame: int, expression: str) -> Value:
        try:
            answer = source.call("evaluate", expression=expression, frameId=frame, context="watch")
        except DebuggerGone:
            raise
        except DebuggerError as error:
            lines = str(error).splitlines()
            fault = next((line.rpartition("error: ")[2] for line in lines if "error: " in line), lines[-1])
            return Value(f"<{fault}>", readable=False)
        text = self.show(source, answer["result"], answer)
        return Value(text, readable=not text.startswith(("<optimized out>", "<error", "<variable not available")))

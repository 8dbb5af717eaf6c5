"""One debug session: when the program stops, and how it runs on."""

import dataclasses
import time
from collections.abc import Callable
from typing import Any, Protocol

from devenv.mixed import stack
from devenv.mixed.agent_client import Halt, Wanted
from devenv.mixed.breakpoints import Breakpoint, Breakpoints
from devenv.mixed.debuggee import Debuggee
from devenv.mixed.program import Thread, is_interruption
from devenv.mixed.stepping import Kind, Step
from devenv.mixed.variables import Variables
from devenv.target.errors import DebuggerError
from devenv.target.inbox import Message

# A pause prefers a line of Python, where everything can be evaluated, if one comes this soon.
_SECONDS_TO_PAUSE_IN_PYTHON = 0.2


class Editor(Protocol):
    def event(self, name: str, /, **body: object) -> None: ...

    def say(self, text: str) -> None: ...


class Session:
    """`counts` is asked whether a native stop at a breakpoint is a real one, and not a kernel's stub."""

    def __init__(
        self,
        debuggee: Debuggee,
        breakpoints: Breakpoints,
        editor: Editor,
        counts: Callable[[Breakpoint, Thread, dict[str, Any]], bool],
        *,
        show_glue: bool,
    ) -> None:
        self.debuggee = debuggee
        self.program = debuggee.program
        self.pythons = debuggee.pythons
        self.breakpoints = breakpoints
        self.editor = editor
        self.counts = counts
        self.show_glue = show_glue
        self.halt: Halt | None = None
        self.variables: Variables | None = None
        self.exception = ""
        self.record: dict[str, Any] = {}
        self.pause_by: float | None = None
        self._step: Step | None = None
        self._stacks: dict[int, list[stack.Frame]] = {}
        self._uncaught = True
        self._on_throw = ""

    # What the editor asks.

    def stack(self, thread: Thread) -> list[stack.Frame]:
        if self.halt is None:
            raise DebuggerError("the program is running")
        if self.pythons.others_ran:
            self._stacks = {key: frames for key, frames in self._stacks.items() if key == self.halt.thread.id}
            self.pythons.others_ran = False
        if thread.id not in self._stacks:
            python = self.pythons.of(thread)
            is_post_mortem = python and self.halt.frames and thread is self.halt.thread
            self._stacks[thread.id] = (
                stack.of_traceback(thread, python.interpreter, self.halt.frames, self.debuggee.glue)
                if python and is_post_mortem
                else self.debuggee.stack(thread, show_glue=self.show_glue)
            )
        return self._stacks[thread.id]

    def set_breakpoints(self, path: str | None, asked: list[dict[str, Any]]) -> list[Breakpoint]:
        # gdb must not take a trap of ours for the program's own byte.
        traps = self._step.traps if self._step and self._step.kind == "in" else None
        if traps:
            traps.disarm()
        made = self.breakpoints.replace(path, asked)
        if traps:
            traps.arm()
        self._tell_running()
        return made

    def set_exceptions(self, *, uncaught: bool, throw: bool) -> None:
        self._uncaught = uncaught
        if throw and not self._on_throw:
            self._on_throw = self.program.gdb.send("-catch-throw")["bkpt"]["number"]
        elif self._on_throw and not throw:
            self.program.delete(self._on_throw)
            self._on_throw = ""
        self._tell_running()

    def resume(self, kind: Kind | None = None, thread: Thread | None = None) -> None:
        halt = self.halt
        if halt is None:
            return
        if kind and thread and not halt.frames:
            frames = [frame for frame in self.stack(thread) if frame.line or frame.level == 0]
            self._step = Step(
                self.program, self.debuggee.traps(self.program.pid(thread)), self.debuggee.glue, kind, thread, frames
            )
        if self.variables:
            self.variables.close()
        for pid, python in list(self.pythons.by_pid.items()):
            wanted = self._wanted(pid)
            # A step that is over need not be called off. It stops once more, and is told then.
            is_known = python.told and dataclasses.replace(python.told, step=wanted.step and python.told.step) == wanted
            if not is_known or (halt.link and python is self.pythons.of(halt.thread)):
                self.pythons.tell_while_stopped(python, halt, wanted)
            python.is_stuck = False
        self.halt = self.variables = None
        self._stacks = {}
        if halt.link:
            halt.link.leave()
        if self._step:
            self.program.keep_children(self.debuggee.follow_children or kind == "in")
            self._step.begin()
        if not (self._step and self._step.thread is halt.thread):
            self.program.resume(halt.thread)
        self.program.resume_others(but=self._step.thread if self._step else halt.thread)

    def pause(self) -> None:
        if self.halt is None:
            self.pause_by = time.monotonic() + _SECONDS_TO_PAUSE_IN_PYTHON
            self._tell_running()

    def pause_now(self) -> None:
        """No Python line came. The thread to show is one that runs the user's native code, or else the first."""
        self.program.interrupt()
        threads = [thread for thread in self.threads() if not thread.held]
        if not threads:
            self.pause_by = None
            return
        busy = (t for t in threads[:8] if any(not f.is_glue and not f.is_python for f in self.debuggee.stack(t)[:2]))
        thread = next(busy, threads[0])
        top = next(iter(self.debuggee.stack(thread)), None)
        self._stop(Halt(thread, can_lend=bool(top and not top.is_glue and not top.is_python)), "pause")

    def threads(self) -> list[Thread]:
        hidden = {python.listener_tid for python in self.pythons.by_pid.values()}
        return [thread for thread in self.program.threads() if thread.tid not in hidden]

    # What the program does.

    def can_take(self, message: Message) -> bool:
        """Another thread's stop waits until this one is over."""
        is_stop = message.get("message") == "stopped" and not is_interruption(message["payload"])
        return self.halt is None or not (is_stop or message.get("kind") == "stop")

    def on_agent(self, message: Message) -> None:
        kind, link = message.get("kind"), message["link"]
        if kind == "hello":
            self.debuggee.greet(message, dataclasses.replace(self._wanted(message["pid"]), step={}))
        elif kind == "listener":
            self.debuggee.adopt_listener(message)
            self._tell_running()
        elif kind == "stop":
            self._on_python_stop(message)
        elif kind:
            if kind == "log":
                self.editor.say(message["text"])
            link.leave()

    def _on_python_stop(self, message: Message) -> None:
        reason, link, number = message["reason"], message["link"], message.get("number")
        thread, python = self.program.find(tid=message["tid"]), self.pythons.by_pid.get(message["pid"])
        is_due = {
            "breakpoint": any(point.id == number for point in self.breakpoints),
            "step": self._step is not None and self._step.number == number,
            "pause": self.pause_by is not None,
        }.get(reason, True)
        if thread and python and is_due:
            self.exception, self.record = message.get("text", ""), {}
            ids = {"hitBreakpointIds": [number]} if reason == "breakpoint" else {}
            self._stop(Halt(thread, link, frames=tuple(message.get("frames", ()))), reason, **ids)
            return
        if python:
            self.pythons.tell(python, link, self._wanted(message["pid"]))
        link.leave()

    def on_native_stop(self, stop: dict[str, Any]) -> None:
        thread = None if is_interruption(stop) or "frame" not in stop else self.program.find(id=int(stop["thread-id"]))
        if thread is None or thread.running:
            return
        self.record = stop
        step, point = self._step, self.breakpoints.numbered(stop.get("bkptno"))
        if trap := self.debuggee.take_trap(thread, stop):
            if not (step and step.kind == "in" and step.thread.group == thread.group):
                self.program.resume(thread)
            elif step.on_trap(thread, *trap):
                self._stop(Halt(thread, can_lend=True), "step")
            return
        can_lend = not stack.native(thread, stop["frame"], self.debuggee.glue).is_glue
        if stop["reason"] == "signal-received":
            self.exception = f"{stop.get('signal-name')}: {stop.get('signal-meaning')}"
            self._stop(Halt(thread, has_crashed=True), "exception")
        elif self._on_throw and stop.get("bkptno") == self._on_throw:
            self.exception = f"C++ throw: {self._thrown(thread)}"
            self._stop(Halt(thread), "exception")
        elif point and self.counts(point, thread, stop) and self._is_for_the_user(point, thread):
            self._stop(Halt(thread, can_lend=can_lend), "breakpoint", hitBreakpointIds=[point.id])
        else:
            self.program.turns_to_fork(stop)
            if step is None:
                self.program.resume(thread)
            elif step.on_stop(thread, stop):
                self._stop(Halt(thread, can_lend=can_lend), "step")

    def _is_for_the_user(self, point: Breakpoint, thread: Thread) -> bool:
        if point.log is not None:
            self.editor.say(self.breakpoints.logged(point, thread))
        return point.log is None

    def _thrown(self, thread: Thread) -> str:
        made = self.program.gdb.attempt(f"-var-create {thread.option} --frame 0 - * $_exception")
        return str(made.get("type", "an exception"))

    def _stop(self, halt: Halt, reason: str, **more: object) -> None:
        self.program.interrupt()
        if self._step:
            self._step.end()
            self.program.keep_children(self.debuggee.follow_children)
        self._step = self.pause_by = None
        self.halt, self.variables = halt, Variables(self.pythons, halt)
        told = {"text": self.exception, "description": self.exception} if reason == "exception" else {}
        self.editor.event("stopped", reason=reason, threadId=halt.thread.id, allThreadsStopped=True, **told, **more)

    def _wanted(self, pid: int) -> Wanted:
        step = self._step.for_agent if self._step and self.program.pid(self._step.thread) == pid else {}
        return Wanted(self.breakpoints.for_agents(), self._uncaught, step, self.pause_by is not None)

    def _tell_running(self) -> None:
        for pid, python in self.pythons.by_pid.items() if self.halt is None else ():
            if python.told != (wanted := self._wanted(pid)):
                self.pythons.tell(python, python.listener, wanted)

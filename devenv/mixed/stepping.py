"""One step of one thread. Every way for it to end, on either side, is armed at once, and the first stop wins."""

import itertools
from typing import Any, Literal

from devenv.mixed import stack
from devenv.mixed.glue import Glue
from devenv.mixed.program import Program, Thread
from devenv.mixed.stack import Frame
from devenv.mixed.traps import Traps
from devenv.target import arch, startup

Kind = Literal["in", "over", "out"]
_NUMBERS = itertools.count(1)


class Step:
    def __init__(
        self, program: Program, traps: Traps, glue: Glue, kind: Kind, thread: Thread, frames: list[Frame]
    ) -> None:
        self.program = program
        self.traps = traps
        self.glue = glue
        self.kind = kind
        self.thread = thread
        self.number = next(_NUMBERS)
        self.top = frames[0] if frames else None
        self.outer = [frame for frame in frames[1:] if not frame.is_glue or (self.top and frame.file == self.top.file)]
        self._ends: list[str] = []
        self._again = self._on_load = ""
        self._depth = 0
        self._command = "continue"

    @property
    def for_agent(self) -> dict[str, Any]:
        own = [self.top.address] if self.top and self.top.is_python and self.kind != "out" else []
        outer = [frame.address for frame in self.outer if frame.is_python]
        return {"number": self.number, "tid": self.thread.tid, "into": self.kind == "in", "own": own, "outer": outer}

    def begin(self) -> None:
        program, thread, top = self.program, self.thread, self.top
        caller = next((frame for frame in self.outer if not frame.is_python), None)
        if top and not top.is_python and top.line:
            self._depth = self._depth_now()
            if self.kind != "out":
                # Device code is in no file, so it has no traps, and no glue either.
                is_jitted = startup.binary_at(program.pid(thread), top.pc) is None
                self._command = "step" if self.kind == "in" and is_jitted else "next"
            elif caller and caller.level == top.level + 1:
                self._command = "finish"
        if caller and self._command != "finish" and not (top and caller.pc == top.pc):
            self._ends.append(program.break_at(thread, caller.pc, above=program.register(thread, "sp", caller.level)))
        if self.kind == "in":
            self._on_load = program.gdb.attempt("-catch-load .").get("bkpt", {}).get("number", "")
            self.traps.arm()
        program.resume(thread, self._command)

    def end(self) -> None:
        self.traps.disarm()
        self.program.delete(*filter(None, (*self._ends, self._again, self._on_load)))

    def _depth_now(self) -> int:
        return int(self.program.gdb.attempt(f"-stack-info-depth {self.thread.option}").get("depth", 0))

    def on_trap(self, thread: Thread, entry: int, body: int) -> bool:
        """`thread` has been rewound to the function's entry. Returns whether the step has ended."""
        program = self.program
        if thread is not self.thread:
            # gdb gets other threads past a breakpoint of its own without letting ours slip by.
            if body == entry:
                self.traps.remove(entry)
            option = f"-break-insert {thread.option} --frame 0 -p {self.thread.id} *{body:#x}"
            self._ends.append(program.gdb.send(option)["bkpt"]["number"])
            self.traps.remove(entry)
            program.resume(thread)
            return False
        self.traps.disarm()
        if body == entry:
            return True
        self._ends.append(program.break_at(thread, body))
        self._command = "continue"
        program.resume(thread)
        return False

    def on_stop(self, thread: Thread, stop: dict[str, Any]) -> bool:
        """Any stop that the user has no other reason to see. Returns whether the step has ended, or resumes it."""
        program, number = self.program, stop.get("bkptno")
        if stop.get("reason") == "solib-event" or number == self._on_load:
            self.traps.arm()
        if thread is not self.thread:
            program.resume(thread)
            return False
        if number in self._ends:
            return True
        if self._command == "continue" or self.top is None:
            program.resume(thread)
            return False
        here, depth = stack.native(thread, stop["frame"], self.glue), self._depth_now()
        has_arrived = stop.get("reason") in ("end-stepping-range", "function-finished")
        if depth > self._depth and not (has_arrived and self._command == "step"):
            self._come_back(depth)
        elif depth == self._depth and self._command == "finish":
            program.resume(thread, "finish")
        elif not here.is_glue or here.file == self.top.file:
            if depth != self._depth or here.line != self.top.line or (has_arrived and not here.file.endswith(".pyx")):
                return True
            program.resume(thread, self._command)
        elif depth == self._depth:
            # Between two lines of a .pyx, Cython has code of its own.
            program.resume(thread, self._command)
        else:
            self._command = "continue"
            program.resume(thread)
        return False

    def _come_back(self, depth: int) -> None:
        """A log point or a library's loading has cut gdb's own step short, somewhere further in."""
        program, level = self.program, depth - self._depth
        program.delete(*filter(None, [self._again]))
        place, above = program.register(self.thread, "pc", level), program.register(self.thread, "sp", level)
        self._again = program.break_at(self.thread, place, above=above)
        program.resume(self.thread)


def trap_entry(stop: dict[str, Any]) -> int | None:
    """Where the trap was, if the stop may be one of ours."""
    return int(stop["frame"]["addr"], 16) - arch.TRAP_OVERSHOOT if stop.get("signal-name") == "SIGTRAP" else None

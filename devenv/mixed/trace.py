"""Which native function each line of Python enters, found by running the program once."""

import contextlib
import os
import shlex
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devenv.launch.entry import Launch
from devenv.mixed import debuggee
from devenv.mixed.agent_client import Wanted
from devenv.mixed.glue import Glue
from devenv.mixed.program import is_interruption
from devenv.target.inbox import Inbox

# Each call that is seen costs two stops. After this many with nothing new, the traps rest until Python runs a new line.
_REPEATS = 10


@dataclass(frozen=True)
class Call:
    python_file: str
    python_line: int
    function: str
    file: str
    line: int


class _Tracer:
    def __init__(self, running: debuggee.Debuggee) -> None:
        self.running = running
        self.program = running.program
        self.calls: dict[Call, None] = {}
        self._repeats = 0
        self._returns: set[str] = set()

    def run(self) -> int:
        running = self.running
        on_load = self.program.gdb.send("-catch-load .")["bkpt"]["number"]
        self.program.run()
        while running.exit_status is None:
            message = self.program.inbox.take(lambda message: True)
            kind = message.get("kind") or message.get("message")
            if kind == "hello":
                running.greet(message, Wanted({}), reports_lines=True)
            elif kind == "line":
                self._repeats = 0
                running.traps(message["pid"]).arm()
                message["link"].leave()
            elif kind == "thread-group-exited":
                running.on_exit(message["payload"])
            elif kind == "stopped" and "frame" in message["payload"] and not is_interruption(message["payload"]):
                self._on_stop(message["payload"], on_load)
        return running.exit_status

    def _on_stop(self, stop: dict[str, Any], on_load: str) -> None:
        program = self.program
        thread = program.find(id=int(stop["thread-id"]))
        if thread is None:
            return
        traps = self.running.traps(program.pid(thread))
        if self.running.take_trap(thread, stop):
            traps.disarm()
            entered, *outer = self.running.stack(thread)
            # A call through a library's Python counts for the user's line that led to it.
            caller = next((frame for frame in outer if not frame.is_glue), None)
            if caller and caller.is_python:
                call = Call(caller.file, caller.line, entered.function, entered.file, entered.line)
                self._repeats = self._repeats + 1 if call in self.calls else 0
                self.calls[call] = None
            if self._repeats < _REPEATS and (caller is None or caller.is_python):
                place, above = program.register(thread, "pc", 1), program.register(thread, "sp", 1)
                self._returns.add(program.break_at(thread, place, above=above))
        elif stop.get("bkptno") in self._returns:
            self._returns.remove(stop["bkptno"])
            program.delete(stop["bkptno"])
            traps.arm()
        elif stop.get("bkptno") == on_load and self.running.pythons.of(thread):
            traps.arm()
        program.turns_to_fork(stop)
        program.resume(thread)


@contextlib.contextmanager
def own_streams() -> Iterator[str]:
    """Redirections that give the program our input, and our stderr for all its output. stdout is for the result."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        given, taken = Path(scratch, "input"), Path(scratch, "output")
        for pipe in (given, taken):
            os.mkfifo(pipe)

        def copy(source: int | Path, destination: int | Path) -> None:
            with contextlib.suppress(OSError), open(source, "rb", 0) as reader, open(destination, "wb", 0) as writer:
                shutil.copyfileobj(reader, writer)

        copiers = [
            threading.Thread(target=copy, args=ends, daemon=True) for ends in ((os.dup(0), given), (taken, os.dup(2)))
        ]
        for copier in copiers:
            copier.start()
        yield f"<{shlex.quote(str(given))} >{shlex.quote(str(taken))} 2>&1"
        copiers[1].join(timeout=2)


def trace(launch: Launch, glue: Glue, redirections: str, warn: Callable[[str], None]) -> tuple[list[Call], int]:
    """The calls, in the order of their first time, and the program's exit status."""
    with (
        tempfile.TemporaryDirectory(prefix="devenv-") as scratch,
        debuggee.started(
            launch, glue, Inbox(None, lambda: ""), Path(scratch), redirections, warn, follow_children=True
        ) as running,
    ):
        tracer = _Tracer(running)
        status = tracer.run()
    return list(tracer.calls), status

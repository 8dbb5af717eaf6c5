"""What gdb's notifications tell about a program while it runs."""

import os
import re
from pathlib import Path
from typing import Any

from devenv.target.gdb import cuda
from devenv.target.inbox import Message
from devenv.target.values import Frame
from devenv.verify.observation import Observation

FIRST_GROUP = "i1"
_FORK = re.compile(r"\[Detaching after v?fork from child process")
_EXEC = re.compile(r"process (\d+) is executing new program: (.*)")


def frame(fields: dict[str, Any]) -> Frame:
    file = fields.get("fullname")
    return Frame(fields.get("func", "??"), Path(os.path.realpath(file)) if file else None, int(fields.get("line", 0)))


def locations(point: dict[str, Any]) -> list[Frame]:
    """Where a breakpoint is set. A pending one is nowhere."""
    places = point.get("locations") or [point]
    return [frame(place) for place in places if str(place.get("addr")).startswith("0x") and place.get("enabled") == "y"]


class Watch:
    """Called with every record as it arrives, so that it also sees those that nobody waits for."""

    def __init__(self, seen: Observation, cwd: Path) -> None:
        self.seen = seen
        self.cwd = cwd
        self.breakpoint = ""
        self.hits: dict[str, int] = {}
        self.pids: dict[str, int] = {}
        self._groups: dict[str, str] = {}

    def pid(self, thread: str) -> int:
        return self.pids.get(self._groups.get(thread, FIRST_GROUP), 0)

    def bind(self, point: dict[str, Any]) -> None:
        self.breakpoint = point["number"]
        self.seen.bound = list(dict.fromkeys((*self.seen.bound, *locations(point))))

    def __call__(self, record: Message) -> None:
        kind, fields = record.get("message"), record.get("payload")
        if isinstance(fields, str):
            self._read(fields)
        elif kind == "library-loaded" and fields:
            self.seen.load(self.cwd / fields["target-name"])
        elif kind == "thread-group-started" and fields:
            self.pids[fields["id"]] = int(fields["pid"])
            self.seen.children += fields["id"] != FIRST_GROUP
        elif kind == "thread-created" and fields:
            self._groups[fields["id"]] = fields["group-id"]
        elif kind == "breakpoint-modified" and fields:
            self.hits[fields["bkpt"]["number"]] = int(fields["bkpt"].get("times", 0))
            if fields["bkpt"]["number"] == self.breakpoint:
                self.bind(fields["bkpt"])

    def _read(self, said: str) -> None:
        if _FORK.match(said):
            self.seen.children += 1
        elif replaced := _EXEC.match(said):
            self.seen.load(Path(replaced[2]))
            # Those were a shim's helpers, and the program begins only now.
            if int(replaced[1]) == self.pids.get(FIRST_GROUP):
                self.seen.children = 0
        elif (failed := cuda.failed_call(said)) and failed not in self.seen.failed_calls:
            self.seen.failed_calls.append(failed)

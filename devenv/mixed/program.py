"""The program under gdb: its threads, and stopping and resuming them.

gdb runs in non-stop mode, which following children needs, and which lets one thread run Python while the rest stay
stopped. A stop of the whole program is made here, by interrupting every thread.
"""

import contextlib
import re
import shlex
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devenv.launch.entry import Launch
from devenv.target import arch, startup
from devenv.target.gdb import mi
from devenv.target.gdb.mi import quote
from devenv.target.gdb.notifications import FIRST_GROUP
from devenv.target.inbox import Message
from devenv.verify.drivers import gdb

AWAITED = ("stopped", "thread-exited", "thread-group-exited", "breakpoint-modified")
_CRASHES = "SIGSEGV SIGBUS SIGFPE SIGILL SIGABRT SIGSYS"
_SETTINGS = ("breakpoint always-inserted on", "print frame-arguments none", "print inferior-events off")
_SECONDS_TO_STOP = 3


@dataclass
class Thread:
    """One that is `held` is at a stop that has not been dealt with yet, and is not resumed with the others."""

    id: int
    group: str
    running: bool = True
    held: bool = False
    tid: int = 0
    name: str = ""

    @property
    def option(self) -> str:
        return f"--thread {self.id}"


def is_interruption(stop: dict[str, Any]) -> bool:
    return stop.get("signal-name") == "0" or "reason" not in stop


class Threads:
    """Kept up to date by gdb's notifications, as they arrive."""

    def __init__(self) -> None:
        self.by_id: dict[int, Thread] = {}
        self.pids: dict[str, int] = {}
        self.loaded: dict[Path, None] = {}

    def __call__(self, record: Message) -> None:
        kind, fields = record.get("message"), record.get("payload")
        if not isinstance(fields, dict):
            return
        if kind == "thread-created":
            self.by_id[int(fields["id"])] = Thread(int(fields["id"]), fields["group-id"])
        elif kind == "thread-exited":
            self.by_id.pop(int(fields["id"]), None)
        elif kind == "thread-group-started":
            self.pids[fields["id"]] = int(fields["pid"])
        elif kind == "library-loaded":
            self.loaded[Path(fields["target-name"])] = None
        elif kind in ("running", "stopped"):
            named = fields.get("thread-id")
            for thread in [t for t in list(self.by_id.values()) if named in ("all", str(t.id))]:
                thread.running, thread.held = kind == "running", kind == "stopped" and not is_interruption(fields)


class Program:
    def __init__(self, connection: mi.Connection, threads: Threads) -> None:
        self.gdb = connection
        self.inbox = connection.inbox
        self.state = threads
        self._vfork = ""

    def prepare(self, launch: Launch, script: Path, *, follow_children: bool) -> None:
        for setting in (*gdb.SETTINGS, *gdb.FOLLOWING, *_SETTINGS):
            self.gdb.attempt(f"-gdb-set {setting}")
        self.keep_children(follow_children)
        for command in (
            "handle all nostop noprint pass",
            "handle SIGINT nostop noprint pass",
            f"handle {_CRASHES} stop",
        ):
            self.gdb.send(command)
        self.gdb.send(f"-environment-cd {quote(launch.cwd)}")
        gdb.set_up(self.gdb, launch)
        gdb.load_program(self.gdb, startup.argv(launch)[0], script.parent, lean=True)
        self.gdb.send(f"-gdb-set exec-wrapper /bin/sh {shlex.quote(str(script))}")
        self._vfork = self.gdb.attempt(gdb.AT_VFORK).get("bkpt", {}).get("number", "")

    def keep_children(self, wanted: bool) -> None:
        self.gdb.send(f"-gdb-set detach-on-fork {'off' if wanted else 'on'}")

    def run(self) -> None:
        self.gdb.send("-exec-run")

    @property
    def main_pid(self) -> int:
        return self.state.pids.get(FIRST_GROUP, 0)

    def pid(self, thread: Thread) -> int:
        return self.state.pids[thread.group]

    def threads(self) -> list[Thread]:
        """With their ids in the system."""
        if not all(thread.tid for thread in list(self.state.by_id.values())):
            for listed in self.gdb.attempt("-thread-info").get("threads", ()):
                number = re.search(r"(?:LWP |process |Thread \d+\.)(\d+)", listed["target-id"])
                if thread := self.state.by_id.get(int(listed["id"])):
                    thread.tid, thread.name = int(number[1]) if number else -1, listed.get("name", "")
        return list(self.state.by_id.values())

    def find(self, *, id: int = 0, tid: int = 0) -> Thread | None:
        return next((thread for thread in self.threads() if thread.id == id or (tid and thread.tid == tid)), None)

    def resume(self, thread: Thread, command: str = "continue") -> None:
        if not thread.running:
            self.gdb.attempt(f"-exec-{command} {thread.option}")

    def resume_others(self, but: Thread | None = None) -> None:
        for thread in list(self.state.by_id.values()):
            if not thread.held and thread is not but:
                self.resume(thread)

    def interrupt(self, threads: Iterable[Thread] | None = None) -> None:
        """Those threads, or all. A real stop that comes in the meantime stays in the inbox."""
        chosen = None if threads is None else list(threads)
        deadline, asked = time.monotonic() + _SECONDS_TO_STOP, set()
        while time.monotonic() < deadline:
            running = [t for t in list(self.state.by_id.values()) if t.running and (chosen is None or t in chosen)]
            if not running:
                return
            for thread in (thread for thread in running if thread.id not in asked):
                asked.add(thread.id)
                self.gdb.attempt(f"-exec-interrupt {thread.option}")
            if any(thread.running for thread in running):
                self.take(lambda m: m.get("message") == "stopped" and is_interruption(m["payload"]), 0.01)

    def take(self, wanted: Callable[[Message], object], seconds: float) -> Message | None:
        with contextlib.suppress(TimeoutError):
            return self.inbox.take(wanted, seconds)
        return None

    def take_stop(self, thread: Thread, seconds: float) -> dict[str, Any] | None:
        def is_its(message: Message) -> bool:
            stop = message["payload"] if message.get("message") == "stopped" else {}
            return stop.get("thread-id") == str(thread.id) and not is_interruption(stop)

        found = self.take(is_its, seconds)
        return found and found["payload"]

    def register(self, thread: Thread, name: str, level: int = 0) -> int:
        command = f'-data-evaluate-expression {thread.option} --frame {level} --language c "(long long) ${name}"'
        return int(self.gdb.send(command)["value"])

    def rewind(self, thread: Thread) -> None:
        """Back to the instruction that a trap stood in for."""
        jump = f"$pc = (long long) $pc - {arch.TRAP_OVERSHOOT}"
        self.gdb.send(f"-data-evaluate-expression {thread.option} --frame 0 --language c {quote(jump)}")

    def break_at(self, thread: Thread, address: int, *, above: int = 0) -> str:
        """For this thread alone, and not in a frame that is deeper than the stack pointer `above`."""
        condition = f'-c "(long long) $sp >= {above}"' if above else ""
        command = f"-break-insert {thread.option} --frame 0 --language c -p {thread.id} {condition} *{address:#x}"
        return str(self.gdb.send(command)["bkpt"]["number"])

    def delete(self, *numbers: str) -> None:
        if numbers:
            self.gdb.attempt(f"-break-delete {' '.join(numbers)}")

    def turns_to_fork(self, stop: dict[str, Any]) -> bool:
        """Whether the stop was at `vfork`."""
        if is_vfork := stop.get("bkptno") == self._vfork:
            gdb.fork_instead(self.gdb, stop)
        return is_vfork

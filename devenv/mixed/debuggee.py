"""A program that runs under gdb with our agent in it: what `dap` and `trace` share."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from devenv.errors import UsageError
from devenv.injected.cpython.objects import Unreadable
from devenv.launch.entry import Launch
from devenv.mixed import agent_server, stack
from devenv.mixed.agent_client import Python, Pythons, Wanted
from devenv.mixed.glue import Glue
from devenv.mixed.interpreter import Interpreter
from devenv.mixed.program import AWAITED, Program, Thread, Threads
from devenv.mixed.stepping import trap_entry
from devenv.mixed.traps import Traps
from devenv.target import arch, startup
from devenv.target.gdb import mi
from devenv.target.gdb.notifications import FIRST_GROUP
from devenv.target.inbox import Inbox, Message


class Debuggee:
    def __init__(self, program: Program, glue: Glue, warn: Callable[[str], None], *, follow_children: bool) -> None:
        self.program = program
        self.pythons = Pythons(program)
        self.glue = glue
        self.warn = warn
        self.follow_children = follow_children
        self.exit_status: int | None = None
        self._traps: dict[int, Traps] = {}

    def traps(self, pid: int) -> Traps:
        return self._traps.setdefault(pid, Traps(pid, self.glue))

    def stack(self, thread: Thread, *, show_glue: bool = False) -> list[stack.Frame]:
        python = self.pythons.of(thread)
        return stack.merged(
            self.program, thread, python.interpreter if python else None, self.glue, show_glue=show_glue
        )

    def greet(self, hello: Message, wanted: Wanted, *, reports_lines: bool = False) -> None:
        """An agent has started, in a new process or after an `exec`."""
        link, pid = hello["link"], hello["pid"]
        if hello["library"] not in self.glue.folders:
            self.glue = dataclasses.replace(self.glue, folders=(*self.glue.folders, hello["library"]))
        is_ours = pid in self.program.state.pids.values() or self.program.find(tid=hello["tid"])
        try:
            python = Python(Interpreter(hello)) if is_ours else None
        except (Unreadable, OSError):
            python = None
            self.warn("devenv cannot read this build of Python, so only native code stops")
        if python:
            self.pythons.by_pid[pid] = python
            glue = self.glue
            link.send(
                "configure", glue=glue.parts, root=glue.root, reports_lines=reports_lines, follows=self.follow_children
            )
            self.pythons.tell(python, link, wanted)
        else:
            link.send("set", **vars(Wanted({})))
        link.leave()

    def adopt_listener(self, message: Message) -> Python | None:
        if python := self.pythons.by_pid.get(message["pid"]):
            python.listener, python.listener_tid = message["link"], message["tid"]
        return python

    def on_exit(self, fields: dict[str, Any]) -> None:
        """Any process's. A fatal signal gives no code, and is reported by the stop that follows."""
        pid = self.program.state.pids.get(fields["id"], 0)
        self.pythons.by_pid.pop(pid, None)
        if fields["id"] != FIRST_GROUP:
            return
        if "exit-code" in fields:
            self.exit_status = int(fields["exit-code"], 8)
            return
        killed = self.program.take(
            lambda m: m.get("message") == "stopped" and "signalled" in str(m["payload"].get("reason")), 1
        )
        self.exit_status = 128 + (startup.signal_number(killed["payload"]["signal-name"]) or 0 if killed else 0)

    def take_trap(self, thread: Thread, stop: dict[str, Any]) -> tuple[int, int] | None:
        """If a trap of ours made this stop, rewinds the thread, and returns the function's entry and first line."""
        entry, pid = trap_entry(stop), self.program.pid(thread)
        for traps in sorted(self._traps.values(), key=lambda traps: traps.pid != pid):
            if entry and (body := traps.body(entry)):
                self.program.rewind(thread)
                if traps.pid != pid:
                    traps.disarm_fork(pid)
                return entry, body
        return None


@contextlib.contextmanager
def started(
    launch: Launch,
    glue: Glue,
    inbox: Inbox,
    scratch: Path,
    redirections: str,
    warn: Callable[[str], None],
    *,
    follow_children: bool,
) -> Iterator[Debuggee]:
    """Ready to run. On the way out, gdb and every process of the program are killed."""
    if not arch.SUPPORTED:
        raise UsageError(
            "stepping between Python and native code needs x86-64", hint="use the native or the Python entry"
        )
    agent, script, threads = scratch / "agent", scratch / "start", Threads()
    path = os.pathsep.join(filter(None, (str(agent), launch.env.get("PYTHONPATH"))))
    with_agent = dataclasses.replace(launch, env={**launch.env, "PYTHONPATH": path})
    startup.write_script(script, with_agent, startup.added_by_gdb(), redirections)
    with (
        agent_server.listening(agent, inbox),
        mi.connect(launch.debugger_command, os.environ, None, threads, inbox=inbox, awaited=AWAITED) as gdb,
    ):
        program = Program(gdb, threads)
        program.prepare(launch, script, follow_children=follow_children)
        yield Debuggee(program, glue, warn, follow_children=follow_children)

"""Each process's Python: getting its agent to do something, whatever state the program has stopped in."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from devenv.mixed.agent_server import Link
from devenv.mixed.interpreter import Interpreter
from devenv.mixed.program import Program, Thread
from devenv.target import procfs
from devenv.target.errors import DebuggerError
from devenv.target.inbox import Message

_SECONDS_ALONE = 0.25
_SECONDS_TO_END = 2
_SECONDS_TO_ANSWER = 5
_SECONDS_TO_ABORT = 1


class Unsafe(DebuggerError):
    """Python code cannot run in the program now."""


@dataclass(frozen=True)
class Wanted:
    """What an agent is to watch for."""

    breakpoints: dict[str, dict[int, dict[str, Any]]]
    uncaught: bool = False
    step: dict[str, Any] = dataclasses.field(default_factory=dict)
    pause: bool = False


@dataclass
class Python:
    interpreter: Interpreter
    listener: Link | None = None
    listener_tid: int = 0
    told: Wanted | None = None
    is_stuck: bool = False


@dataclass(frozen=True)
class Halt:
    """A stop of the whole program, in one thread.

    At a Python stop that thread waits on `link`. It `can_lend` itself if it is between two lines of the user's native
    code, where a call into Python is no different from one that the code might make. `frames` are a traceback's.
    """

    thread: Thread
    link: Link | None = None
    can_lend: bool = False
    has_crashed: bool = False
    frames: tuple[tuple[int, int], ...] = ()


class Pythons:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.by_pid: dict[int, Python] = {}
        # Whether other threads have run since the stop, to free a lock that a request needed.
        self.others_ran = False

    def of(self, thread: Thread) -> Python | None:
        return self.by_pid.get(self.program.pid(thread))

    def tell(self, python: Python, link: Link | None, wanted: Wanted) -> None:
        """Without waiting. The agent has taken it in before it reads its next request on that link."""
        if link:
            link.send("set", **vars(wanted))
            python.told = wanted

    def tell_while_stopped(self, python: Python, halt: Halt, wanted: Wanted) -> None:
        """The program must not run on before its agent knows."""
        if halt.link and python is self.of(halt.thread):
            self.tell(python, halt.link, wanted)
            return
        try:
            self.ask(python, halt, "set", **vars(wanted))
            python.told = wanted
        except DebuggerError:
            self.tell(python, python.listener, wanted)

    def ask(self, python: Python, halt: Halt, action: str, /, **arguments: object) -> Any:
        """Raises Unsafe where it cannot be done, and DebuggerError with what the request itself raised."""
        if python.is_stuck:
            raise Unsafe("an earlier evaluation has not finished")
        with self._server(python, halt, is_setting=action == "set") as (link, thread):
            number = link.send(action, **arguments)
            answer = self._wait(python, halt, thread, lambda message: message.get("answers") == number)
            self._let_end(answer.get("ending"))
        if "error" in answer:
            is_aborted = answer["error"] == "TimeoutError: "
            raise DebuggerError(f"it was given up after {_SECONDS_TO_ANSWER} s" if is_aborted else answer["error"])
        return answer["result"]

    def _let_end(self, tid: int | None) -> None:
        """A thread that the agent made for one answer. Stopped on its way out, it could be left holding the GIL."""
        deadline = time.monotonic() + _SECONDS_TO_END
        # The answer can come before gdb's word that there is such a thread, so the system is asked.
        while tid and os.path.exists(f"/proc/{tid}") and time.monotonic() < deadline:
            self.program.take(lambda message: message.get("message") == "thread-exited", 0.02)

    @contextlib.contextmanager
    def _server(self, python: Python, halt: Halt, *, is_setting: bool) -> Iterator[tuple[Link, Thread]]:
        """A running thread that will answer: the one at a Python stop, the one with the GIL, or the listener."""
        program, interpreter, thread = self.program, python.interpreter, halt.thread
        is_own = python is self.of(thread)
        if is_own and halt.has_crashed:
            raise Unsafe("the program has crashed")
        holder = interpreter.gil_holder()
        listener = program.find(tid=python.listener_tid)
        try:
            if is_own and halt.link:
                program.resume(thread)
                yield halt.link, thread
            elif is_own and holder == thread.tid:
                if not halt.can_lend or not procfs.takes_signal(thread.tid, interpreter.signal):
                    raise Unsafe("this thread is stopped inside the interpreter or a library")
                if interpreter.is_raising(thread.tid) and not is_setting:
                    raise Unsafe("this thread is raising a Python exception")
                with interpreter.exception_aside(thread.tid), self._lent(python, halt) as link:
                    yield link, thread
            elif (holder in (None, python.listener_tid) or is_setting) and listener and python.listener:
                program.resume(listener)
                yield python.listener, listener
            else:
                raise Unsafe("another thread, which is stopped, holds the GIL")
        finally:
            program.interrupt()

    @contextlib.contextmanager
    def _lent(self, python: Python, halt: Halt) -> Iterator[Link]:
        """The agent runs in a signal's handler. Unlike a call by gdb, that leaves gdb free to run other threads."""
        program, thread = self.program, halt.thread
        place, depth = program.register(thread, "pc"), program.register(thread, "sp")
        program.gdb.send(f'-interpreter-exec {thread.option} console "queue-signal SIG{python.interpreter.signal}"')
        program.resume(thread)
        link = self._wait(python, halt, thread, lambda message: message.get("kind") == "lent")["link"]
        try:
            yield link
        except BaseException:
            link.leave()
            raise
        # The interruption makes gdb forget that it was stepping over a breakpoint here, and would do so again.
        program.interrupt([thread])
        back = program.break_at(thread, place, above=depth)
        link.leave()
        program.resume(thread)
        started = time.monotonic()
        while time.monotonic() - started < _SECONDS_TO_ANSWER:
            if program.take_stop(thread, _SECONDS_ALONE) is None:
                self._run_others(halt)
            elif program.register(thread, "sp") == depth:
                break
            else:
                program.resume(thread)
        program.delete(back)

    def _run_others(self, halt: Halt) -> None:
        self.others_ran = True
        self.program.resume_others(but=halt.thread)

    def _wait(self, python: Python, halt: Halt, server: Thread, wanted: Any) -> Message:
        program, started, is_aborting = self.program, time.monotonic(), False
        while not (message := program.take(lambda m: m["type"] == "agent" and wanted(m), 0.02)):
            waited = time.monotonic() - started
            # The expression has called a function with a breakpoint, or has crashed.
            if server.held and (stop := program.take_stop(server, 0)):
                if stop.get("reason") == "signal-received":
                    python.is_stuck = True
                    raise DebuggerError(f"it crashed the program with {stop.get('signal-name')}")
                program.turns_to_fork(stop)
                program.resume(server)
            if waited > _SECONDS_ALONE:
                self._run_others(halt)
            if waited > _SECONDS_TO_ANSWER and not is_aborting and python.listener:
                is_aborting = True
                python.listener.send("abort")
            if waited > _SECONDS_TO_ANSWER + _SECONDS_TO_ABORT:
                python.is_stuck = True
                raise DebuggerError(f"it did not finish in {_SECONDS_TO_ANSWER} s, and runs on when you continue")
        return message

"""Runs a launch entry under gdb, over MI, to one breakpoint."""

import contextlib
import os
import shlex
import signal
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from devenv.launch.command import as_python
from devenv.launch.entry import Launch
from devenv.target import cython, startup
from devenv.target.errors import DebuggerError, DebuggerGone, FailureKind
from devenv.target.gdb import cuda, mi
from devenv.target.gdb.locals import initialised_locals
from devenv.target.gdb.mi import quote
from devenv.target.gdb.notifications import FIRST_GROUP, Watch, locations
from devenv.target.gdb.notifications import frame as _frame
from devenv.target.gdb.symbols import copy_without_debug_info
from devenv.target.values import Frame, Stop, Value
from devenv.verify.observation import LOCALS_SHOWN, STACK_DEPTH, Observation, Request, noting_faults

SETTINGS = ("confirm off", "pagination off", "width 0", "breakpoint pending on", "debuginfod enabled off")
# In all-stop mode gdb hangs on a pool of workers.
FOLLOWING = ("mi-async on", "non-stop on", "detach-on-fork off", "schedule-multiple on")
AT_VFORK = "-break-insert -f --qualified --function vfork"
_SECONDS_TO_PAUSE = 2
# Uninitialised containers can take a printer very long, and the locals are only for show.
_SECONDS_FOR_LOCALS = 5


def observe(launch: Launch, request: Request) -> Observation:
    seen = Observation()
    watch = Watch(seen, launch.cwd)
    with (
        startup.starter(launch, startup.added_by_gdb()) as starter,
        noting_faults(seen),
        mi.connect(launch.debugger_command, os.environ, request.timeout, watch) as gdb,
    ):
        _Run(gdb, launch, request, watch).start(starter.script)
    seen.output = starter.output.text
    return seen


def observe_all(launch: Launch, requests: Sequence[Request]) -> list[Observation]:
    """Only each request's first stop is filled in, with what the program had loaded."""
    shared = Watch(Observation(), launch.cwd)
    seen = [Observation(loaded=shared.seen.loaded) for _ in requests]
    timeout = max(request.timeout for request in requests)
    with (
        startup.starter(launch, startup.added_by_gdb()) as starter,
        contextlib.suppress(TimeoutError, DebuggerError),
        mi.connect(launch.debugger_command, os.environ, timeout, shared) as gdb,
    ):
        runs = [_Run(gdb, launch, request, shared, own) for request, own in zip(requests, seen, strict=True)]
        runs[0].prepare(starter.script, lean=all(request.is_lean for request in requests))
        waiting = [run for run in runs if run.set_breakpoint()]
        gdb.send("-exec-run")
        while waiting and (event := runs[0].next_stop()):
            # gdb names only one of the breakpoints at a place, and counts the hits of all.
            for run in [run for run in waiting if shared.hits.get(run.number, 0) > run.hits]:
                run.hits = shared.hits[run.number]
                # On a GPU, another lane may have hit a function's breakpoint, somewhere else than this stop.
                is_unsure = "CudaFocus" in event and run.request.function and event.get("bkptno") != run.number
                if is_unsure or run.is_final(event):
                    gdb.attempt(f"-break-delete {run.number}")
                    waiting.remove(run)
            gdb.inbox.extend(timeout)
            if waiting:
                gdb.send("-exec-continue")
    for own in seen:
        own.output = starter.output.text
    return seen


def locate(debugger: Sequence[str], binary: Path, functions: Iterable[str], timeout: float) -> list[Frame]:
    """Where a breakpoint on each function would stop, for those that the binary has. Nothing is run."""
    found: list[Frame] = []
    with contextlib.suppress(DebuggerError, TimeoutError), mi.connect(debugger, os.environ, timeout) as gdb:
        gdb.send(f"-file-exec-and-symbols {quote(binary)}")
        for function in functions:
            if point := gdb.attempt(f"-break-insert --function {quote(function)}").get("bkpt"):
                found += locations(point)
    return found


def load_program(gdb: mi.Connection, program: str, scratch: Path, *, lean: bool) -> None:
    """A `lean` load leaves an interpreter's own debug information unread, which saves a second or more.

    gdb only reads the copy that this takes. The start script runs the real program.
    """
    copy = scratch / "interpreter" / Path(program).name
    is_copied = lean and as_python([program, "-c", ""]) and copy_without_debug_info(Path(program), copy)
    gdb.send(f"-file-exec-and-symbols {quote(copy if is_copied else program)}")


def set_up(gdb: mi.Connection, launch: Launch) -> None:
    for command in launch.setup:
        try:
            (gdb.attempt if command.may_fail else gdb.send)(command.text)
        except DebuggerError as error:
            raise DebuggerError(
                f"the set-up command `{command.text}` failed: {error}", FailureKind.SETUP_COMMAND
            ) from None


def fork_instead(gdb: mi.Connection, stop: dict[str, Any]) -> None:
    """At the first instruction of `vfork`, go to `fork`: gdb hangs when several threads are in `vfork` at once."""
    jump = "$pc = (long) $pc == (long) &vfork ? (long) &fork : (long) $pc"
    gdb.attempt(f"-data-evaluate-expression --thread {stop['thread-id']} --frame 0 --language c {quote(jump)}")


class _Run:
    def __init__(
        self, gdb: mi.Connection, launch: Launch, request: Request, watch: Watch, own: Observation | None = None
    ) -> None:
        """With an observation of its `own`, this is one of several requests in a run."""
        self.gdb = gdb
        self.launch = launch
        self.request = request
        self.watch = watch
        self.seen = own or watch.seen
        self.is_alone = own is None
        self.condition = request.condition and cython.c_condition(request.condition, request.file)
        self.number = ""
        self.vfork = ""
        self.hits = 0
        self.skipped: list[str] = []

    def prepare(self, script: Path, *, lean: bool) -> None:
        for setting in (*SETTINGS, *(FOLLOWING if self.request.follow_children else ())):
            self.gdb.attempt(f"-gdb-set {setting}")
        self.gdb.send(f"-environment-cd {quote(self.launch.cwd)}")
        set_up(self.gdb, self.launch)
        program = startup.argv(self.launch)[0]
        self.seen.load(Path(program))
        load_program(self.gdb, program, script.parent, lean=lean)
        self.gdb.send(f"-gdb-set exec-wrapper /bin/sh {shlex.quote(str(script))}")
        self.gdb.send("handle SIGINT nostop noprint pass")

    def start(self, script: Path) -> None:
        self.prepare(script, lean=self.request.is_lean)
        if self.request.follow_children:
            self.vfork = self.gdb.attempt(AT_VFORK).get("bkpt", {}).get("number", "")
        if self.set_breakpoint():
            self.gdb.send("-exec-run")
            try:
                self._wait()
            except TimeoutError:
                if self.seen.stop is None:
                    self._find_where_it_waits()
                raise

    def set_breakpoint(self) -> bool:
        request = self.request
        where = f"--source {quote(request.file)} --line {request.line}"
        where = where if request.file else f"--function {quote(request.function)}"
        condition = f"-c {quote(self.condition)}" if self.condition else ""
        try:
            self.watch.bind(self.gdb.send(f"-break-insert -f {condition} {where}")["bkpt"])
        except DebuggerGone:
            raise
        except DebuggerError as error:
            self.seen.refusal = str(error)
        self.number = self.watch.breakpoint
        return bool(self.number)

    def next_stop(self) -> dict[str, Any] | None:
        """None once the program has ended, or a GPU fault keeps it from going on. A child's end does not count."""
        is_over = not self.request.follow_children
        while True:
            kind, fields = self.gdb.event()
            if kind == "thread-group-exited":
                is_over = is_over or fields["id"] == FIRST_GROUP
            elif cuda.is_fault(fields):
                fault = cuda.read_fault(self.gdb, fields, self._stack(""))
                self.seen.device_fault = self.seen.device_fault or fault
                return fields if fault.can_resume else None
            elif not str(fields.get("reason")).startswith("exited"):
                return fields
            elif is_over:
                self.seen.signal = fields.get("signal-name", "")
                self.seen.exit_status = None if self.seen.signal else int(fields.get("exit-code", "0"), 8)
                return None

    def _wait(self) -> None:
        while (event := self.next_stop()) is not None:
            if event.get("bkptno") == self.number and self.is_final(event):
                return
            if event.get("bkptno") == self.vfork:
                fork_instead(self.gdb, event)
            if self.request.follow_children:
                # The thread may have ended with its process in the meantime.
                self.gdb.attempt(f"-exec-continue --thread {event.get('thread-id')}")
            else:
                self.gdb.send("-exec-continue")

    def _find_where_it_waits(self) -> None:
        self.gdb.inbox.extend(_SECONDS_TO_PAUSE)
        with contextlib.suppress(KeyError, OSError, DebuggerError):
            os.kill(self.watch.pids[FIRST_GROUP], signal.SIGSTOP)
            if self.next_stop():
                self.seen.last_stack = self._stack("--thread 1")

    def _stack(self, options: str, thread: str = "1") -> list[Frame]:
        """It ends at an address that has neither a symbol nor a file, since gdb can only guess from there on."""
        stack = []
        for fields in self.gdb.attempt(f"-stack-list-frames {options} 0 {STACK_DEPTH - 1}").get("stack", ()):
            frame, binary = _frame(fields), startup.binary_at(self.watch.pid(thread), int(fields["addr"], 16))
            if frame.function == "??" and binary is None:
                break
            stack.append(Frame(f"<{binary.name}>") if binary and frame.function == "??" else frame)
        return stack

    def _stopped_frame(self, event: dict[str, Any]) -> str:
        """The MI options that select the frame of a stop.

        In all-stop mode gdb has selected it already, and `--thread` would take cuda-gdb's focus off the GPU.
        """
        return f"--thread {event['thread-id']} --frame 0" if self.request.follow_children else ""

    def is_final(self, event: dict[str, Any]) -> bool:
        frame = self._stopped_frame(event)
        here = _frame(event["frame"])
        binary = startup.binary_at(self.watch.pid(event["thread-id"]), int(event["frame"]["addr"], 16))
        listed = self.gdb.attempt(f"-stack-list-variables {frame} --no-values").get("variables", ())
        names = [variable["name"] for variable in listed]
        stop = Stop(
            self._stack(frame, event["thread-id"]) or [here],
            binary,
            names=names,
            record=event,
            console=self.gdb.said.text,
        )
        if self.request.is_elsewhere(stop):
            self.seen.elsewhere = stop
            self._skip_address(event["frame"]["addr"])
            return False
        if not self.request.accept(stop):
            self.seen.passed_over = stop
            self.gdb.said.text = ""
            return False
        if self.condition:
            value = self._evaluate(frame, self.condition)
            # gdb also stops when it cannot evaluate the condition.
            if not value.readable:
                self.seen.refusal = f"the condition cannot be evaluated: {value.text}"
                return True
            # One stop on a GPU counts for every breakpoint that any lane hit, but only one lane is in focus.
            if not self.is_alone and self._evaluate(frame, f"({self.condition}) ? 1 : 0").text != "1":
                return True
        self.seen.stop = stop
        if self.request.file and here.line != self.request.line and self._keep_exact_locations():
            return False
        self._inspect(frame, stop)
        return True

    def _skip_address(self, address: str) -> None:
        """By a condition: gdb would pass a disabled location on to the next function of that name that is loaded."""
        self.skipped.append(f"$pc != {address}")
        condition = " && ".join((*self.skipped, *([f"({self.condition})"] if self.condition else ())))
        self.gdb.attempt(f"-break-condition --force {self.number} {quote(condition)}")

    def _keep_exact_locations(self) -> bool:
        """A line can be bound both where it is and, in another unit or instance, further on."""
        point = self.gdb.send(f"-break-info {self.number}")["BreakpointTable"]["body"][0]
        places = point.get("locations", ())
        moved = [place["number"] for place in places if _frame(place).line != self.request.line]
        if not moved or len(moved) == len(places):
            return False
        self.gdb.send(f"-break-disable {' '.join(moved)}")
        return True

    def _inspect(self, frame: str, stop: Stop) -> None:
        self.gdb.inbox.extend(self.request.timeout)
        # An expression may call the function that holds the breakpoint.
        self.gdb.send(f"-break-delete {'' if self.is_alone else self.number}")
        names = stop.names
        for expression in self.request.expressions:
            stop.values[expression] = self._evaluate(frame, cython.c_expression(expression, names))
        if not self.request.step:
            self.gdb.inbox.extend(_SECONDS_FOR_LOCALS)
        shown = initialised_locals(self.gdb, frame, stop.stack[0])
        for source, name in list(shown.items())[:LOCALS_SHOWN]:
            stop.locals[source] = self._evaluate(frame, name).text
        if self.request.step:
            self.gdb.send(f"-exec-next {frame}")
            # Where children are followed, other threads run on and may stop first.
            while (event := self.next_stop()) and self.request.follow_children:
                if event.get("thread-id") == stop.record["thread-id"]:
                    break
            stop.after_step = _frame(event["frame"]) if event and "frame" in event else None

    def _evaluate(self, frame: str, expression: str) -> Value:
        try:
            text = self.gdb.send(f"-data-evaluate-expression {frame} {quote(expression)}")["value"]
        except DebuggerGone:
            raise
        except DebuggerError as error:
            return Value(f"<{error}>", readable=False)
        return Value(text, readable=not text.startswith(("<optimized out>", "<error", "<unavailable>")))

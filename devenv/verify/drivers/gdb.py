"""The driver for gdb and for vendors' builds of it. A child process that may hit a breakpoint gets its own gdb."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.log import suppress
from devenv.target import code_search, cython, startup, tree
from devenv.target.children import InheritedBreakpoints
from devenv.target.errors import CommandRefused, DebuggerError
from devenv.target.events import (
    BreakpointChanged,
    ChildLost,
    ChildReady,
    StateChanged,
    StopEvent,
    StopReason,
    TargetEvent,
)
from devenv.target.inbox import Inbox
from devenv.target.protocol import Motion, Start, State, Target, TargetOptions
from devenv.target.values import Frame, Stop, Value
from devenv.verify.drivers.base import Driver, PendingCheck
from devenv.verify.observation import STACK_DEPTH

_SECONDS_TO_PAUSE = 2
_MAIN_THREAD = 1


@dataclass
class _Breakpoint:
    """A check's breakpoint in one process."""

    number: str
    counted_hits: int = 0
    skipped_addresses: list[int] = field(default_factory=list)


class GdbDriver(Driver):
    # Uninitialised containers can take a printer very long.
    seconds_for_locals = 5

    _tree: tree.ProcessTree
    _event: StopEvent

    def __init__(self, launch: Launch, checks: Sequence[PendingCheck], resources: contextlib.ExitStack) -> None:
        super().__init__(launch, checks, resources)
        self._inbox: Inbox[TargetEvent] = Inbox()
        self._inbox.deadline = self.deadline
        self._breakpoints: dict[Target, dict[PendingCheck, _Breakpoint]] = {}
        self._changes: list[BreakpointChanged] = []
        # The process that made the latest stop.
        self._stopped: Target | None = None

    @property
    def _target(self) -> Target:
        assert self._stopped is not None
        return self._stopped

    def condition(self, check: PendingCheck) -> str:
        return cython.c_condition(super().condition(check), check.request.file)

    def expression(self, text: str, stop: Stop) -> str:
        return cython.c_expression(text, stop.names)

    def start(self) -> None:
        launch = self.launch
        script = self.resources.enter_context(startup.start_script(launch, startup.gdb_environment()))
        self.output = script.output
        skip_python_symbols = all(check.request.skip_python_symbols for check in self.checks)
        options = TargetOptions(
            launch.debugger_command,
            launch.cwd,
            script.path.parent,
            self.deadline.remaining,
            launch.setup,
            skip_python_symbols,
        )
        needs_debugger = self._needs_debugger if self.follows_children else None
        launched = tree.launch(Start(launch, script.path), options, self._on_event, needs_debugger)
        self._tree = self.resources.enter_context(launched)
        self.resources.callback(self._record_run)
        self._stopped = self._tree.root
        if launch.rank is not None:
            self._breakpoints[self._tree.root] = {}
            return
        for check, refusal in self._set_breakpoints(self._tree.root).items():
            check.refusal, check.is_done = refusal, True

    def _on_event(self, event: TargetEvent) -> None:
        if isinstance(event, BreakpointChanged):
            self._changes.append(event)
        else:
            self._inbox.put(event)

    def _needs_debugger(self, binary: Path) -> bool:
        return any(code_search.may_hold(binary, check.request.file, check.request.function) for check in self.waiting)

    def _set_breakpoints(self, target: Target) -> dict[PendingCheck, str]:
        """Returns gdb's reason for each breakpoint that it rejects."""
        points = self._breakpoints[target] = {}
        refusals = {}
        for check in self.waiting:
            request = check.request
            try:
                added = target.breakpoints.add(request.file, request.line, request.function, self.condition(check))
            except CommandRefused as error:
                refusals[check] = str(error)
            else:
                points[check] = _Breakpoint(added.number)
                check.bind(location.source for location in added.locations)
        return refusals

    def _record_run(self) -> None:
        run = self.run
        for binary in self._tree.loaded:
            run.load(binary)
        run.children = self._tree.root.children_started
        run.failed_calls = list(dict.fromkeys(call for target in self._breakpoints for call in target.failed_calls))
        for target, points in self._breakpoints.items():
            run.warnings += target.warnings
            for check, point in points.items():
                has_invalid_condition = False
                for change in list(self._changes):
                    if (change.pid, change.breakpoint.number) == (target.pid, point.number):
                        check.bind(location.source for location in change.breakpoint.locations)
                        has_invalid_condition |= change.breakpoint.has_invalid_condition
                # gdb turns off, without an error, each location at which the condition makes no sense.
                if has_invalid_condition and not check.bound:
                    check.invalid_condition = check.request.condition or ""

    # Running.

    def run_to_stop(self) -> list[PendingCheck] | None:
        self._target.resume()
        if not self._wait_for_stop():
            return None
        return [check for check in self.waiting if self._has_reached(check)]

    def _wait_for_stop(self) -> bool:
        """False once the program has ended, or a GPU fault keeps it from going on. A child's end does not count."""
        while True:
            target = self._next_changed_target()
            if target.state is State.EXITED:
                if target is self._tree.root:
                    self._record_exit(target)
                    return False
                self._tree.close_target(target)
                continue
            if target.state is State.RUNNING:
                continue
            event = target.take_stop()
            if event and not event.is_fork:
                self._stopped, self._event = target, event
                return event.reason is not StopReason.DEVICE_FAULT or self._record_fault()
            if event:
                self._tree.on_fork(target, event, self._inherited_breakpoints(target))
            target.resume()

    def _inherited_breakpoints(self, parent: Target) -> InheritedBreakpoints:
        own = self._breakpoints[parent]
        points = [parent.breakpoints.get(own[check].number) for check in self.waiting if check in own]
        # A vendor's gdb first binds a kernel's breakpoint to its stub on the host.
        are_all_in_files = all(point.locations for point in points) and not self.launch.tool.is_vendors
        return InheritedBreakpoints([each.address for point in points for each in point.locations], are_all_in_files)

    def _next_changed_target(self) -> Target:
        while True:
            event = self._inbox.take()
            if isinstance(event, ChildReady) and (child := self._tree.attach(event)):
                for check, refusal in self._set_breakpoints(child).items():
                    check.refusal = refusal
                return child
            if isinstance(event, ChildLost):
                # Another process may still hit. If none does, that proves no miss.
                self.run.failure = f"child process {event.pid} was not followed, since {event.reason}"
            if isinstance(event, StateChanged):
                for target in self._tree.targets:
                    if target.pid == event.pid:
                        return target

    def _record_exit(self, target: Target) -> None:
        if self._tree.watcher and (problem := self._tree.watcher.missing_rank()):
            hint = "give a rank that the job has, and a command that starts it with torchrun or mpirun"
            raise UsageError(problem, excerpt=self.output.text, hint=hint)
        if status := target.exit_status:
            self.run.exit_status, self.run.signal = status.code, status.signal

    def _record_fault(self) -> bool:
        """Returns whether the program can go on after it."""
        fault = self._target.device_fault(self._event)
        self.run.device_fault = self.run.device_fault or fault
        return fault.can_resume

    def _has_reached(self, check: PendingCheck) -> bool:
        point = self._breakpoints[self._target].get(check)
        if point is None:
            return False
        is_named = self._event.breakpoint == point.number
        if len(self.checks) == 1:
            return is_named
        # gdb names only one of the breakpoints at an address, and counts the hits of all.
        hits = self._target.breakpoints.get(point.number).hits
        if hits <= point.counted_hits:
            return False
        point.counted_hits = hits
        # One stop on a GPU counts for every breakpoint that any lane hit, but only one lane is in focus.
        is_sure = is_named or not (self._event.is_on_gpu and check.request.function)
        if is_sure and (condition := self.condition(check)):
            is_sure = self.evaluate(f"({condition}) ? 1 : 0").text == "1"
        if not is_sure:
            # It then gets a run of its own.
            check.is_done = True
            self.remove_breakpoint(check)
        return is_sure

    def step(self, *, into: bool) -> Frame | None:
        stepping = self._target
        stepping.resume(Motion.STEP_IN if into else Motion.STEP_OVER)
        while self._wait_for_stop():
            if self._target is stepping:
                return self._event.frame.source
            # The step may wait for another process, which has stopped at the same breakpoint.
            self._target.breakpoints.delete_all()
            self._target.resume()
        return None

    def where_it_waits(self) -> list[Frame]:
        if self._stopped is None:
            return []
        self.deadline.extend(_SECONDS_TO_PAUSE)
        with suppress(DebuggerError):
            self._tree.root.interrupt(_SECONDS_TO_PAUSE)
            return self._tree.root.source_stack(_MAIN_THREAD, STACK_DEPTH)
        return []

    # At a stop. No command names a thread, since that would take cuda-gdb's focus off the GPU.

    def read_stop(self) -> Stop:
        return self._target.describe(self._event, STACK_DEPTH)

    def evaluate(self, expression: str) -> Value:
        return self._target.variables.value(None, expression)

    def locals(self, stop: Stop) -> Iterator[tuple[str, str]]:
        for shown, name in self._target.variables.initialised(None, stop.stack[0]).items():
            yield shown, self.evaluate(name).text

    def remove_breakpoint(self, check: PendingCheck) -> None:
        if self.waiting:
            self._target.breakpoints.delete(self._breakpoints[self._target][check].number)
        elif self.launch.is_in_job:
            # The job runs on, and its other processes may yet fork.
            self._target.breakpoints.delete(self._breakpoints[self._target].pop(check).number)
        else:
            self._target.breakpoints.delete_all()

    def skip_location(self, check: PendingCheck) -> None:
        point = self._breakpoints[self._target][check]
        point.skipped_addresses.append(self._event.frame.pc)
        self._target.breakpoints.set_condition(point.number, self.condition(check), except_at=point.skipped_addresses)

    def keep_exact_locations(self, check: PendingCheck) -> bool:
        table = self._target.breakpoints
        locations = table.get(self._breakpoints[self._target][check].number).locations
        moved = [location.number for location in locations if location.source.line != check.request.line]
        if not 0 < len(moved) < len(locations):
            return False
        table.disable(*moved)
        return True

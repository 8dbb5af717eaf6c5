"""One debug session: where its processes stop, what is shown there, and how they run on.

When one of its processes stops for the user, all of them are stopped. A stop that another thread or process has made
in the meantime waits, and is shown in place of the next resume.
"""

import signal
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from devenv.mixed import kernels, stack, stops
from devenv.mixed.agent_client import AgentConfig
from devenv.mixed.agent_server import PythonStop
from devenv.mixed.breakpoints import Breakpoint, BreakpointRequest, Breakpoints, log_text
from devenv.mixed.evaluation import Evaluator, StopContext
from devenv.mixed.exceptions import NativeExceptions
from devenv.mixed.kernel_stepping import KernelStep
from devenv.mixed.kernels import AwaitedLaunch
from devenv.mixed.process import DebuggedProcess, ProcessThread
from devenv.mixed.program import Program
from devenv.mixed.stack import StackFrame
from devenv.mixed.step_targets import StepTarget
from devenv.mixed.stepping import Step
from devenv.mixed.stops import Reason, ShownStop
from devenv.mixed.watchpoints import Watchpoint, Watchpoints, WatchRequest
from devenv.target.children import InheritedBreakpoints
from devenv.target.errors import CommandRefused
from devenv.target.events import StopEvent, StopReason
from devenv.target.protocol import Catch, Motion, State
from devenv.target.values import GPU_THREAD, NativeBreakpoint, Stop

# A pause prefers a line of Python, where everything can be evaluated, if one comes this soon.
_SECONDS_TO_PAUSE_IN_PYTHON = 0.2
# Vendors look this far up the stack for the evidence of a device.
EVIDENCE_DEPTH = 5


class SessionListener(Protocol):
    """The user's side of a session."""

    def on_stopped(self, stop: ShownStop) -> None: ...

    def on_breakpoint_changed(self, point: Breakpoint) -> None: ...

    def on_watchpoint_ended(self, point: Watchpoint) -> None: ...

    def on_process_exited(self, process: DebuggedProcess) -> None: ...

    def log(self, text: str) -> None: ...


class Session:
    """A `Controller` for a person. `accepts` says whether a stop at a kernel's breakpoint is on the device."""

    def __init__(
        self,
        program: Program,
        breakpoints: Breakpoints,
        listener: SessionListener,
        accepts: Callable[[Breakpoint, Stop], bool],
        *,
        show_glue: bool,
    ) -> None:
        self.breakpoints = breakpoints
        self.watchpoints = Watchpoints()
        self.processes: list[DebuggedProcess] = []
        self.stop: ShownStop | None = None
        # While a pause waits for a line of Python: the time at which `pause_now` is due.
        self.pause_deadline: float | None = None
        self.has_started = False
        self._program = program
        self._listener = listener
        self._accepts = accepts
        self._show_glue = show_glue
        self._evaluator: Evaluator | None = None
        self._step: Step | None = None
        self._stacks: dict[ProcessThread, list[StackFrame]] = {}
        # The launches at whose return an agent is to get its configuration, which it cannot take in a kernel.
        self._launches: dict[DebuggedProcess, AwaitedLaunch] = {}
        self._stops_on_uncaught = True
        self._exceptions = NativeExceptions()
        self._awaits_entry = False
        self._entry_breakpoint = ""

    # What the user asks.

    @property
    def evaluator(self) -> Evaluator:
        if self._evaluator is None:
            raise CommandRefused("the program is running")
        return self._evaluator

    def start(self, *, stop_on_entry: bool = False) -> None:
        """Let the processes run, now that the breakpoints are set.

        The entry is the user's first line, or `main`, or wherever an attached process or a core file is.
        """
        self.has_started = True
        if not self._program.is_launched and (stop_on_entry or not self._program.can_run):
            if self._program.root.target.waiting_threads():
                self.on_change(self._program.root)
            else:
                self.pause_now()
            return
        if stop_on_entry and self._program.launch.rank is None and self._program.is_native:
            self._entry_breakpoint = self._program.root.target.breakpoints.add(None, 0, "main").number
        else:
            self._awaits_entry = stop_on_entry
        for process in list(self.processes):
            if process.target.state is State.NOT_STARTED:
                process.resume()
            else:
                self._configure_agent(process)
                self.on_change(process)

    def threads(self) -> list[ProcessThread]:
        shown = [process for process in self.processes if not self._program.only_starts_a_job(process)]
        return [thread for process in shown or self.processes for thread in process.threads()]

    def stack(self, owner: ProcessThread) -> list[StackFrame]:
        evaluator, stop, process = self.evaluator, self.stop, owner.process
        assert stop is not None
        if evaluator.others_ran:
            self._stacks = {thread: frames for thread, frames in self._stacks.items() if thread == stop.owner}
            evaluator.others_ran = False
        if owner not in self._stacks:
            if owner == stop.owner and stop.is_uncaught and (interpreter := process.interpreter):
                frames = stack.of_traceback(interpreter, stop.context.traceback, process.glue, process.python_folder)
            else:
                frames = process.stack(owner.thread, show_glue=self._show_glue)
            self._stacks[owner] = [stop.marker, *frames] if stop.marker and owner == stop.owner else frames
        return self._stacks[owner]

    def set_breakpoints(self, path: str | None, requests: Sequence[BreakpointRequest]) -> list[Breakpoint]:
        points = self.breakpoints.replace(path, requests)
        self._apply_settings()
        return points

    def set_exceptions(self, *, uncaught: bool, native: set[Catch]) -> None:
        self._stops_on_uncaught, self._exceptions.wanted = uncaught, native
        self._apply_settings()

    def set_watchpoints(self, requests: Sequence[WatchRequest]) -> list[Watchpoint]:
        return self.watchpoints.replace(requests)

    def resume(
        self, kind: Motion = Motion.CONTINUE, owner: ProcessThread | None = None, into: StepTarget | None = None
    ) -> None:
        """Let the program run on, or step one of its threads."""
        if self.stop is None:
            return
        self.require_living()
        if owner and kind is not Motion.CONTINUE and not self.stop.is_uncaught:
            frames = [frame for frame in self.stack(owner) if (frame.line or frame.level == 0) and not frame.is_marker]
            if owner.thread.is_on_gpu:
                self._step = KernelStep(owner.process, owner.thread, kind, frames)
            elif into and into.call is not None:
                self._step = Step(owner.process, owner.thread, Motion.STEP_OVER, frames, into.call)
            else:
                self._step = Step(owner.process, owner.thread, kind, frames)
        self._leave_stop()
        for process in list(self.processes):
            self.on_change(process)

    def require_living(self) -> None:
        if not self._program.can_run:
            raise CommandRefused("a core file cannot run")

    def move_to_gpu_thread(self, coordinates: str) -> ProcessThread:
        """At a stop in a kernel, show another of its threads, as in `block 1 thread 5`."""
        stop = self.stop
        if stop is None or not stop.context.thread.is_on_gpu or stop.context.process.target.gpu is None:
            raise CommandRefused("the program is not stopped in a CUDA kernel")
        stop.context.process.target.gpu.move_to(coordinates)
        self._stacks.pop(stop.owner, None)
        self.stop = replace(stop, marker=None)
        return next(each for each in self.threads() if each == stop.owner)

    def pause(self) -> None:
        if self.stop is not None:
            return
        if self._program.root in self.processes:
            self._program.attach_python_children()
        if self.stop is None:
            self.pause_deadline = time.monotonic() + _SECONDS_TO_PAUSE_IN_PYTHON
            for process in self.processes:
                self._configure_agent(process)

    def pause_now(self) -> None:
        """Stop without a line of Python."""
        self.pause_deadline = None
        for process in self.processes:
            process.target.interrupt()
        threads = [each for each in self.threads() if each.process.target.state is State.STOPPED]
        if not threads or any(process.target.waiting_threads() for process in self.processes):
            # A stop of the program's own came first. If that is not shown, the pause is tried again.
            self.pause_deadline = time.monotonic() + _SECONDS_TO_PAUSE_IN_PYTHON / 10 if threads else None
            return
        self._show(stops.of_pause(threads))

    def terminate(self) -> None:
        """Interrupt the session's first process as Ctrl+C would, and let it end without further stops."""
        self.breakpoints.clear()
        self.watchpoints.replace([])
        self._awaits_entry, self.pause_deadline = False, None
        self.set_exceptions(uncaught=False, native=set())
        for process in self.processes[:1]:
            process.target.send_signal(signal.SIGINT)
        self.resume()

    def detach(self) -> None:
        """Let the session's processes, which are children of the program, run on without a debugger."""
        self.breakpoints.clear()
        self._stops_on_uncaught, self.pause_deadline = False, None
        for process in self.processes:
            process.target.interrupt()
        self._end_step()
        if self.stop:
            self._leave_stop()
        while self.processes:
            process = self.processes.pop()
            while stop := process.take_stop():
                process.rewind_trap(stop)
            self._configure_agent(process)
            while process.agent and process.agent.waiting_stops:
                process.agent.waiting_stops.popleft().link.leave()
            self._program.release(process)

    # What the program does.

    def needs_debugger(self, binary: Path) -> bool:
        return self._exceptions.may_be_raised_in(binary) or self.breakpoints.may_bind_in(binary)

    def inherited_breakpoints(self, parent: DebuggedProcess) -> InheritedBreakpoints | None:
        if self._exceptions.wanted or not self.breakpoints.are_set_in(parent.target):
            return None
        return self.breakpoints.addresses_in(parent.target)

    def agent_config(self, pid: int) -> AgentConfig:
        step = self._step.for_agent if self._step and self._step.process.target.pid == pid else None
        has_entry = pid == self._program.root.target.pid or self._program.launch.rank is not None
        is_pausing = self.pause_deadline is not None or (self._awaits_entry and has_entry)
        return AgentConfig(self.breakpoints.for_agents(), self._stops_on_uncaught, step, is_pausing)

    def add_process(self, process: DebuggedProcess) -> None:
        self.processes.append(process)
        if process is self._program.root:
            self.breakpoints.without_agent(self._program.agent_obstacle, is_final=not self._program.awaits_agent)
        for point in self._apply_native_settings(process):
            self._listener.on_breakpoint_changed(point)
        self.on_change(process)

    def on_exit(self, process: DebuggedProcess) -> None:
        if process not in self.processes:
            return
        self.processes.remove(process)
        self.breakpoints.forget(process.target)
        self._exceptions.forget(process.target)
        self._launches.pop(process, None)
        if self._step and self._step.process is process:
            self._step = None
        self._listener.on_process_exited(process)

    def on_breakpoint_changed(self, process: DebuggedProcess, point: NativeBreakpoint) -> None:
        if changed := self.breakpoints.update(process.target, point):
            self._listener.on_breakpoint_changed(changed)

    def on_new_line(self, process: DebuggedProcess) -> None:
        """Only `trace` asks for lines."""

    def on_other_copies(self, files: Mapping[str, str]) -> None:
        for point in self.breakpoints.with_other_copies(files):
            self._listener.on_breakpoint_changed(point)

    def on_agent(self) -> None:
        for point in self.breakpoints.without_agent(""):
            self._listener.on_breakpoint_changed(point)

    def on_no_agent(self, reason: str) -> None:
        self.log(f"{reason}, so only native code stops")
        for point in self.breakpoints.without_agent(reason):
            self._listener.on_breakpoint_changed(point)

    def log(self, text: str) -> None:
        self._listener.log(text)

    def on_change(self, process: DebuggedProcess) -> None:
        """Go through the stops that a process has made. Show the first that is for the user, or else resume it."""
        if self.stop or not self.has_started or process not in self.processes:
            return
        waiting_in_python = process.agent.waiting_stops if process.agent else None
        if waiting_in_python:
            process.target.interrupt()
        if process.target.state is State.RUNNING:
            return
        while event := process.take_stop():
            if shown := self._on_native_stop(process, event):
                self._show(shown)
                return
        while waiting_in_python and process.target.state is State.STOPPED:
            if shown := self._on_python_stop(process, waiting_in_python.popleft()):
                self._show(shown)
                return
        if process.target.state is State.STOPPED:
            self._run_on(process)

    def _run_on(self, process: DebuggedProcess) -> None:
        step = self._step
        if step is None or step.process is not process:
            process.resume()
        elif not step.advance():
            return
        elif step.is_at_native_call:
            self._step = step.into_call()
            context = StopContext(process, step.thread, can_run_python=True)
            Evaluator(self._program.inbox, context).configure(self.agent_config(process.target.pid))
            self.on_change(process)
        else:
            is_users = not step.innermost_frame().is_glue
            self._show(ShownStop(StopContext(process, step.last_thread, can_run_python=is_users), "step"))

    def _on_python_stop(self, process: DebuggedProcess, stop: PythonStop) -> ShownStop | None:
        """The stop to show, unless the user no longer wants it. The thread is then sent on its way."""
        # A child may have stopped for its parent's session, in which the same breakpoint has another id.
        points = self.breakpoints.stopping_at(stop.file, stop.line, stop.functions) if stop.numbers else []
        points = [point for point in points if point.id in stop.numbers] or points
        step = self._step if self._step and self._step.number in stop.numbers else None
        reason: Reason | None = None
        if stop.reason == "breakpoint" and points:
            reason = "breakpoint" if any(point.file for point in points) else "function breakpoint"
        elif stop.reason == "step" and step:
            reason = "step"
        elif stop.reason == "call" and step:
            self._step = step.into_call()
        elif stop.reason == "pause" and self.pause_deadline is not None:
            reason = "pause"
        elif stop.reason == "exception" and self._stops_on_uncaught:
            reason = "exception"
        elif stop.reason == "pause" and self._awaits_entry:
            reason = "entry"
        if reason and (thread := process.thread_with_tid(stop.tid)):
            for point in points:
                if point.bound_line is None:
                    point.bound_line = point.python_line = stop.line
                    self._listener.on_breakpoint_changed(point)
            context = StopContext(process, thread, stop.link, traceback=stop.traceback)
            if reason == "exception":
                marker = stack.marker("syntax error", stop.file, stop.line) if stop.file else None
                return ShownStop(context, reason, exception=stop.exception, marker=marker)
            return ShownStop(context, reason, tuple(point.id for point in points))
        if process.agent:
            process.agent.configure(stop.link, self.agent_config(stop.pid))
        stop.link.leave()
        return None

    def _on_native_stop(self, process: DebuggedProcess, event: StopEvent) -> ShownStop | None:
        """The stop to show, if it is for the user."""
        target, thread = process.target, process.thread(GPU_THREAD if event.is_on_gpu else event.thread)
        step = self._step if self._step and self._step.process is process else None
        if thread is None:
            return None
        if (launch := self._launches.get(process)) and launch.has_returned():
            del self._launches[process]
            launch.forget()
            context = StopContext(process, launch.thread, can_run_python=True)
            Evaluator(self._program.inbox, context).configure(self.agent_config(target.pid))
        if trap := process.rewind_trap(event):
            if step and step.on_trap(thread.id, *trap):
                return ShownStop(StopContext(process, thread, can_run_python=True), "step", event=event)
            return None
        context = StopContext(process, thread, can_run_python=not stack.from_native(event.frame, process.glue).is_glue)
        shown = None
        if event.signal == signal.SIGTRAP.name and target.handles_signal(thread, signal.SIGTRAP):
            target.pass_trap(thread.id)
        elif event.reason in (StopReason.SIGNAL, StopReason.DEVICE_FAULT):
            shown = stops.of_crash(StopContext(process, thread, has_crashed=True), event)
            if shown.hidden_output:
                self.log(shown.hidden_output)
        elif caught := self._exceptions.caught(target, event):
            shown = ShownStop(StopContext(process, thread), "exception", exception=caught, event=event)
        elif watched := self._on_watchpoints(StopContext(process, thread), event):
            shown = watched
        elif point := self.breakpoints.numbered(target, event.breakpoint):
            shown = self._on_native_breakpoint(context, point, event)
        elif event.breakpoint and event.breakpoint == self._entry_breakpoint and process is self._program.root:
            shown = ShownStop(context, "entry", event=event)
        if step and shown and step.passes(event):
            return None
        if step and not shown:
            step.on_stop(event)
        return shown

    def _on_native_breakpoint(self, context: StopContext, point: Breakpoint, event: StopEvent) -> ShownStop | None:
        target = context.process.target
        if not self.breakpoints.count_hit(target, point) or self._is_namesake(context, point, event):
            return None
        if point.is_in_kernel and not self._accepts(point, target.describe(event, EVIDENCE_DEPTH)):
            return None
        if event.condition_error:
            self.log(f"The condition `{point.request.condition}` failed: {event.condition_error}")
        elif point.log is not None:
            self.log(log_text(point, target, context.thread.id))
            return None
        return ShownStop(context, "breakpoint" if point.file else "function breakpoint", (point.id,), event=event)

    def _is_namesake(self, context: StopContext, point: Breakpoint, event: StopEvent) -> bool:
        """Whether a function breakpoint has stopped in the interpreter's `main`, or in a call that the agent makes."""
        if point.file or context.can_run_python:
            return False
        is_pythons_main = point.is_python and event.frame.source.function == "main" and not self._program.is_native
        return is_pythons_main or context.process.runs_agent(context.thread)

    def _on_watchpoints(self, context: StopContext, event: StopEvent) -> ShownStop | None:
        """The thread is in the middle of a line, where Python may not run."""
        target = context.process.target
        for ended in self.watchpoints.end(target, event.ended_watchpoints):
            self._listener.on_watchpoint_ended(ended)
        point = self.watchpoints.numbered(target, event.watchpoint)
        if point is None or target.breakpoints.get(point.number).hits not in point.hits:
            return None
        name = point.name
        values = event.watched_values
        change = f"`{name}` changed from {values[0]} to {values[1]}" if values[1:] else f"`{name}` is {''.join(values)}"
        return ShownStop(context, "data breakpoint", (point.id,), event=event, change=change)

    # Entering and leaving a stop.

    def _show(self, stop: ShownStop) -> None:
        for process in self.processes:
            process.target.interrupt()
        self._end_step()
        self._awaits_entry, self.pause_deadline = False, None
        self.stop, self._evaluator = stop, Evaluator(self._program.inbox, stop.context)
        self._listener.on_stopped(stop)

    def _end_step(self) -> None:
        step, self._step = self._step, None
        if step and step.process.target.state is State.STOPPED:
            step.end()

    def _leave_stop(self) -> None:
        assert self.stop is not None
        context = self.stop.context
        for process in self.processes:
            if process.target.state is not State.STOPPED:
                continue
            process.target.variables.release()
            if process is context.process:
                self._configure_stopped_agent(context)
            else:
                self._configure_agent(process)
            if process.agent:
                process.agent.is_stuck = False
        if context.link:
            context.link.leave()
        self.watchpoints.current.clear()
        self.stop, self._evaluator, self._stacks = None, None, {}

    # Passing the user's settings on.

    def _configure_stopped_agent(self, context: StopContext) -> None:
        process, agent = context.process, context.process.agent
        config = self.agent_config(process.target.pid)
        is_left_behind = context.thread.is_on_gpu and agent is not None and not agent.knows(config)
        self.evaluator.configure(config)
        if agent and is_left_behind:
            # It has been told in the background, and the launching thread might run Python before that takes effect.
            agent.config = None
            if process not in self._launches and (launcher := kernels.find_launcher(process.target)):
                self._launches[process] = AwaitedLaunch(process.target, launcher)

    def _apply_settings(self) -> None:
        for process in self.processes:
            self._apply_native_settings(process)
            # A stopped program's agents are told when it is resumed.
            if self.stop is None:
                self._configure_agent(process)
        if self._program.root in self.processes:
            self._program.update_children()

    def _configure_agent(self, process: DebuggedProcess) -> None:
        if process.agent:
            process.agent.configure_in_background(self.agent_config(process.target.pid))

    def _apply_native_settings(self, process: DebuggedProcess) -> list[Breakpoint]:
        """Give the debugger the native breakpoints. A running process is interrupted, and `on_change` resumes it."""
        target = process.target
        are_set = self.breakpoints.are_set_in(target) and self._exceptions.are_set_in(target)
        if are_set or self._program.only_starts_a_job(process):
            return []
        target.interrupt()
        if target.state in (State.EXITED, State.LOST):
            return []
        self._exceptions.set_in(target)
        # gdb must not take a trap of ours for the program's own byte.
        was_armed = process.traps.is_armed
        process.traps.disarm()
        changed = self.breakpoints.set_in(target)
        if was_armed:
            process.traps.arm()
        return changed

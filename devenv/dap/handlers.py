"""Translates between one editor session and the mixed debugger: requests into calls, and stops into events."""

import functools
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from devenv.dap import presentation, requests
from devenv.dap.editor import Editor
from devenv.dap.framing import Message
from devenv.dap.inspection import Inspection
from devenv.launch.entry import Launch
from devenv.mixed.breakpoints import Breakpoint, BreakpointRequest, Breakpoints
from devenv.mixed.process import DebuggedProcess, ProcessThread
from devenv.mixed.program import Program
from devenv.mixed.session import EVIDENCE_DEPTH, Session
from devenv.mixed.step_targets import StepTarget
from devenv.mixed.stops import ShownStop
from devenv.mixed.streams import CapturedStreams
from devenv.mixed.watchpoints import Watchpoint, WatchRequest
from devenv.mixed.workspace import Workspace
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Access, Catch, Motion
from devenv.target.values import Stop

# After `terminate`, the program has this long to run its `finally` blocks and exit handlers.
_SECONDS_TO_TERMINATE = 3
_GPU_THREAD_COMMAND = re.compile(r"\s*(?:-exec +)?cuda +(?P<coordinates>[a-z]+ *[\d(].*)")
_ACCESS_TYPES = {"write": Access.WRITE, "read": Access.READ, "readWrite": Access.READ_OR_WRITE}
_NATIVE_EXCEPTION_FILTERS = {"throw": Catch.THROW, "panic": Catch.RUST_PANIC}


@dataclass(frozen=True)
class Launched:
    """The program of a `launch` or `attach` request, which the sessions of its children share."""

    client: requests.Initialize
    launch: Launch
    arguments: requests.LaunchArguments
    program: Program
    # None if the program has one of the editor's terminals.
    console: CapturedStreams | None


class EditorSession:
    """The session of one `process`. Each `on_<command>`, here or in `Inspection`, returns the body of a response."""

    def __init__(self, editor: Editor, workspace: Workspace, launched: Launched, process: DebuggedProcess) -> None:
        self.editor = editor
        self.process = process
        self.has_exited = False
        # After `terminate`: the time at which the process is killed.
        self.kill_deadline: float | None = None
        # Set in a child's session.
        self.parent: EditorSession | None = None
        self._workspace = workspace
        self._launched = launched
        accepts = functools.partial(workspace.accepts_stop, launched.launch)
        breakpoints = Breakpoints(launched.launch, python_functions=not launched.arguments.devenvNativeFunctions)
        self.session = Session(launched.program, breakpoints, self, accepts, show_glue=launched.arguments.showGlue)
        self._thread_numbers: dict[ProcessThread, int] = {}
        self._inspection = Inspection(self.session, launched.client, launched.console)
        self._after_response: Callable[[], None] | None = None
        self._explained: tuple[int, ...] = ()

    def handle(self, request: requests.Request) -> tuple[Message | None, Callable[[], None] | None]:
        """The body of the response, and what to do once that has been sent."""
        self._after_response = None
        name = f"on_{request.command.replace('/', '_')}"
        body = getattr(self if hasattr(self, name) else self._inspection, name)(request.arguments)
        return body, self._after_response

    # Events.

    def on_stopped(self, stop: ShownStop) -> None:
        self._flush_output()
        self._numbered_threads()
        body: Message = {"reason": stop.reason, "threadId": self._number(stop.owner), "allThreadsStopped": True}
        if stop.reason == "exception":
            body["text"] = body["description"] = ": ".join(filter(None, stop.exception))
        if stop.change:
            body["text"] = body["description"] = stop.change
            self.log(stop.change)
        if stop.breakpoint_ids:
            body["hitBreakpointIds"] = list(stop.breakpoint_ids)
        self.editor.event("stopped", **body)

    def on_breakpoint_changed(self, point: Breakpoint) -> None:
        self.editor.event(
            "breakpoint", reason="changed", breakpoint=presentation.of_breakpoint(point, self._launched.client)
        )
        self._share_binding(point)

    def on_watchpoint_ended(self, point: Watchpoint) -> None:
        self.editor.event("breakpoint", reason="removed", breakpoint=presentation.of_watchpoint(point))
        self.log(f"{point.message}, which ends its watchpoint")

    def _share_binding(self, point: Breakpoint) -> None:
        """A breakpoint that has bound in a child is not one for the parent's session to call unbound."""
        if self.parent is None or point.bound_line is None:
            return
        for same in self.parent.session.breakpoints:
            if same.is_pending and (same.file, same.request) == (point.file, point.request):
                same.bound_line = point.bound_line
                self.parent.on_breakpoint_changed(same)

    def on_process_exited(self, process: DebuggedProcess) -> None:
        if process is not self.process:
            return
        self.has_exited = True
        if process is self._launched.program.root:
            self.explain_unbound()
        self._flush_output()
        if status := process.target.exit_status:
            self.editor.event("exited", exitCode=status.shell_code)

    def log(self, text: str) -> None:
        self.editor.log(text)

    def _flush_output(self) -> None:
        if self._launched.console:
            self._launched.console.flush()

    def explain_unbound(self) -> None:
        """Have each breakpoint that has not bound say why, if more libraries have been loaded since it last did."""
        pending = [point for point in self.session.breakpoints if point.is_pending]
        if not pending:
            return
        loaded = self._launched.program.loaded
        state = (len(loaded), *(point.id for point in pending), self.has_exited)
        if state == self._explained:
            return
        self._explained = state
        for point in pending:
            cause = self._workspace.why_unbound(self._launched.launch, point, loaded, has_ended=self.has_exited)
            if cause and point.is_python:
                cause += "\nNo Python function of this name has been called either."
            if cause and cause != point.message:
                point.message = cause
                self.on_breakpoint_changed(point)

    # Setting up.

    def on_configurationDone(self, arguments: requests.Arguments) -> None:
        if self.session.has_started:
            raise CommandRefused("`configurationDone` was already sent, and the program has started")
        is_root, launched = self.process is self._launched.program.root, self._launched.arguments
        self.session.start(stop_on_entry=is_root and launched.stopOnEntry and not launched.noDebug)
        is_launched = self._launched.program.is_launched
        method = "launch" if is_root and is_launched else "attach"
        name = self._launched.launch.program if is_launched else "".join(map(str, self.process.target.loaded[:1]))
        self.editor.event("process", name=name, systemProcessId=self.process.target.pid, startMethod=method)

    def on_setBreakpoints(self, arguments: requests.SetBreakpoints) -> Message:
        if not arguments.source.path:
            raise CommandRefused("a breakpoint needs a file on disk, named in `source.path`")
        our_line = self._launched.client.our_line
        asked = [
            BreakpointRequest(our_line(each.line), "", each.condition, each.logMessage, each.hitCondition)
            for each in arguments.breakpoints
        ]
        return self._set_breakpoints(arguments.source.path, asked)

    def on_setFunctionBreakpoints(self, arguments: requests.SetFunctionBreakpoints) -> Message:
        asked = [
            BreakpointRequest(0, each.name, each.condition, each.logMessage, each.hitCondition)
            for each in arguments.breakpoints
        ]
        return self._set_breakpoints(None, asked)

    def _set_breakpoints(self, path: str | None, asked: Sequence[BreakpointRequest]) -> Message:
        points = self.session.set_breakpoints(path, [] if self._launched.arguments.noDebug else asked)
        for point in points:
            self._share_binding(point)
        return {"breakpoints": [presentation.of_breakpoint(point, self._launched.client) for point in points]}

    def on_setDataBreakpoints(self, arguments: requests.SetDataBreakpoints) -> Message:
        known = self._inspection.watchable
        asked = [
            WatchRequest(known.get(each.dataId), _ACCESS_TYPES[each.accessType], each.condition, each.hitCondition)
            for each in arguments.breakpoints
        ]
        return {"breakpoints": [presentation.of_watchpoint(point) for point in self.session.set_watchpoints(asked)]}

    def on_setExceptionBreakpoints(self, arguments: requests.SetExceptionBreakpoints) -> None:
        filters = [] if self._launched.arguments.noDebug else arguments.filters
        native = {kind for name, kind in _NATIVE_EXCEPTION_FILTERS.items() if name in filters}
        self.session.set_exceptions(uncaught="uncaught" in filters, native=native)

    # Looking at the program.

    def _number(self, owner: ProcessThread) -> int:
        return self._thread_numbers.setdefault(owner, len(self._thread_numbers) + 1)

    def _numbered_threads(self) -> dict[int, ProcessThread]:
        return {self._number(owner): owner for owner in self.session.threads()}

    def _thread(self, number: int) -> ProcessThread:
        if owner := self._numbered_threads().get(number):
            return owner
        raise CommandRefused("that thread has ended")

    def on_threads(self, arguments: requests.Arguments) -> Message:
        numbered = self._numbered_threads().items()
        return {"threads": [{"id": number, "name": owner.name(self.process)} for number, owner in numbered]}

    def on_stackTrace(self, arguments: requests.StackTrace) -> Message:
        return self._inspection.stack(self._thread(arguments.threadId), arguments)

    def on_evaluate(self, arguments: requests.Evaluate) -> Message:
        command = _GPU_THREAD_COMMAND.fullmatch(arguments.expression)
        is_in_kernel = self.session.stop is not None and self.session.stop.context.thread.is_on_gpu
        if command is None or arguments.context != "repl" or not is_in_kernel:
            return self._inspection.on_evaluate(arguments)
        owner = self.session.move_to_gpu_thread(command["coordinates"])
        self._inspection.clear()
        # A new stop is what makes every editor read the threads, the stack and the values again.
        stop = {"reason": "goto", "description": "Paused", "threadId": self._number(owner), "allThreadsStopped": True}
        self._after_response = lambda: self.editor.event("stopped", **stop)
        return {"result": owner.name(self.process), "variablesReference": 0}

    def on_exceptionInfo(self, arguments: requests.AnyThread) -> Message:
        name, description = self.session.stop.exception if self.session.stop else ("", "")
        return {"exceptionId": name, "description": description, "breakMode": "unhandled"}

    def on_devenv_stop(self, arguments: requests.OneThread) -> Message:
        """For `devenv verify`: what the debugger reported of a native stop, which is the evidence of a device."""
        shown, stop = self.session.stop, Stop([])
        if shown and shown.event:
            stop = shown.context.process.target.describe(shown.event, EVIDENCE_DEPTH)
        return {"record": stop.record, "said": stop.console, "names": stop.names, "binary": str(stop.binary or "")}

    # Running it.

    def _resume(self, motion: Motion, thread_number: int, into: StepTarget | None = None) -> Message:
        self.session.require_living()
        owner = None
        if motion is not Motion.CONTINUE:
            if self.session.stop is None:
                raise CommandRefused("the program is not stopped; pause it before a step")
            owner = self._thread(thread_number)
        self._inspection.clear()
        # The next stop may be announced at once, and that must follow the response.
        self._after_response = lambda: self.session.resume(motion, owner, into)
        return {"allThreadsContinued": True}

    def on_continue(self, arguments: requests.AnyThread) -> Message:
        return self._resume(Motion.CONTINUE, arguments.threadId)

    def on_next(self, arguments: requests.OneThread) -> Message:
        return self._resume(Motion.STEP_OVER, arguments.threadId)

    def on_stepIn(self, arguments: requests.StepIn) -> Message:
        into = None if arguments.targetId is None else self._inspection.step_targets.get(arguments.targetId)
        return self._resume(Motion.STEP_IN, arguments.threadId, into)

    def on_stepOut(self, arguments: requests.OneThread) -> Message:
        return self._resume(Motion.STEP_OUT, arguments.threadId)

    def on_pause(self, arguments: requests.AnyThread) -> None:
        self.session.pause()

    def on_terminate(self, arguments: requests.Arguments) -> None:
        self._inspection.clear()
        if self.session.has_started and self._launched.program.can_run:
            self.kill_deadline = self.kill_deadline or time.monotonic() + _SECONDS_TO_TERMINATE
            self._after_response = self.session.terminate
        else:
            self.kill_deadline = time.monotonic()

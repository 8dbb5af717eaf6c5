"""The Debug Adapter Protocol on stdio: requests in, and responses and events out."""

import contextlib
import dataclasses
import itertools
import os
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Protocol

from devenv.dap import client, console, requests
from devenv.errors import DevenvError
from devenv.launch.entry import Launch
from devenv.mixed import debuggee
from devenv.mixed.breakpoints import Breakpoint, Breakpoints
from devenv.mixed.glue import Glue
from devenv.mixed.program import Thread
from devenv.mixed.session import Session
from devenv.mixed.stack import Frame
from devenv.mixed.stepping import Kind
from devenv.mixed.variables import Variables
from devenv.target import startup
from devenv.target.errors import DebuggerError, DebuggerGone
from devenv.target.gdb import notifications
from devenv.target.inbox import Inbox, Message
from devenv.target.values import Stop

Fields = dict[str, Any]
_SECONDS_BETWEEN_EXPLANATIONS = 1
_CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsLogPoints": True,
    "supportsFunctionBreakpoints": True,
    "supportsEvaluateForHovers": True,
    "supportsExceptionInfoRequest": True,
    "exceptionBreakpointFilters": [
        {"filter": "uncaught", "label": "Uncaught Python exceptions", "default": True},
        {"filter": "throw", "label": "C++ throw", "default": False},
    ],
}


class Workspace(Protocol):
    """What the adapter needs of the rest of devenv. `has_terminals` is whether the editor's are on this machine."""

    glue: Glue
    has_terminals: bool

    def launch(self, arguments: Fields) -> Launch: ...

    def warning(self) -> str | None: ...

    def why_unbound(self, launch: Launch, point: Breakpoint, loaded: list[Path], *, has_ended: bool) -> str | None: ...

    def counts(self, launch: Launch, point: Breakpoint, stop: Stop) -> bool: ...


class Server:
    def __init__(self, workspace: Workspace, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.workspace = workspace
        self.inbox = Inbox(None, lambda: "")
        self.inbox.feed(self._requests(reader), vital=False)
        self._writer = writer
        self._writing = threading.Lock()
        self._numbers = itertools.count(1)
        self._stack = contextlib.ExitStack()
        self._client = requests.Initialize()
        self._console: console.DebugConsole | None = None
        self._session: Session | None = None
        self._frames: list[Frame] = []
        self._explained: tuple[int, ...] = ()
        self._loaded: dict[Path, None] = {}
        self._no_debug = False
        self._afterwards: list[Callable[[], object]] = []
        self._is_started = False
        self._has_ended = False
        self._is_over = False

    def _requests(self, reader: IO[bytes]) -> Iterator[Message]:
        """The editor's requests, for the inbox. However its input ends, that ends the session."""
        try:
            for request in requests.read(reader):
                yield {"type": "request", "request": request}
        except Exception as error:
            self.say(f"devenv: {_error_text(error)}")
        yield {"type": "request", "request": requests.Request(0, "disconnect", requests.Arguments())}

    def _write(self, message: Message) -> None:
        with self._writing:
            client.write_message(self._writer, {"seq": next(self._numbers), **message})

    def event(self, name: str, /, **body: object) -> None:
        if name in ("stopped", "exited") and self._console:
            self._console.flush()
        self._write({"type": "event", "event": name, "body": body})

    def say(self, text: str) -> None:
        self.event("output", category="console", output=f"{text}\n")

    def serve(self) -> None:
        with self._stack:
            while not self._is_over:
                try:
                    self._turn()
                except DebuggerGone as error:
                    self.say(f"devenv: {error}")
                    self._end()
                except DebuggerError as error:
                    # A thread or a process has ended under a command.
                    self.say(f"devenv: {error}")
                except Exception as error:
                    # The program may be left stopped with nothing to resume it, so the session cannot go on.
                    self.say(f"devenv: {_error_text(error)}")
                    self._end()

    def _turn(self) -> None:
        session = self._session
        pause_by = session.pause_by if session else None
        try:
            message = self.inbox.take(
                lambda message: message["type"] == "request" or session is None or session.can_take(message),
                max(0, pause_by - time.monotonic()) if pause_by else _SECONDS_BETWEEN_EXPLANATIONS,
            )
        except TimeoutError:
            if session and pause_by:
                session.pause_now()
            elif session:
                self._explain(session, has_ended=False)
            return
        kind = message.get("message")
        if message["type"] == "request":
            self._answer(message["request"])
        elif session is None:
            return
        elif message["type"] == "agent":
            session.on_agent(message)
        elif kind == "stopped":
            session.on_native_stop(message["payload"])
        elif kind == "breakpoint-modified" and (point := session.breakpoints.update(message["payload"]["bkpt"])):
            self.event("breakpoint", reason="changed", breakpoint=point.as_dap())
        elif kind == "thread-group-exited":
            session.debuggee.on_exit(message["payload"])
            if session.debuggee.exit_status is not None:
                self._explain(session, has_ended=True)
                self.event("exited", exitCode=session.debuggee.exit_status)
                self._end()

    def _end(self) -> None:
        """Kills gdb and the program, and tells the editor, which is left to disconnect."""
        self._session, self._has_ended = None, True
        self.inbox.revive()
        try:
            self._stack.close()
        finally:
            self.event("terminated")

    def _explain(self, session: Session, *, has_ended: bool) -> None:
        """A breakpoint that has not bound says why, each time that more libraries have been loaded."""
        pending = [point for point in session.breakpoints if point.is_pending and "refused" not in point.message]
        loaded = list(self._loaded)
        state = (len(loaded), *(point.id for point in pending), has_ended)
        if state == self._explained:
            return
        for point in pending:
            cause = self.workspace.why_unbound(self._launch, point, loaded, has_ended=has_ended)
            if cause and cause != point.message:
                point.message = cause
                self.event("breakpoint", reason="changed", breakpoint=point.as_dap())
        self._explained = state

    def _answer(self, request: requests.Request | requests.Refused) -> None:
        response = {"type": "response", "request_seq": request.seq, "command": request.command}
        if isinstance(request, requests.Refused):
            self._write({**response, "success": False, "message": request.problem})
            return
        self._afterwards = []
        try:
            handler = getattr(self, f"on_{request.command.replace('/', '_')}")
            self._write({**response, "success": True, "body": handler(request.arguments) or {}})
        except Exception as error:
            self._write({**response, "success": False, "message": _error_text(error)})
            if isinstance(error, DebuggerGone):
                raise
            return
        for action in self._afterwards:
            action()

    @property
    def session(self) -> Session:
        if self._has_ended:
            raise DebuggerError("no program is running: the session has ended")
        if self._session is None:
            raise DebuggerError("no program is running; send `launch` first")
        return self._session

    @property
    def variables(self) -> Variables:
        if self.session.variables is None:
            raise DebuggerError("the program is running")
        return self.session.variables

    def _thread(self, number: int) -> Thread:
        if thread := self.session.program.find(id=number):
            return thread
        raise DebuggerError("that thread has ended")

    def _frame(self, number: int | None) -> Frame:
        if number is None and self.session.halt and (frames := self.session.stack(self.session.halt.thread)):
            return frames[0]
        if number is None or not 0 < number <= len(self._frames):
            raise DebuggerError("that frame belongs to an earlier stop")
        return self._frames[number - 1]

    def _check_not_launched(self, command: str) -> None:
        if self._session or self._has_ended:
            raise DebuggerError(f"`{command}` cannot follow a launch; start another `devenv dap` for a new session")

    def on_initialize(self, arguments: requests.Initialize) -> Fields:
        self._check_not_launched("initialize")
        self._client = arguments
        return _CAPABILITIES

    def on_launch(self, arguments: requests.Launch) -> None:
        self._check_not_launched("launch")
        self._launch = launch = self.workspace.launch(arguments.model_dump(exclude_unset=True))
        scratch = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="devenv-")))
        follow = arguments.followChildren
        redirections = self._streams(arguments, scratch)
        if self._console and not self._client.supportsANSIStyling:
            launch = dataclasses.replace(launch, env={**launch.env, "TERM": "dumb"})
        started = debuggee.started(
            launch, self.workspace.glue, self.inbox, scratch, redirections, self.say, follow_children=follow
        )
        running = self._stack.enter_context(started)
        self._loaded = running.program.state.loaded
        breakpoints = Breakpoints(running.program, launch.env)
        self._session = Session(running, breakpoints, self, self._counts, show_glue=arguments.showGlue)
        self._no_debug = arguments.noDebug
        if warning := self.workspace.warning():
            self.event("output", category="important", output=f"warning: {warning}\n")
        self._afterwards.append(lambda: self.event("initialized"))

    def _streams(self, arguments: requests.Launch, scratch: Path) -> str:
        def run(command: list[str]) -> None:
            asked = {"kind": "integrated", "title": "devenv", "cwd": str(self._launch.cwd), "args": command}
            self._write({"type": "request", "command": "runInTerminal", "arguments": asked})

        can_borrow = self.workspace.has_terminals and self._client.supportsRunInTerminalRequest
        if (
            can_borrow
            and arguments.console == "integratedTerminal"
            and (found := console.borrow_terminal(scratch, run))
        ):
            return found
        self._console = console.DebugConsole(
            scratch, lambda category, text: self.event("output", category=category, output=text)
        )
        return self._console.redirections

    def _native_stop(self, thread: Thread, record: Fields) -> Stop:
        program = self.session.program
        names = program.gdb.attempt(f"-stack-list-variables {thread.option} --frame 0 --no-values").get("variables", ())
        frames = program.gdb.attempt(f"-stack-list-frames {thread.option} 0 4").get("stack") or [record["frame"]]
        binary = startup.binary_at(program.pid(thread), int(record["frame"]["addr"], 16))
        stack = list(map(notifications.frame, frames))
        return Stop(stack, binary, names=[each["name"] for each in names], record=record, console=program.gdb.said.text)

    def _counts(self, point: Breakpoint, thread: Thread, record: Fields) -> bool:
        return not point.is_kernels or self.workspace.counts(self._launch, point, self._native_stop(thread, record))

    def on_devenv_stop(self, arguments: requests.OneThread) -> Fields:
        """For `devenv verify`: what gdb said of a native stop, which is the evidence of a device."""
        record = self.session.record
        stop = self._native_stop(self._thread(arguments.threadId), record) if record else Stop([])
        return {"record": stop.record, "said": stop.console, "names": stop.names, "binary": str(stop.binary or "")}

    def on_modules(self, arguments: requests.Arguments) -> Fields:
        paths = [str(self._launch.cwd / path) for path in self._loaded]
        return {"modules": [{"id": path, "name": os.path.basename(path), "path": path} for path in paths]}

    def on_configurationDone(self, arguments: requests.Arguments) -> None:
        session = self.session
        if self._is_started:
            raise DebuggerError("`configurationDone` was already sent, and the program has started")
        session.program.run()
        self._is_started = True
        self.event("process", name=self._launch.program, systemProcessId=session.program.main_pid, startMethod="launch")

    def on_disconnect(self, arguments: requests.Arguments) -> None:
        self._is_over = True
        self._stack.close()

    def _set(self, path: str | None, points: Sequence[requests.Arguments]) -> Fields:
        asked = [] if self._no_debug else [point.model_dump() for point in points]
        return {"breakpoints": [point.as_dap() for point in self.session.set_breakpoints(path, asked)]}

    def on_setBreakpoints(self, arguments: requests.SetBreakpoints) -> Fields:
        if not arguments.source.path:
            raise DebuggerError("a breakpoint needs a file on disk, named in `source.path`")
        return self._set(arguments.source.path, arguments.breakpoints)

    def on_setFunctionBreakpoints(self, arguments: requests.SetFunctionBreakpoints) -> Fields:
        return self._set(None, arguments.breakpoints)

    def on_setExceptionBreakpoints(self, arguments: requests.SetExceptionBreakpoints) -> None:
        filters = [] if self._no_debug else arguments.filters
        self.session.set_exceptions(uncaught="uncaught" in filters, throw="throw" in filters)

    def on_exceptionInfo(self, arguments: requests.AnyThread) -> Fields:
        name, _, text = self.session.exception.partition(": ")
        return {"exceptionId": name, "description": text, "breakMode": "unhandled"}

    def on_threads(self, arguments: requests.Arguments) -> Fields:
        def name(thread: Thread) -> str:
            pid = self.session.program.pid(thread)
            own = "Main thread" if thread.tid == pid else f"{thread.name or 'Thread'} {thread.tid}"
            return own if pid == self.session.program.main_pid else f"{own} of process {pid}"

        return {"threads": [{"id": t.id, "name": name(t)} for t in (self._session.threads() if self._session else ())]}

    def on_stackTrace(self, arguments: requests.StackTrace) -> Fields:
        frames = self.session.stack(self._thread(arguments.threadId))
        start = arguments.startFrame
        page = frames[start : start + (arguments.levels or len(frames))]
        self._frames += page
        numbered = enumerate(page, len(self._frames) - len(page) + 1)
        return {"stackFrames": [_as_dap(*pair) for pair in numbered], "totalFrames": len(frames)}

    def on_scopes(self, arguments: requests.InFrame) -> Fields:
        return {"scopes": self.variables.scopes(self._frame(arguments.frameId))}

    def on_variables(self, arguments: requests.Variables) -> Fields:
        page = (arguments.variablesReference, arguments.start, arguments.count)
        return {"variables": self.variables.children(*page, named_only=arguments.filter == "named")}

    def on_evaluate(self, arguments: requests.Evaluate) -> Fields:
        is_input = self.session.halt is None or arguments.expression == "^D"
        if is_input and self._console and arguments.context == "repl":
            self._console.type(arguments.expression)
            return {"result": "", "variablesReference": 0}
        return self.variables.evaluate(self._frame(arguments.frameId), arguments.expression)

    def _resume(self, kind: Kind | None, thread_id: int) -> Fields:
        session = self.session
        if kind and session.halt is None:
            raise DebuggerError("the program is not stopped; pause it before a step")
        thread = self._thread(thread_id) if kind else None
        self._afterwards += [self._frames.clear, lambda: session.resume(kind, thread)]
        return {"allThreadsContinued": True}

    def on_continue(self, arguments: requests.AnyThread) -> Fields:
        return self._resume(None, arguments.threadId)

    def on_next(self, arguments: requests.OneThread) -> Fields:
        return self._resume("over", arguments.threadId)

    def on_stepIn(self, arguments: requests.OneThread) -> Fields:
        return self._resume("in", arguments.threadId)

    def on_stepOut(self, arguments: requests.OneThread) -> Fields:
        return self._resume("out", arguments.threadId)

    def on_pause(self, arguments: requests.AnyThread) -> None:
        self.session.pause()


def _error_text(error: Exception) -> str:
    if isinstance(error, DevenvError):
        return f"{error.message}; {error.hint}"
    if isinstance(error, DebuggerError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"cannot use {error.filename}: {error.strerror}; check that path"
    return "this is a bug in devenv:\n" + "".join(traceback.format_exception(error))


def _as_dap(number: int, frame: Frame) -> Fields:
    fields: Fields = {"id": number, "name": frame.function, "line": 0, "column": 0}
    if os.path.isfile(frame.file):
        hint = {"presentationHint": "deemphasize"} if frame.is_glue else {}
        fields |= {
            "line": frame.line,
            "column": 1,
            "source": {"name": os.path.basename(frame.file), "path": frame.file, **hint},
        }
    if not frame.is_python:
        fields["instructionPointerReference"] = hex(frame.pc)
    return fields | ({"presentationHint": "subtle"} if frame.is_glue else {})

"""The debug adapter's event loop, which also starts and ends the program and its sessions.

One thread takes the editors' requests and the program's events from one inbox. A watchdog thread makes sure of
`disconnect`, whatever that thread is waiting for.
"""

import contextlib
import dataclasses
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from devenv import ranks
from devenv.dap import presentation, requests, terminal
from devenv.dap.child_sessions import Offers, Relay
from devenv.dap.editor import Editor, Incoming, error_text
from devenv.dap.framing import Message
from devenv.dap.handlers import EditorSession, Launched
from devenv.launch.entry import Launch
from devenv.launch.requests import MIXED_TYPE
from devenv.mixed.process import DebuggedProcess
from devenv.mixed.program import Existing, Program, ProgramOptions
from devenv.mixed.streams import CapturedStreams
from devenv.mixed.workspace import Workspace
from devenv.target.errors import CommandRefused, DebuggerError
from devenv.target.inbox import Inbox
from devenv.target.protocol import State

_IDLE_SECONDS = 1
# After `disconnect`: when the program is killed under a request that is still running, and when the adapter just exits.
_SECONDS_UNTIL_KILL = 1
_SECONDS_UNTIL_EXIT = 5
_CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsLogPoints": True,
    "supportsFunctionBreakpoints": True,
    "supportsEvaluateForHovers": True,
    "supportsExceptionInfoRequest": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsDataBreakpoints": True,
    "supportsSetVariable": True,
    "supportsSetExpression": True,
    "supportsClipboardContext": True,
    "supportsCompletionsRequest": True,
    "completionTriggerCharacters": [".", ">"],
    "supportsStepInTargetsRequest": True,
    "supportsTerminateRequest": True,
    "supportsModulesRequest": True,
    "supportsANSIStyling": True,
}
_EXCEPTION_FILTERS = (
    {"filter": "uncaught", "label": "Uncaught Python exceptions", "default": True},
    {"filter": "throw", "label": "C++ throw", "default": False},
)
# Offered only to a project with Rust, since gdb looks for its function in every library that is loaded.
_PANIC_FILTER = {"filter": "panic", "label": "Rust panic", "default": True}


class Server:
    """Serves the editor on `reader` and `writer`, and the sessions that it opens for child processes."""

    def __init__(self, workspace: Workspace, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._workspace = workspace
        self._editor = Editor(reader, writer)
        self._inbox: Inbox[object] = Inbox()
        self._resources = contextlib.ExitStack()
        self._client = requests.Initialize()
        self._scratch: Path | None = None
        self._launched: Launched | None = None
        # This still answers once the program has ended.
        self._loaded_binaries: Callable[[], list[Path]] = list
        self._sessions: dict[Editor, EditorSession] = {}
        self._offers: Offers | None = None
        self._relay: Relay | None = None
        self._has_ended = False
        self._is_disconnecting = False
        self._has_disconnected = threading.Event()

    def serve(self) -> None:
        self._inbox.feed(self._editor.incoming(self._start_watchdog), vital=False)
        with self._resources:
            while not self._has_disconnected.is_set():
                try:
                    self._take_one_event()
                except CommandRefused as error:
                    # A thread or a process has ended under a command.
                    self._editor.log(f"devenv: {error}")
                except Exception as error:
                    if isinstance(error, DebuggerError) and self._launched and self._launched.program.recover():
                        continue
                    # The program may be left stopped with nothing to resume it, so the session cannot go on.
                    if not self._is_disconnecting:
                        self._editor.log(f"devenv: {error_text(error)}")
                    self._end()

    def _take_one_event(self) -> None:
        deadlines = [
            deadline
            for each in self._sessions.values()
            for deadline in (each.session.pause_deadline, each.kill_deadline)
            if deadline
        ]
        seconds = min(deadlines) - time.monotonic() if deadlines else _IDLE_SECONDS
        event = self._inbox.poll(lambda event: True, max(0, seconds))
        if isinstance(event, Incoming):
            self._on_message(event)
        elif event is not None and self._launched:
            self._launched.program.dispatch(event)
        elif not deadlines:
            self._explain_unbound()
        self._keep_children_without_session()
        for each in list(self._sessions.values()):
            if each.has_exited:
                self._end_session(each)
            elif each.kill_deadline and each.kill_deadline <= time.monotonic():
                self._kill(each)
            elif each.session.pause_deadline and each.session.pause_deadline <= time.monotonic():
                each.session.pause_now()

    def _explain_unbound(self) -> None:
        # A child that waits for its session has loaded code in which a breakpoint is about to bind.
        if self._offers and self._offers.are_open:
            return
        if own := self._sessions.get(self._editor):
            own.explain_unbound()

    # Requests.

    def _on_message(self, incoming: Incoming) -> None:
        editor, message = incoming.editor, incoming.message
        if isinstance(message, requests.Response):
            self._keep_children_without_session(message)
        elif isinstance(message, requests.Refused):
            editor.refuse(message, message.problem)
        elif message.command == "disconnect":
            self._disconnect(editor, message)
        elif self._relay:
            self._relay.forward(message)
        else:
            self._answer(editor, message)

    def _answer(self, editor: Editor, request: requests.Request) -> None:
        arguments, body, afterwards = request.arguments, None, None
        try:
            if isinstance(arguments, requests.LaunchArguments) and arguments.remote:
                raise CommandRefused(f"this adapter runs here; start it as `devenv dap --remote {arguments.remote}`")
            if isinstance(arguments, requests.Initialize):
                self._require_no_launch(request)
                self._client, body = arguments, self._capabilities()
            elif isinstance(arguments, requests.AttachArguments) and (child := arguments.devenvChild):
                if editor is self._editor:
                    self._require_no_launch(request)
                    self._relay = Relay(editor, child)
                    self._relay.forward(request)
                    return
                self._open_child_session(editor, child.pid)
            elif isinstance(arguments, requests.AttachArguments):
                self._require_no_launch(request)
                self._attach(arguments)
            elif isinstance(arguments, requests.LaunchArguments):
                self._require_no_launch(request)
                self._launch(arguments)
            elif request.command == "modules":
                body = {"modules": [presentation.of_module(path) for path in self._loaded_binaries()]}
            elif request.command == "threads" and editor not in self._sessions:
                body = {"threads": []}
            else:
                body, afterwards = self._session_of(editor).handle(request)
        except Exception as error:
            editor.refuse(request, error_text(error))
            # A debugger that has ended sends an event of its own, which ends its session.
            return
        editor.respond(request, body)
        if request.command in ("launch", "attach"):
            editor.event("initialized")
        if afterwards:
            afterwards()

    def _capabilities(self) -> Message:
        filters = [*_EXCEPTION_FILTERS, _PANIC_FILTER] if self._workspace.has_rust else list(_EXCEPTION_FILTERS)
        return {**_CAPABILITIES, "exceptionBreakpointFilters": filters}

    def _session_of(self, editor: Editor) -> EditorSession:
        if session := self._sessions.get(editor):
            return session
        if self._has_ended or editor is not self._editor:
            raise CommandRefused("no program is running: the session has ended")
        raise CommandRefused("no program is running; send `launch` or `attach` first")

    def _require_no_launch(self, request: requests.Request) -> None:
        if self._launched or self._has_ended:
            raise CommandRefused(
                f"`{request.command}` cannot follow a launch; start another `devenv dap` for a new session"
            )

    # Starting.

    def _make_scratch(self) -> Path:
        self._scratch = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="devenv-")))
        return self._scratch

    def _attach(self, arguments: requests.AttachArguments) -> None:
        launch = self._workspace.debugger_only(arguments.debugger)
        existing = Existing(arguments.processId or 0, launch.cwd / arguments.coreFile if arguments.coreFile else None)
        options = ProgramOptions(self._make_scratch(), existing=existing)
        program = self._resources.enter_context(Program(launch, self._workspace.glue, self._inbox, options))
        self._launched = Launched(self._client, launch, arguments, program, None)
        self._loaded_binaries = lambda: program.loaded
        self._open_session(self._editor, program.root)
        for warning in filter(None, (*program.warnings, self._workspace.warning())):
            self._editor.event("output", category="important", output=f"warning: {warning}\n")

    def _launch(self, arguments: requests.LaunchArguments) -> None:
        launch = self._workspace.launch(arguments.model_dump(exclude_unset=True))
        scratch = self._make_scratch()
        debug_console = None
        redirections = self._borrow_terminal(launch, arguments, scratch)
        if redirections is None:
            debug_console = CapturedStreams(scratch, self._show_output)
            redirections = debug_console.redirections
            if not self._client.supportsANSIStyling:
                launch = dataclasses.replace(launch, env={**launch.env, "TERM": "dumb"})
        options = ProgramOptions(scratch, redirections, follow_children=arguments.followChildren)
        # The build is looked at while gdb starts.
        with ThreadPoolExecutor(1) as background:
            looked_at_build = background.submit(self._workspace.warning)
            program = self._resources.enter_context(Program(launch, self._workspace.glue, self._inbox, options))
        self._launched = Launched(self._client, launch, arguments, program, debug_console)
        if debug_console is None:
            terminal.forward_signals(scratch, program.signal_foreground)
        self._loaded_binaries = lambda: program.loaded
        self._open_session(self._editor, program.root)
        # Neovim has a type of its own for each workspace's adapter, and that starts only the entries that it knows.
        if self._client.supportsStartDebuggingRequest and arguments.type == MIXED_TYPE:
            self._offers = self._resources.enter_context(contextlib.closing(Offers(self._editor, scratch, self._inbox)))
            program.on_new_child = self._offers.make
        if launch.is_in_job:
            self._editor.log(ranks.TIMEOUT_ADVICE)
        if warning := looked_at_build.result():
            self._editor.event("output", category="important", output=f"warning: {warning}\n")

    def _show_output(self, category: str, text: str) -> None:
        self._editor.event("output", category=category, output=text)

    def _borrow_terminal(self, launch: Launch, arguments: requests.LaunchArguments, scratch: Path) -> str | None:
        """The redirections to one of the editor's terminals. None if the program is to use the debug console."""

        def run(command: list[str]) -> None:
            asked = {"kind": "integrated", "title": "devenv", "cwd": str(launch.cwd), "args": command}
            self._editor.request("runInTerminal", asked)

        can_borrow = self._workspace.has_terminals and self._client.supportsRunInTerminalRequest
        if can_borrow and arguments.console == "integratedTerminal":
            return terminal.borrow_terminal(scratch, run)
        return None

    def _open_session(self, editor: Editor, process: DebuggedProcess) -> None:
        assert self._launched is not None
        opened = self._sessions[editor] = EditorSession(editor, self._workspace, self._launched, process)
        if editor is not self._editor:
            opened.parent = self._sessions[self._editor]
        self._launched.program.assign(process, opened.session)

    def _open_child_session(self, editor: Editor, pid: int) -> None:
        if self._offers is None or editor in self._sessions:
            raise CommandRefused(f"process {pid} is not waiting for a session")
        child = self._offers.accept(pid)
        if child.target.state is not State.STOPPED:
            raise CommandRefused(f"process {pid} has ended")
        self._open_session(editor, child)

    def _keep_children_without_session(self, response: requests.Response | None = None) -> None:
        """A child for which the editor opens no session joins its parent's."""
        if self._offers is None or self._launched is None:
            return
        program = self._launched.program
        for child in self._offers.take_failed(response):
            if child.target.state is State.STOPPED:
                program.assign(child, program.main_controller)

    # Ending.

    def _kill(self, session: EditorSession) -> None:
        session.kill_deadline = None
        if session.editor is self._editor:
            # Ending the session alone would let an attached process run on.
            if session.process.target.state in (State.RUNNING, State.STOPPED):
                session.process.target.send_signal(signal.SIGKILL)
            self._end()
        else:
            session.process.target.send_signal(signal.SIGKILL)
            session.session.resume()

    def _end_session(self, session: EditorSession) -> None:
        if session.editor is self._editor:
            self._end()
        else:
            del self._sessions[session.editor]
            session.editor.event("terminated")

    def _end(self) -> None:
        """Kill the program and its debuggers, and tell the editors, which are left to disconnect."""
        editors = dict.fromkeys((*self._sessions, self._editor))
        self._launched, self._offers, self._sessions, self._has_ended = None, None, {}, True
        try:
            self._resources.close()
        finally:
            for editor in reversed(editors):
                editor.event("terminated")

    def _disconnect(self, editor: Editor, request: requests.Request) -> None:
        """The main session takes a launched program with it. An attached one runs on, and so does a child."""
        try:
            if editor is self._editor:
                self._resources.close()
            elif session := self._sessions.pop(editor, None):
                session.session.detach()
        finally:
            editor.respond(request)
            if editor is self._editor:
                self._has_disconnected.set()

    def _start_watchdog(self, disconnect: requests.Request) -> None:
        if not self._is_disconnecting:
            self._is_disconnecting = True
            threading.Thread(target=self._force_disconnect, args=(disconnect,), daemon=True).start()

    def _force_disconnect(self, request: requests.Request) -> None:
        if self._has_disconnected.wait(_SECONDS_UNTIL_KILL):
            return
        if launched := self._launched:
            launched.program.kill()
        if self._has_disconnected.wait(_SECONDS_UNTIL_EXIT):
            return
        # The guard process kills whatever devenv leaves behind.
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        self._editor.respond(request)
        os._exit(0)

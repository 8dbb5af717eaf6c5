"""Runs the program from one prompt to the next, and reports what happens on the way."""

import functools
import logging
import signal
import time
from collections.abc import Callable

from devenv.mixed import interrupts
from devenv.mixed.breakpoints import Breakpoint, Breakpoints
from devenv.mixed.process import DebuggedProcess, ProcessThread
from devenv.mixed.program import Program
from devenv.mixed.session import Session
from devenv.mixed.stops import ShownStop
from devenv.mixed.watchpoints import Watchpoint
from devenv.mixed.workspace import Workspace
from devenv.prompt import text
from devenv.target.errors import CommandRefused, DebuggerError
from devenv.target.protocol import Catch, Motion

_logger = logging.getLogger(__name__)

_IDLE_SECONDS = 1


class Runner:
    """The `SessionListener` of a terminal. All of the program's processes are in its one session."""

    def __init__(self, program: Program, workspace: Workspace, say: Callable[[str], None]) -> None:
        self.log = say
        self.exit_status: int | None = None
        self._program = program
        self._workspace = workspace
        accepts = functools.partial(workspace.accepts_stop, program.launch)
        self.session = Session(program, Breakpoints(program.launch), self, accepts, show_glue=False)
        program.assign(program.root, self.session)
        self.session.set_exceptions(uncaught=True, native={Catch.RUST_PANIC} if workspace.has_rust else set())

    def run(self, motion: Motion, thread: ProcessThread | None) -> None:
        """Return at the next stop, or at the program's end. Ctrl+C pauses it. A first step stops on entry."""
        while self._program.inbox.poll(lambda event: isinstance(event, interrupts.Interrupt), 0):
            _logger.debug("a Ctrl+C came too late for the last run")
        with interrupts.as_events(self._program.inbox, signal.SIGINT):
            if self.session.has_started:
                self.session.resume(motion, thread)
            else:
                self.session.start(stop_on_entry=motion is not Motion.CONTINUE)
            while self.session.stop is None and self.exit_status is None:
                try:
                    self._take_one_event()
                except CommandRefused as error:
                    # A thread or a process has ended under a command.
                    self.log(f"devenv: {error}")
                except DebuggerError:
                    if not self._program.recover():
                        raise

    def _take_one_event(self) -> None:
        session = self.session
        seconds = session.pause_deadline - time.monotonic() if session.pause_deadline else _IDLE_SECONDS
        event = self._program.inbox.poll(lambda event: True, max(0, seconds))
        if isinstance(event, interrupts.Interrupt):
            session.pause()
        else:
            self._program.dispatch(event)
        if session.pause_deadline and session.pause_deadline <= time.monotonic():
            session.pause_now()

    def on_stopped(self, stop: ShownStop) -> None:
        """`run` returns, and the prompt shows the stop."""

    def on_breakpoint_changed(self, point: Breakpoint) -> None:
        if not point.is_verified and not point.is_pending:
            self.log(text.of_breakpoint(point))

    def on_watchpoint_ended(self, point: Watchpoint) -> None:
        """The prompt sets no watchpoints."""

    def on_process_exited(self, process: DebuggedProcess) -> None:
        program = self._program
        if process is not program.root or process.target.exit_status is None:
            return
        self.exit_status = process.target.exit_status.shell_code
        for point in self.session.breakpoints:
            if point.is_pending:
                cause = self._workspace.why_unbound(program.launch, point, program.loaded, has_ended=True)
                point.message = cause or point.message
                self.log(text.of_breakpoint(point))
        self.log(f"The program ended with status {self.exit_status}")

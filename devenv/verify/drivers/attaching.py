"""The drivers for an `attach` entry. debugpy starts the program, and holds it until the breakpoints are set."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from devenv.dap import client
from devenv.errors import UsageError
from devenv.launch.entry import Attachment, Launch
from devenv.log import suppress
from devenv.target import procfs, ptrace, startup, tree
from devenv.target.errors import CommandRefused, DebuggerError
from devenv.target.inbox import Tail
from devenv.target.protocol import Attach, TargetOptions
from devenv.verify.drivers.base import Driver, PendingCheck
from devenv.verify.drivers.gdb import GdbDriver
from devenv.verify.drivers.lldb import LldbDriver


class HeldProgram:
    """A program under debugpy that has not run its first line. It is killed when the driver's run ends."""

    def __init__(self, driver: Driver) -> None:
        launch = _attachment(driver.launch).python
        # This raises if the entry's folder or program is missing.
        startup.argv(launch)
        self.output = Tail()
        connecting = client.connect(launch.debugger_command, os.environ, driver.timeout, self.output)
        self._adapter = driver.resources.enter_context(connecting)
        self._is_released = False
        self._adapter.begin("launch", _launch_arguments(launch))
        self.pid: int = self._adapter.call("pydevdSystemInfo")["process"]["pid"]
        self.binary = procfs.link(self.pid, "exe")

    def release(self) -> None:
        """Let the program begin as soon as the native debugger resumes it."""
        if not self._is_released:
            self._is_released = True
            self._adapter.send("configurationDone", {})
            threading.Thread(target=self._pass_python_stops, daemon=True).start()

    def _pass_python_stops(self) -> None:
        """Press Continue whenever debugpy stops, as it does at `breakpoint()`."""
        self._adapter.inbox.deadline.extend(None)
        with suppress(DebuggerError, OSError, ValueError):
            while True:
                message = self._adapter.inbox.take()
                if message.get("event") == "stopped":
                    self._adapter.send("continue", {"threadId": message["body"]["threadId"]})


def _attachment(launch: Launch) -> Attachment:
    assert launch.attachment is not None
    return launch.attachment


def _launch_arguments(launch: Launch) -> dict[str, object]:
    return {
        **launch.options,
        "name": launch.name,
        "python": startup.find_program(launch.program, launch),
        "args": launch.args,
        "cwd": str(launch.cwd),
        "env": {**dict.fromkeys(os.environ), **launch.env},
        "console": "internalConsole",
        "stopOnEntry": False,
        # A child would wait for a session of its own.
        "subProcess": False,
    }


@contextlib.contextmanager
def _explaining_yama() -> Iterator[None]:
    """Yama lets a debugger trace only its own descendants, and the editor's is refused just as this one is."""
    try:
        yield
    except CommandRefused as error:
        if ptrace.yama_scope() in (1, 2) and "not permitted" in str(error):
            message = f"Yama's ptrace_scope is {ptrace.yama_scope()}, so the debugger may not attach: {error}"
            raise UsageError(message, hint="run `sudo sysctl kernel.yama.ptrace_scope=0`") from None
        raise


class GdbAttachDriver(GdbDriver):
    def start(self) -> None:
        launch = self.launch
        scratch = Path(self.resources.enter_context(tempfile.TemporaryDirectory(prefix="devenv-")))
        self._program = HeldProgram(self)
        self.output = self._program.output
        options = TargetOptions(launch.debugger_command, launch.cwd, scratch, self.deadline.remaining, launch.setup)
        origin = Attach(self._program.pid, program=_attachment(launch).symbols)
        with _explaining_yama():
            self._tree = self.resources.enter_context(tree.open_alone(origin, options, self._on_event))
        # A detach would let the program run on for a moment.
        self.resources.callback(self._tree.kill)
        self.resources.callback(self._record_run)
        self._stopped = self._tree.root
        for check, refusal in self._set_breakpoints(self._tree.root).items():
            check.refusal, check.is_done = refusal, True

    def run_to_stop(self) -> list[PendingCheck] | None:
        self._program.release()
        return super().run_to_stop()

    def finish(self) -> None:
        """Given the wrong binary, gdb finds the right one only if both have a build id. Else it sees no library."""
        super().finish()
        named, running = _attachment(self.launch).symbols, self._program.binary
        if named and running and not named.samefile(running) and not any(check.stop for check in self.checks):
            message = f"it never stopped, and the attach entry's `program` is {named}, while the process runs {running}"
            raise UsageError(message, hint=f"set `program` to {running}")


class LldbAttachDriver(LldbDriver):
    def start(self) -> None:
        self._program = HeldProgram(self)
        self.output = self._program.output
        arguments: dict[str, object] = {"pid": self._program.pid}
        if symbols := _attachment(self.launch).symbols:
            arguments["program"] = str(symbols)
        with _explaining_yama():
            self.open_session("attach", arguments)

    def run_to_stop(self) -> list[PendingCheck] | None:
        self._program.release()
        return super().run_to_stop()

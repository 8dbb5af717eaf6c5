"""The driver for debugpy."""

import contextlib
import os
import socket
from collections.abc import Sequence

from devenv.dap import client
from devenv.dap.framing import Message
from devenv.launch.entry import Launch
from devenv.log import suppress
from devenv.target import procfs, startup
from devenv.target.errors import DebuggerError
from devenv.target.values import Stop
from devenv.verify import probe
from devenv.verify.drivers.adapter import AdapterDriver
from devenv.verify.drivers.base import PendingCheck

_PRESENTATION = {"special": "hide", "function": "hide", "class": "hide", "protected": "inline"}


class DebugpyDriver(AdapterDriver):
    """With several checks, a line has one breakpoint. It stops for any of them, and each then tests its condition."""

    def __init__(self, launch: Launch, checks: Sequence[PendingCheck], resources: contextlib.ExitStack) -> None:
        super().__init__(launch, checks, resources)
        self._pids: dict[client.Connection, int] = {}
        self._is_batch = len(checks) > 1
        if self._is_batch:
            # A stop does not tell which function breakpoint it is for, so such a check gets a run of its own.
            for check in checks:
                check.is_done = check.request.file is None

    def start(self) -> None:
        launch = self.launch
        # This raises if the entry's folder or program is missing.
        startup.argv(launch)
        files = [check.request.file for check in self.checks if check.request.file]
        env = self.resources.enter_context(probe.installed(launch.env, self.run, files=files))
        self._child_sockets = self.resources.enter_context(contextlib.ExitStack())
        arguments = {
            **launch.options,
            "name": launch.name,
            "python": startup.find_program(launch.program, launch),
            "args": launch.args,
            "cwd": str(launch.cwd),
            "env": {**dict.fromkeys(os.environ), **env},
            # There is no editor to lend a terminal.
            "console": "internalConsole",
            "subProcess": self.follows_children or launch.debugs_python_children,
            "stopOnEntry": False,
            "variablePresentation": _PRESENTATION,
        }
        self.connect(os.environ, self.output)
        self.begin(self.adapter, "launch", arguments)

    def on_event(self, session: client.Connection, name: str, body: Message) -> None:
        if name == "process":
            self._pids[session] = body["systemProcessId"]
        elif name == "debugpyAttach":
            self._attach_child(body)

    def _attach_child(self, arguments: Message) -> None:
        """Open the session that a child waits for. The child may end at any moment."""
        with suppress(DebuggerError, ConnectionError):
            address = (arguments["connect"]["host"], arguments["connect"]["port"])
            link = self._child_sockets.enter_context(socket.create_connection(address))
            streams = (link.makefile("rb"), link.makefile("wb"))
            self.begin(client.Connection(*streams, self.adapter.inbox, self.output, vital=False), "attach", arguments)

    def set_breakpoints(self, session: client.Connection) -> None:
        if not self._is_batch:
            super().set_breakpoints(session)
            return
        for file in {check.request.file for check in self.checks if check.request.file}:
            conditions: dict[int, list[str]] = {}
            for check in self.waiting:
                if check.request.file == file:
                    conditions.setdefault(check.request.line, []).append(f"({self.condition(check) or True})")
            points = [{"line": line, "condition": " or ".join(each)} for line, each in conditions.items()]
            session.call("setBreakpoints", source={"path": str(file)}, breakpoints=points)

    def checks_at(self, event: Message) -> list[PendingCheck]:
        checks = super().checks_at(event)
        if not self._is_batch or not checks:
            return checks
        (here,) = self.read_frames(1)
        at_line = [check for check in checks if (check.request.file, check.request.line) == (here.file, here.line)]
        return [check for check in at_line if self._may_hold(self.condition(check))]

    def _may_hold(self, condition: str) -> bool:
        return not condition or self.evaluate(f"bool({condition})").text != "False"

    def complete(self, stop: Stop) -> None:
        """debugpy knows nothing of native code, but what a line of Python sees may have come from it."""
        for binary in procfs.binaries(self._pids.get(self.stopped, 0)):
            self.run.load(binary)

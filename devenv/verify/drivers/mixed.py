"""The driver for devenv's own debug adapter, which it runs as an editor does."""

import os
from pathlib import Path

from devenv.dap import client
from devenv.log import suppress
from devenv.target.errors import DebuggerError
from devenv.target.values import Stop
from devenv.verify.drivers.adapter import AdapterDriver

_SECONDS_TO_DISCONNECT = 5


class MixedDriver(AdapterDriver):
    def start(self) -> None:
        launch = self.launch
        arguments = {
            **launch.options,
            "args": launch.args,
            "cwd": str(launch.cwd),
            "env": {**dict.fromkeys(os.environ), **launch.env},
            "console": "internalConsole",
            "stopOnEntry": False,
            "devenvNativeFunctions": True,
        }
        if launch.rank is not None:
            arguments["rank"] = launch.rank
        self.connect(os.environ, self.output)
        self.resources.callback(self._disconnect)
        self.begin(self.adapter, "launch", arguments)
        # This ends the program's input.
        self.adapter.send("evaluate", {"expression": "^D", "context": "repl"})

    def configure(self, session: client.Connection) -> None:
        session.call("setExceptionBreakpoints", filters=[])

    def complete(self, stop: Stop) -> None:
        facts = self.stopped.call("devenv/stop", threadId=self.thread)
        stop.record, stop.console = facts["record"], facts["said"]
        stop.binary = Path(facts["binary"]) if facts["binary"] else None
        stop.names += facts["names"]

    def _disconnect(self) -> None:
        """Ask what the program has loaded, and give the adapter the time to end its debuggers."""
        self.deadline.extend(_SECONDS_TO_DISCONNECT)
        with suppress(DebuggerError, TimeoutError):
            for module in self.adapter.call("modules")["modules"]:
                self.run.load(Path(module["path"]))
            self.adapter.call("disconnect")

"""Runs a launch entry under `devenv dap`, to one breakpoint."""

import os
from pathlib import Path

from devenv.dap import client
from devenv.launch.entry import Launch
from devenv.target.errors import DebuggerError
from devenv.target.inbox import Tail
from devenv.target.values import Stop
from devenv.verify.drivers.adapter import AdapterRun, Fields
from devenv.verify.observation import Observation, Request, noting_faults


def observe(launch: Launch, request: Request) -> Observation:
    seen, output = Observation(), Tail()
    arguments = {
        **launch.options,
        "args": launch.args,
        "cwd": str(launch.cwd),
        "env": {**dict.fromkeys(os.environ), **launch.env},
        "console": "internalConsole",
    }
    run = _Run(request, seen)
    with noting_faults(seen), client.connect(launch.debugger_command, os.environ, request.timeout, output) as adapter:
        try:
            run.start(adapter, "launch", arguments)
            adapter.send("evaluate", {"expression": "^D", "context": "repl"})
            run.wait(adapter)
        finally:
            run.finish(adapter)
    seen.output = output.text
    return seen


class _Run(AdapterRun):
    def prepare(self, adapter: client.Connection) -> None:
        adapter.call("setExceptionBreakpoints", filters=[])

    def notice(self, source: client.Connection, kind: str, body: Fields) -> None:
        if kind == "module":
            self.seen.load(Path(body["module"]["path"]))

    def complete(self, source: client.Connection, thread: int, top: Fields, stop: Stop) -> None:
        facts = source.call("devenv/stop", threadId=thread)
        stop.record, stop.console = facts["record"], facts["said"]
        stop.binary = Path(facts["binary"]) if facts["binary"] else None
        stop.names += facts["names"]

    def finish(self, adapter: client.Connection) -> None:
        """gdb is in a session of its own, so the adapter is given the time to end it."""
        adapter.inbox.extend(5)
        try:
            for module in adapter.call("modules")["modules"]:
                self.notice(adapter, "module", {"module": module})
            adapter.call("disconnect")
        except (DebuggerError, TimeoutError):
            pass

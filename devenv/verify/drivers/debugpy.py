"""Runs a launch entry under debugpy, over DAP, to one breakpoint."""

import contextlib
import dataclasses
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from devenv import data
from devenv.dap import client
from devenv.launch.entry import Launch
from devenv.target import startup
from devenv.target.errors import DebuggerError
from devenv.target.inbox import Tail
from devenv.target.values import Stop
from devenv.verify.drivers.adapter import AdapterRun, Fields, frame
from devenv.verify.observation import Observation, Request, noting_faults

_PRESENTATION = {"special": "hide", "function": "hide", "class": "hide", "protected": "inline"}


def observe(launch: Launch, request: Request) -> Observation:
    seen = Observation()
    _launch(launch, request, seen, lambda children: _Run(request, seen, children))
    return seen


def observe_all(launch: Launch, requests: Sequence[Request]) -> list[Observation]:
    """Only each request's first stop is filled in."""
    runs = [AdapterRun(request, Observation()) for request in requests]
    longest, shared = max(requests, key=lambda request: request.timeout), Observation()
    _launch(launch, longest, shared, lambda children: _Runs(runs, longest, shared, children))
    return [dataclasses.replace(run.seen, output=shared.output, loaded=shared.loaded) for run in runs]


def _launch(
    launch: Launch, request: Request, seen: Observation, make: Callable[[contextlib.ExitStack], AdapterRun]
) -> None:
    startup.argv(launch)
    output = Tail()
    with _probe(launch, seen) as variables, contextlib.ExitStack() as children:
        arguments = {
            **launch.options,
            "name": launch.name,
            "python": startup.find_program(launch.program, launch),
            "args": launch.args,
            "cwd": str(launch.cwd),
            "env": {**dict.fromkeys(os.environ), **variables},
            # There is no editor to lend a terminal.
            "console": "internalConsole",
            "subProcess": request.follow_children or follows_children(launch),
            "stopOnEntry": False,
            "variablePresentation": _PRESENTATION,
        }
        run = make(children)
        with (
            noting_faults(seen),
            client.connect(launch.debugger_command, os.environ, request.timeout, output) as adapter,
        ):
            run.start(adapter, "launch", arguments)
            run.wait(adapter)
    seen.output = output.text


def follows_children(launch: Launch) -> bool:
    """An editor debugs Python's children too, unless the entry says otherwise."""
    return launch.options.get("subProcess") is not False


class _Run(AdapterRun):
    def __init__(self, request: Request, seen: Observation, children: contextlib.ExitStack) -> None:
        super().__init__(request, seen)
        self.children = children
        self.pids: dict[client.Connection, int] = {}

    def complete(self, source: client.Connection, thread: int, top: Fields, stop: Stop) -> None:
        """debugpy knows nothing of native code, but what a line of Python sees may have come from it."""
        for binary in startup.binaries_of(self.pids.get(source, 0)):
            self.seen.load(binary)

    def notice(self, source: client.Connection, kind: str, body: Fields) -> None:
        """Each child waits for a session of its own."""
        if kind == "process":
            self.pids[source] = body["systemProcessId"]
        if kind != "debugpyAttach":
            return
        with contextlib.suppress(DebuggerError, ConnectionError):
            link = self.children.enter_context(
                socket.create_connection((body["connect"]["host"], body["connect"]["port"]))
            )
            child = client.Connection(
                link.makefile("rb"), link.makefile("wb"), source.inbox, source.output, vital=False
            )
            self.start(child, "attach", body)


class _Runs(_Run):
    """A line has one breakpoint. It stops for any of its requests, and each then tests its own condition."""

    def __init__(
        self, runs: list[AdapterRun], request: Request, seen: Observation, children: contextlib.ExitStack
    ) -> None:
        super().__init__(request, seen, children)
        self.waiting = [run for run in runs if run.request.file]
        self.files = {run.request.file for run in self.waiting}

    def set_breakpoints(self, adapter: client.Connection) -> None:
        for file in self.files:
            lines: dict[int, list[str]] = {}
            for run in (run for run in self.waiting if run.request.file == file):
                lines.setdefault(run.request.line, []).append(f"({run.condition or True})")
            points = [{"line": line, "condition": " or ".join(conditions)} for line, conditions in lines.items()]
            adapter.call("setBreakpoints", source={"path": str(file)}, breakpoints=points)

    def inspect(self, source: client.Connection, thread: int, adapter: client.Connection) -> bool:
        top = source.call("stackTrace", threadId=thread, levels=1)["stackFrames"][0]
        here = frame(top)
        self.complete(source, thread, top, Stop([here]))
        for run in [run for run in self.waiting if (run.request.file, run.request.line) == (here.file, here.line)]:
            if not run.condition or run.evaluate(source, top["id"], f"bool({run.condition})").text != "False":
                run.inspect(source, thread, adapter)
                self.waiting.remove(run)
        self.set_breakpoints(source)
        return not self.waiting


@contextlib.contextmanager
def _probe(launch: Launch, seen: Observation) -> Iterator[dict[str, str]]:
    """The program's variables, with those that make its Python load our probe. The probe takes them out again."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        shutil.copy(data.SCRIPTS / "probe.py", Path(scratch, "sitecustomize.py"))
        log = Path(scratch, "log")
        log.touch()
        own = [launch.env["PYTHONPATH"]] if "PYTHONPATH" in launch.env else []
        yield {**launch.env, "PYTHONPATH": os.pathsep.join((scratch, *own))}
        for kind, _, text in (os.fsdecode(note).partition(" ") for note in log.read_bytes().split(b"\0")):
            if kind == "file":
                seen.load(Path(text))
            elif kind == "child":
                seen.children += 1
            elif kind:
                seen.remarks.setdefault(kind, text)

"""The socket that the agents call, and their messages. `injected/agent/link.py` is the other end."""

import contextlib
import itertools
import marshal
import shutil
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from devenv import data
from devenv.injected.cpython.layouts import Build
from devenv.log import suppress
from devenv.target.inbox import Inbox

_REQUEST_NUMBERS = itertools.count(1)
_SIZE_BYTES = 4
# The version of marshal's format that every supported Python reads.
_MARSHAL_VERSION = 4
_BACKLOG = 128


class AgentLink:
    """One socket connection from a thread of an agent. The thread waits on it for requests."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    def messages(self) -> Iterator["AgentMessage"]:
        with self._socket, self._socket.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(_SIZE_BYTES), "little"):
                with suppress(EOFError):
                    fields = marshal.loads(stream.read(size))
                    yield _MESSAGES[fields.pop("kind")](link=self, **fields)

    def send(self, action: str, **arguments: object) -> int:
        """Send a request without waiting, and return the number that its answer will have."""
        number = next(_REQUEST_NUMBERS)
        body = marshal.dumps({"action": action, "arguments": arguments, "number": number}, _MARSHAL_VERSION)
        # A process may end at any moment.
        with suppress(OSError):
            self._socket.sendall(len(body).to_bytes(_SIZE_BYTES, "little") + body)
        return number

    def leave(self) -> None:
        """Let the thread go back to the program."""
        self.send("leave")


@dataclass(frozen=True)
class AgentMessage:
    """A message from one thread of one process."""

    link: AgentLink
    pid: int
    tid: int


@dataclass(frozen=True)
class Hello(AgentMessage):
    """An agent has started, in a new process or after an `exec`."""

    version: tuple[int, int]
    has_gil: bool
    # The address of `_PyRuntime`.
    runtime: int
    cwd: str
    standard_library: str
    # The signal whose handler takes requests at a native stop.
    signal: int
    # It was loaded into a process that was already running.
    is_attached: bool
    has_other_threads: bool

    @property
    def build(self) -> Build:
        return Build(*self.version, is_free_threaded=not self.has_gil)


@dataclass(frozen=True)
class Unsupported(AgentMessage):
    """A Python has started in which the agent cannot run."""

    name: str


@dataclass(frozen=True)
class OtherCopies(AgentMessage):
    """The files with breakpoints whose modules were imported from elsewhere, each with the file that was."""

    files: dict[str, str]


@dataclass(frozen=True)
class HelperStarted(AgentMessage):
    """One of the agent's own threads is ready. The listener takes settings, and the worker evaluates."""

    role: Literal["listener", "worker"]


@dataclass(frozen=True)
class HandlerEntered(AgentMessage):
    """A thread has entered the agent's signal handler."""


@dataclass(frozen=True)
class PythonStop(AgentMessage):
    """A thread has stopped in Python code."""

    reason: Literal["breakpoint", "step", "call", "pause", "exception"]
    # Where the breakpoint or the syntax error is.
    file: str = ""
    line: int = 0
    # The ids of the breakpoints, or the number of the step.
    numbers: tuple[int, ...] = ()
    # The names of those breakpoints that are on functions.
    functions: tuple[str, ...] = ()
    exception: tuple[str, str] = ("", "")
    # The address and line of each frame in an uncaught exception's traceback, innermost first.
    traceback: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class LineReached(AgentMessage):
    """A line of the user's Python is about to run for the first time."""


@dataclass(frozen=True)
class LogMessage(AgentMessage):
    text: str


@dataclass(frozen=True)
class Answer(AgentMessage):
    """The result of a request, or the exception that it raised."""

    number: int
    result: Any = None
    error: str | None = None
    was_aborted: bool = False


_MESSAGES: dict[str, type[AgentMessage]] = {
    "hello": Hello,
    "unsupported": Unsupported,
    "copies": OtherCopies,
    "helper": HelperStarted,
    "handler": HandlerEntered,
    "stop": PythonStop,
    "line": LineReached,
    "log": LogMessage,
    "answer": Answer,
}


@contextlib.contextmanager
def listening(folder: Path, inbox: Inbox[object]) -> Iterator[None]:
    """Put the agent and its socket in `folder`, which is to come first in PYTHONPATH. Messages go to the inbox."""
    shutil.copytree(data.INJECTED / "agent", folder / "_devenv_agent", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(data.SCRIPTS / "start_agent.py", folder / "sitecustomize.py")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(folder / "socket"))
        server.listen(_BACKLOG)

        def accept() -> None:
            with suppress(OSError):
                while True:
                    inbox.feed(AgentLink(server.accept()[0]).messages(), vital=False)

        threading.Thread(target=accept, daemon=True).start()
        yield

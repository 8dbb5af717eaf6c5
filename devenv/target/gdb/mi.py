"""A GDB/MI connection."""

import contextlib
import itertools
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from pygdbmi.gdbmiparser import parse_response

from devenv import process
from devenv.errors import ProvisionError
from devenv.target.errors import DebuggerError, DebuggerGone, FailureKind
from devenv.target.inbox import Inbox, Message, Tail

_STREAMS = ("console", "log", "output", "target")
_AWAITED = ("stopped", "thread-group-exited")

Watcher = Callable[[Message], None]


def quote(text: object) -> str:
    escaped = str(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'


def _transcribe(line: str) -> None:
    if path := os.environ.get("DEVENV_DEBUG_TRANSCRIPT"):
        with contextlib.suppress(OSError), open(path, "a", errors="replace") as transcript:
            print(line, file=transcript)


class Connection:
    def __init__(
        self, debugger: "subprocess.Popen[bytes]", inbox: Inbox, watch: Watcher | None, awaited: Sequence[str]
    ) -> None:
        self._debugger = debugger
        self._watch = watch
        self._tokens = itertools.count(1)
        self.said = Tail()
        self._awaited = awaited
        self.inbox = inbox
        inbox.last_words = lambda: self.said.text
        self.inbox.feed(self._records())

    def _records(self) -> Iterator[Message]:
        for line in self._debugger.stdout or ():
            text = line.decode(errors="replace").rstrip("\r\n")
            _transcribe(text)
            try:
                record = parse_response(text)
            except ValueError:
                # pygdbmi takes octal escapes for UTF-8, which a program's memory need not be.
                record = parse_response(text.replace("\\\\", "\0").replace("\\", "\\\\").replace("\0", "\\\\"))
            if self._watch and record["type"] in ("notify", "console", "log"):
                self._watch(record)
            if record["type"] in _STREAMS:
                self.said.add(f"{record['payload']}" + "\n" * (record["type"] == "output"))
            elif record["type"] == "result" or record["message"] in self._awaited:
                yield record

    def send(self, command: str) -> dict[str, Any]:
        """Run an MI command, or a console command, and return its results."""
        if not command.startswith("-"):
            command = f"-interpreter-exec console {quote(command)}"
        token = next(self._tokens)
        _transcribe(f"{token}{command}")
        assert self._debugger.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            self._debugger.stdin.write(os.fsencode(f"{token}{command}\n"))
            self._debugger.stdin.flush()
        reply = self.inbox.take(lambda record: record["type"] == "result" and record["token"] == token)
        results: dict[str, Any] = reply["payload"] or {}
        if reply["message"] == "error":
            raise DebuggerError(results.get("msg", "error"))
        return results

    def attempt(self, command: str) -> dict[str, Any]:
        """Like `send`, but a refusal gives no results."""
        try:
            return self.send(command)
        except DebuggerGone:
            raise
        except DebuggerError:
            return {}

    def event(self) -> tuple[str, dict[str, Any]]:
        """The next stop or exit."""
        record = self.inbox.take(lambda record: record["type"] == "notify")
        return record["message"], record["payload"] or {}


@contextlib.contextmanager
def connect(
    debugger: Sequence[str],
    environ: Mapping[str, str],
    timeout: float | None,
    watch: Watcher | None = None,
    *,
    inbox: Inbox | None = None,
    awaited: Sequence[str] = _AWAITED,
) -> Iterator[Connection]:
    """`watch` sees every notification, and the `awaited` kinds also go to the inbox."""
    # gdb's own Python must not see the program's, and its start-up shell must be one that it can quote for.
    variables = {name: value for name, value in environ.items() if not name.startswith("PYTHON")}
    command = process.Command((*debugger, "--interpreter=mi", "-q"), env=variables | {"SHELL": "/bin/sh"})
    with contextlib.ExitStack() as stack:
        try:
            started = stack.enter_context(process.spawn(command, stdin=subprocess.PIPE))
        except ProvisionError as error:
            raise DebuggerGone(error.message, FailureKind.NOT_INSTALLED) from None
        yield Connection(started, inbox or Inbox(timeout, str), watch, awaited)

"""A GDB/MI connection, in which every command has a deadline.

One thread sends commands. A background thread reads gdb's output, and passes each record to the listener.
"""

import contextlib
import enum
import functools
import itertools
import logging
import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pygdbmi.gdbmiparser import parse_response

from devenv import process
from devenv.errors import ProvisionError
from devenv.log import suppress
from devenv.target.errors import CommandRefused, DebuggerGone, DebuggerTimeout, FailureKind
from devenv.target.inbox import Deadline, Inbox, Tail

_logger = logging.getLogger(__name__)

Fields = dict[str, Any]

_SECONDS_TO_CANCEL = 3
_SECONDS_BETWEEN_STOP_REQUESTS = 1
# A shell's status for a program that it cannot find. A state folder's `gdb` is a script that starts the real one.
_COMMAND_NOT_FOUND = 127
_STACK = re.compile(r'(\d+)\^done,stack=\[(frame=\{level=".*)\]')
# A quotation mark inside a value is escaped, so no value can hold this.
_FRAME_START = re.compile(r',?frame=\{level="(\d+)"')
_CACHED_FRAMES = 4096


class RecordKind(enum.Enum):
    RESULT = enum.auto()
    NOTIFICATION = enum.auto()
    TEXT = enum.auto()
    # Not a part of MI: gdb's output has ended.
    END = enum.auto()


@dataclass(frozen=True)
class Record:
    """One line of gdb's output. `name` is its class, such as `done`, `error` or `stopped`."""

    kind: RecordKind
    name: str = ""
    fields: Fields = field(default_factory=dict)
    text: str = ""
    token: int | None = None


def quote(text: object) -> str:
    escaped = str(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'


def _parse_stack(token: str, listed: str) -> Record:
    """A stack, parsed frame by frame. Every step lists the same callers, and parsing is a large part of its time."""
    _, *pieces = _FRAME_START.split(listed)
    frames = [{"level": level, **_frame_fields(rest)} for level, rest in zip(pieces[::2], pieces[1::2], strict=True)]
    return Record(RecordKind.RESULT, "done", {"stack": frames}, token=int(token))


@functools.lru_cache(_CACHED_FRAMES)
def _frame_fields(after_level: str) -> Fields:
    return parse(f"^done{after_level.removesuffix('}')}").fields


def parse(line: str) -> Record:
    if stack := _STACK.fullmatch(line):
        return _parse_stack(stack[1], stack[2])
    try:
        parsed = parse_response(line)
    except ValueError:
        # pygdbmi takes octal escapes for UTF-8, which a program's memory need not be. So they are kept as text.
        pieces = (piece.replace("\\", "\\\\") for piece in line.split("\\\\"))
        parsed = parse_response("\\\\".join(pieces))
    if parsed["type"] == "result":
        return Record(RecordKind.RESULT, parsed["message"], parsed["payload"] or {}, token=parsed["token"])
    if parsed["type"] == "notify":
        return Record(RecordKind.NOTIFICATION, parsed["message"], parsed["payload"] or {})
    if parsed["type"] == "output":
        return Record(RecordKind.TEXT, text=f"{parsed['payload']}\n")
    return Record(RecordKind.TEXT, text=parsed["payload"] or "")


def _transcribe(line: str) -> None:
    if path := os.environ.get("DEVENV_DEBUG_TRANSCRIPT"):
        with suppress(OSError), open(path, "a", errors="replace") as transcript:
            print(line, file=transcript)


class MiConnection:
    """The commands to one gdb, and their results. `seconds` gives the time that the next command may take."""

    def __init__(
        self, debugger: "subprocess.Popen[bytes]", seconds: Callable[[], float], listener: Callable[[Record], None]
    ) -> None:
        self._debugger = debugger
        self._seconds = seconds
        self._listener = listener
        self._tokens = itertools.count(1)
        self._output = Tail()
        self._captured: list[str] | None = None
        self._results: Inbox[Record] = Inbox(None, self.last_output)
        self._killing = threading.Lock()
        self._writing = threading.Lock()
        self._is_sending = True
        # False while gdb has breakpoints in a process that must run on.
        self.may_be_killed = True
        # Stops the program if a command has made it run, and says whether it did.
        self.stop_program: Callable[[], bool] = lambda: False
        self._results.feed(self._read())

    @property
    def pid(self) -> int:
        return self._debugger.pid

    @property
    def pipes(self) -> tuple[int, int]:
        """The descriptors of gdb's input and output."""
        assert self._debugger.stdin is not None
        assert self._debugger.stdout is not None
        return self._debugger.stdin.fileno(), self._debugger.stdout.fileno()

    def stop_sending(self) -> None:
        """Leave gdb's input to another process. Any thread may call this, and a later command fails."""
        with self._writing:
            self._is_sending = False

    def last_output(self) -> str:
        return self._output.text

    def _read(self) -> Iterator[Record]:
        try:
            for raw in self._debugger.stdout or ():
                line = raw.decode(errors="replace").rstrip("\r\n")
                _transcribe(line)
                record = parse(line)
                self._output.add(record.text)
                if (captured := self._captured) is not None:
                    captured.append(record.text)
                self._listener(record)
                if record.kind is RecordKind.RESULT:
                    yield record
        finally:
            self._listener(Record(RecordKind.END))

    def send(self, command: str, *, call_seconds: float | None = None) -> Fields:
        """Run an MI command, or a console command, and return its results.

        If the command calls a function of the program, the call is abandoned after `call_seconds`.
        """
        if not command.startswith("-"):
            command = f"-interpreter-exec console {quote(command)}"
        allowed = self._seconds()
        if allowed <= 0:
            raise DebuggerTimeout("no time was left for the debugger")
        deadline, token = Deadline(allowed), self._write(command)
        patience, was_abandoned = call_seconds or allowed, False
        while not (reply := self._reply(token, min(patience, deadline.remaining()))):
            if not deadline.remaining():
                self._cancel(token)
                raise DebuggerTimeout(f"the debugger did not answer in {allowed:.0f} s")
            was_abandoned |= self.stop_program()
            patience = _SECONDS_BETWEEN_STOP_REQUESTS
        if reply.name != "error":
            return reply.fields
        if was_abandoned:
            raise CommandRefused(f"it was given up after {call_seconds:g} s")
        raise CommandRefused(reply.fields.get("msg", "error"))

    def send_unanswered(self, command: str) -> None:
        """Run an MI command that may get a result only if it fails. The answer to the next shows its end."""
        token = self._write(command)
        self.send("-list-features")
        reply = self._reply(token, 0)
        if reply and reply.name == "error":
            raise CommandRefused(reply.fields.get("msg", "error"))

    def try_send(self, command: str) -> Fields:
        """Like `send`, but a refusal gives no results."""
        with suppress(CommandRefused):
            return self.send(command)
        return {}

    def console(self, command: str, options: str = "", *, call_seconds: float | None = None) -> str:
        """Run a console command, and return what it printed. `options` select a thread and a frame."""
        captured = self._captured = []
        try:
            self.send(f"-interpreter-exec {options} console {quote(command)}", call_seconds=call_seconds)
        finally:
            self._captured = None
        return "".join(captured)

    def kill(self) -> None:
        """Kill gdb and all that it has started. Any thread may call this."""
        with self._killing:
            if self._debugger.returncode is None:
                process.kill_family(self._debugger.pid)
                self._debugger.wait()

    def _write(self, command: str) -> int:
        token = next(self._tokens)
        # Only the command's name is logged: arguments and answers hold the program's values, which may be secrets.
        _logger.debug("gdb %d: %s", self.pid, command.partition(" ")[0])
        _transcribe(f"{token}{command}")
        assert self._debugger.stdin is not None
        # If gdb has ended, waiting for the reply says so.
        with self._writing, suppress(BrokenPipeError):
            if not self._is_sending:
                raise DebuggerGone("devenv has detached")
            self._debugger.stdin.write(os.fsencode(f"{token}{command}\n"))
            self._debugger.stdin.flush()
        return token

    def _reply(self, token: int, seconds: float) -> Record | None:
        try:
            return self._results.poll(lambda record: record.token == token, seconds)
        except DebuggerGone as error:
            with suppress(subprocess.TimeoutExpired):
                if self._debugger.wait(_SECONDS_TO_CANCEL) == _COMMAND_NOT_FOUND:
                    error.kind = FailureKind.NOT_INSTALLED
            raise

    def _cancel(self, token: int) -> None:
        """End a command that is past its deadline, and gdb itself if that does not work."""
        if not self.stop_program():
            self._debugger.send_signal(signal.SIGINT)
        if self._reply(token, _SECONDS_TO_CANCEL) is None and self.may_be_killed:
            self.kill()


@contextlib.contextmanager
def connect(
    debugger: Sequence[str],
    environ: Mapping[str, str],
    seconds: Callable[[], float],
    listener: Callable[[Record], None] = lambda record: None,
) -> Iterator[MiConnection]:
    """Start gdb. On the way out it is killed, with any program that it has launched."""
    # gdb's own Python must not see the program's, and its start-up shell must be one that it can quote for.
    variables = {name: value for name, value in environ.items() if not name.startswith("PYTHON")}
    command = process.Command((*debugger, "--interpreter=mi", "-q"), env=variables | {"SHELL": "/bin/sh"})
    with contextlib.ExitStack() as stack:
        try:
            started = stack.enter_context(process.spawn(command, stdin=subprocess.PIPE))
        except ProvisionError as error:
            raise DebuggerGone(error.message, FailureKind.NOT_INSTALLED) from None
        connection = MiConnection(started, seconds, listener)
        stack.callback(connection.kill)
        yield connection

"""The editor's side of a Debug Adapter Protocol connection."""

import contextlib
import itertools
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

from devenv import process
from devenv.dap.framing import Message, read_messages, write_message
from devenv.errors import ProvisionError
from devenv.log import suppress
from devenv.target.errors import CommandRefused, DebuggerGone, FailureKind
from devenv.target.inbox import Inbox, Tail


class Connection:
    """One session with a debug adapter. Several may share an inbox, in which each message says which it came `from`.

    `output` gets what the program prints, and `console` what the adapter itself does.
    """

    def __init__(
        self, reader: IO[bytes], writer: IO[bytes], inbox: Inbox[Message], output: Tail, *, vital: bool = True
    ) -> None:
        self._writer = writer
        self._numbers = itertools.count(1)
        self.inbox = inbox
        self.output = output
        self.console = Tail()
        inbox.feed(self._messages(reader), vital=vital)

    def _messages(self, reader: IO[bytes]) -> Iterator[Message]:
        for message in read_messages(reader):
            if message.get("event") != "output":
                yield message | {"from": self}
            elif message["body"].get("category") in ("stdout", "stderr"):
                self.output.add(message["body"]["output"])
            elif message["body"].get("category") != "telemetry":
                self.console.add(message["body"]["output"])

    def send(self, command: str, arguments: Mapping[str, object]) -> int:
        number = next(self._numbers)
        write_message(self._writer, {"seq": number, "type": "request", "command": command, "arguments": arguments})
        return number

    def _answers(self, message: Message, number: int) -> bool:
        return message["from"] is self and message.get("request_seq") == number

    def reply(self, number: int) -> dict[str, Any]:
        return _body(self.inbox.take(lambda message: self._answers(message, number)))

    def call(self, command: str, /, **arguments: object) -> dict[str, Any]:
        return self.reply(self.send(command, arguments))

    def begin(self, command: str, arguments: Mapping[str, object], **capabilities: bool) -> int:
        """Send `launch` or `attach`, and wait until breakpoints may be set. Its reply may come only after that."""
        numbering = {"linesStartAt1": True, "columnsStartAt1": True}
        self.call("initialize", adapterID="devenv", pathFormat="path", **numbering, **capabilities)
        number = self.send(command, arguments)

        def settles(message: Message) -> bool:
            ready = message["from"] is self and message.get("event") == "initialized"
            return ready or (self._answers(message, number) and not message["success"])

        _body(self.inbox.take(settles))
        return number


def _body(message: Message) -> dict[str, Any]:
    body: dict[str, Any] = message.get("body") or {}
    if not message.get("success", True):
        raise CommandRefused(str(body.get("error", {}).get("format") or message.get("message") or "error").strip())
    return body


@contextlib.contextmanager
def connect(adapter: Sequence[str], environ: Mapping[str, str], timeout: float, output: Tail) -> Iterator[Connection]:
    """Start an adapter that speaks on its stdio. It is killed on the way out."""
    command = process.Command(adapter, env=environ)
    with contextlib.ExitStack() as stack:
        try:
            started = stack.enter_context(process.spawn(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE))
        except ProvisionError as error:
            raise DebuggerGone(error.message, FailureKind.NOT_INSTALLED) from None
        assert started.stdin and started.stdout  # noqa: PT018
        errors = Tail()

        def listen() -> None:
            with suppress(ValueError):
                for line in started.stderr or ():
                    errors.add(line.decode(errors="replace"))

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()

        def last_output() -> str:
            listener.join(timeout=1)
            return errors.text

        yield Connection(started.stdout, started.stdin, Inbox(timeout, last_output), output)

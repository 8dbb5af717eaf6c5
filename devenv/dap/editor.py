"""The adapter's side of one connection to an editor."""

import itertools
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from devenv import crashlog
from devenv.dap import framing, requests
from devenv.dap.framing import Message
from devenv.errors import DevenvError
from devenv.log import suppress
from devenv.target.errors import DebuggerError


class Editor:
    """Reads an editor's messages, and writes responses, events and requests. Any thread may write."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader = reader
        self._writer = writer
        self._writing = threading.Lock()
        self._numbers = itertools.count(1)

    def incoming(
        self, on_disconnect: Callable[[requests.Request], None] = lambda request: None
    ) -> Iterator["Incoming"]:
        """Its messages. However its input ends, a `disconnect` comes last."""
        for message in itertools.chain(self._read(), [requests.Request(0, "disconnect", requests.Arguments())]):
            if isinstance(message, requests.Request) and message.command == "disconnect":
                on_disconnect(message)
            yield Incoming(self, message)

    def _read(self) -> Iterator[requests.Request | requests.Refused | requests.Response]:
        try:
            with suppress(ConnectionError):
                yield from requests.read(self._reader)
        except Exception as error:
            self.log(f"devenv: {error_text(error)}")

    def write(self, message: Message) -> int:
        """Send a message, and return the number that it got."""
        with self._writing, suppress(ConnectionError):
            number = next(self._numbers)
            framing.write_message(self._writer, {**message, "seq": number})
        return number

    def respond(self, request: requests.Request, body: Message | None = None) -> None:
        self.write({**_response_to(request), "success": True, "body": body or {}})

    def refuse(self, request: requests.Request | requests.Refused, reason: str) -> None:
        self.write({**_response_to(request), "success": False, "message": reason, "body": {}})

    def request(self, command: str, arguments: Message) -> int:
        return self.write({"type": "request", "command": command, "arguments": arguments})

    def event(self, name: str, /, **body: object) -> None:
        self.write({"type": "event", "event": name, "body": body})

    def log(self, text: str) -> None:
        self.event("output", category="console", output=f"{text}\n")


@dataclass(frozen=True)
class Incoming:
    """A message, with the editor that sent it."""

    editor: Editor
    message: requests.Request | requests.Refused | requests.Response


def _response_to(request: requests.Request | requests.Refused) -> Message:
    return {"type": "response", "request_seq": request.seq, "command": request.command}


def error_text(error: Exception) -> str:
    """What to tell the user of an error. One that is a bug in devenv gets a crash log."""
    if isinstance(error, DevenvError):
        return f"{error.message}; {error.hint}"
    if isinstance(error, DebuggerError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"cannot use {error.filename}: {error.strerror}; check that path"
    text = "this is a bug in devenv:\n" + "".join(traceback.format_exception(error))
    if log := crashlog.write(error):
        text += f"Please report it, with the log {log}"
    return text

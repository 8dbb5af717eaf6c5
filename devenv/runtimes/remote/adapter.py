"""Stands between an editor and a remote's debug adapter, and translates the paths in their messages."""

import contextlib
import io
import itertools
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import IO, Any

from devenv.dap import framing
from devenv.dap.framing import Message
from devenv.inputs.paths import STATE, is_within
from devenv.runtimes import terminal
from devenv.runtimes.remote import frames
from devenv.runtimes.remote.client import InputWindow
from devenv.runtimes.remote.command import PathTranslation
from devenv.runtimes.remote.frames import Channel

# The adapter numbers its own sources from 1.
_FIRST_REFERENCE = 1 << 30
_SECONDS_FOR_FIRST_REQUEST = 3
_SECONDS_TO_END = 20
_PROGRAM_KEYS = ("program", "python", "pythonArgs", "args", "cwd", "env", "envFile", "coreFile")
# Both would have the editor start something here that needs the remote's files.
_LOCAL_ABILITIES = ("supportsRunInTerminalRequest", "supportsStartDebuggingRequest")


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_map_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


class AdapterProxy:
    """The `Streams` of `dap`. `root` is the workspace here. Values of variables pass unchanged."""

    def __init__(self, root: str, reader: IO[bytes], writer: IO[bytes], *, shares_files: bool) -> None:
        self.terminals: list[int] = []
        self.size = terminal.size(self.terminals)
        self._root = self._remote_root = root
        self._shares_files = shares_files
        self._writer = writer
        self._writing = threading.Lock()
        self._numbers = itertools.count(1)
        self._requests: queue.SimpleQueue[Message | framing.BadFrame | None] = queue.SimpleQueue()
        # The requests that have had no response, by their numbers.
        self._unanswered: dict[object, Message] = {}
        self._remote_sources: list[str] = []
        self._awaited_sources: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._window: InputWindow | None = None
        self._replies, self._replies_sink = os.pipe()
        self._last_errors = ""
        self._has_spoken = threading.Event()
        # Called if the editor has left, and the adapter has not started, as in a queue, or does not end.
        self.give_up: Callable[[], None] = lambda: None
        threading.Thread(target=self._read_editor, args=(reader,), daemon=True).start()

    def _write(self, message: Message) -> None:
        with self._writing:
            framing.write_message(self._writer, {**message, "seq": next(self._numbers)})

    def _respond(self, request: Message, **fields: object) -> None:
        self._unanswered.pop(request.get("seq"), None)
        self._write(
            {"type": "response", "request_seq": request.get("seq"), "command": request.get("command"), **fields}
        )

    def note(self, text: str) -> None:
        self._output("important", f"{text}\n")

    def _output(self, category: str, text: str) -> None:
        self._write({"type": "event", "event": "output", "body": {"category": category, "output": text}})

    def fail(self, reason: str) -> None:
        """Tell the editor why the session is over. Editors show the refusal of a request best."""
        self.give_up = lambda: None
        self._has_spoken.wait(_SECONDS_FOR_FIRST_REQUEST)
        reason = f"{self._last_errors}{reason}"
        for request in list(self._unanswered.values()):
            self._respond(request, success=False, message=reason, body={})
        self.note(reason)
        self._write({"type": "event", "event": "terminated", "body": {}})

    # From the editor.

    def _read_editor(self, reader: IO[bytes]) -> None:
        for frame in framing.read_frames(reader):
            try:
                message = frame if isinstance(frame, framing.BadFrame) else framing.decode(frame)
            except ValueError as error:
                message = framing.BadFrame(str(error))
            if isinstance(message, dict) and message.get("type") == "request" and isinstance(message.get("seq"), int):
                self._unanswered[message["seq"]] = message
                if message.get("command") == "disconnect" and self._window is None:
                    self._respond(message, success=True, body={})
                    break
            self._requests.put(message)
            self._has_spoken.set()
        self._requests.put(None)
        self._has_spoken.set()
        if self._window is not None:
            time.sleep(_SECONDS_TO_END)
        self.give_up()

    @contextlib.contextmanager
    def started(self, channel: Channel, remote_root: str) -> Iterator[None]:
        self._remote_root, self._window, self._last_errors = remote_root, InputWindow(channel), ""
        self._to_remote = PathTranslation(self._root, remote_root, with_state=True)
        self._to_local = PathTranslation(remote_root, self._root)
        threading.Thread(target=self._forward_requests, args=(channel, self._window), daemon=True).start()
        replying = threading.Thread(target=self._forward_replies, daemon=True)
        replying.start()
        try:
            yield
        finally:
            os.close(self._replies_sink)
            replying.join()

    def _forward_requests(self, channel: Channel, window: InputWindow) -> None:
        while (message := self._requests.get()) is not None:
            if isinstance(message, framing.BadFrame):
                self._respond({"seq": 0, "command": ""}, success=False, message=f"malformed message: {message.problem}")
            elif path := self._remote_source(message):
                self._awaited_sources.put(message)
                channel.send(frames.READ, os.fsencode(path))
            else:
                framed = io.BytesIO()
                framing.write_message(framed, self._for_remote(message))
                window.send(framed.getvalue())
        channel.send(frames.END_OF_INPUT)

    def _remote_source(self, request: Message) -> str | None:
        """The path of the file that a `source` request asks for, if we have numbered it."""
        arguments = request.get("arguments")
        number = arguments.get("sourceReference") if isinstance(arguments, dict) else None
        if request.get("command") == "source" and isinstance(number, int):
            return dict(enumerate(self._remote_sources, _FIRST_REFERENCE)).get(number)
        return None

    def _remote_text(self, text: str) -> str:
        # The editor may have opened the workspace through a link.
        if text.startswith("/") and "\0" not in text and not is_within(text, self._root):
            real = os.path.realpath(text) if f"/{STATE}/" not in text else text
            text = real if is_within(real, self._root) else text
        return self._to_remote.apply(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def _for_remote(self, request: Message) -> Message:
        arguments, command = request.get("arguments"), request.get("command")
        if not isinstance(arguments, dict):
            return request
        paths = _PROGRAM_KEYS if command in ("launch", "attach") else ("source",)
        dropped = (*_LOCAL_ABILITIES, "remote")
        kept = {key: value for key, value in arguments.items() if key not in dropped}
        translated = {key: _map_text(kept[key], self._remote_text) for key in paths if key in kept}
        return {**request, "arguments": kept | translated}

    # From the adapter.

    def on_frame(self, kind: bytes, content: bytes) -> None:
        if kind == frames.STDOUT:
            frames.write_all(self._replies_sink, content)
        elif kind == frames.STDERR:
            text = content.decode(errors="replace")
            self._last_errors = (self._last_errors + text)[-600:]
            self._output("stderr", text)
        elif kind == frames.TAKEN and self._window:
            self._window.on_taken()
        elif kind == frames.CONTENT:
            body = {"content": content.decode(errors="replace")}
            self._respond(self._awaited_sources.get(), success=bool(content), body=body, message="it cannot be read")

    def _forward_replies(self) -> None:
        with open(self._replies, "rb") as stream:
            for message in framing.read_messages(stream):
                self._unanswered.pop(message.get("request_seq"), None)
                self._write(self._for_editor(message))

    def _local_text(self, text: str) -> str:
        return self._to_local.apply(text.encode(errors="surrogatepass")).decode(errors="surrogatepass")

    def _for_editor(self, message: Message) -> Message:
        body = message.get("body") or {}
        for frame in body.get("stackFrames", ()):
            if source := frame.get("source"):
                frame["source"] = self._local_source(source)
        holders = (message, body, body.get("breakpoint", {}), *body.get("breakpoints", ()))
        for holder in holders:
            holder.update({key: self._local_text(holder[key]) for key in ("message", "output") if key in holder})
        return message

    def _local_source(self, source: Message) -> Message:
        """A file outside the workspace may be another one here, so the editor asks us for its text."""
        path = source["path"]
        if source.get("sourceReference") or (self._shares_files and os.path.isfile(path)):
            return source
        local = self._root + path.removeprefix(self._remote_root)
        is_copied = is_within(path, self._remote_root) and not is_within(local, f"{self._root}/{STATE}")
        if is_copied and os.path.isfile(local):
            return {**source, "path": local}
        if path not in self._remote_sources:
            self._remote_sources.append(path)
        return {**source, "sourceReference": _FIRST_REFERENCE + self._remote_sources.index(path)}

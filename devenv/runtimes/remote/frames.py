"""The messages between the client, the server and the runner. Each is a kind, a length and that many bytes."""

import contextlib
import json
import os
import select
import struct
import threading
import time
from typing import Any

# Whatever comes before this, such as a login's greeting, is not ours.
MARKER = b"\n@devenv-remote "
CHUNK_BYTES = 1 << 16
# The client sends no more input while this many pieces have not been taken, so that a signal never waits behind them.
INPUT_WINDOW = 16
_HEADER = struct.Struct("!cI")
_SECONDS_BETWEEN_PINGS = 2

# From the client.
REQUEST, CHANGES, FILE_PART, FILE_END = b"R", b"C", b"P", b"F"
INPUT, END_OF_INPUT, SIZE, SIGNAL, READ = b"i", b"e", b"s", b"k", b"r"
# To the client.
COPIED, WANTED, READY, WAITING, STARTED = b"c", b"w", b"y", b"q", b"g"
STDOUT, STDERR, TAKEN, CONTENT = b"1", b"2", b"t", b"d"
WARNING, LOCK, REPORT, EXIT, ERROR = b"!", b"l", b"j", b"x", b"E"
# Both ways.
PING, PROBE = b".", b"?"


def write_all(descriptor: int, content: bytes) -> None:
    view = memoryview(content)
    while view:
        view = view[os.write(descriptor, view) :]


class Channel:
    """Frames on two descriptors. One thread receives, and any may send. The other side's end raises EOFError."""

    def __init__(self, source: int, sink: int) -> None:
        self._source = source
        self._sink = sink
        self._buffer = bytearray()
        self._sending = threading.Lock()
        self._longest_silence: float | None = None

    def keep_alive(self, longest_silence: float) -> None:
        """Ping from now on, and expect pings. A connection that is cut without a word would otherwise stay open."""
        self._longest_silence = longest_silence

        def ping() -> None:
            while True:
                time.sleep(_SECONDS_BETWEEN_PINGS)
                self.send(PING)

        threading.Thread(target=ping, daemon=True).start()

    def _fill(self) -> None:
        if not select.select([self._source], [], [], self._longest_silence)[0]:
            raise EOFError
        try:
            more = os.read(self._source, CHUNK_BYTES)
        except OSError:
            more = b""
        if not more:
            raise EOFError
        self._buffer += more

    def _take(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._fill()
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def next_marker(self) -> str:
        """Skip to the next marker, and return the rest of its line."""
        while (start := self._buffer.find(MARKER)) < 0 or (end := self._buffer.find(b"\n", start + 1)) < 0:
            self._fill()
        return self._take(end + 1)[start + len(MARKER) :].decode(errors="replace").strip()

    @property
    def unread(self) -> str:
        return self._buffer.decode(errors="replace")

    def receive(self) -> tuple[bytes, bytes]:
        while True:
            kind, size = _HEADER.unpack(self._take(_HEADER.size))
            content = self._take(size)
            if kind != PING:
                return kind, content

    def write(self, content: bytes) -> None:
        """If the other side has gone, receiving says so."""
        with self._sending, contextlib.suppress(OSError):
            write_all(self._sink, content)

    def send(self, kind: bytes, content: bytes = b"") -> None:
        self.write(_HEADER.pack(kind, len(content)) + content)

    def send_json(self, kind: bytes, value: Any) -> None:
        self.send(kind, json.dumps(value).encode())

    def close(self) -> None:
        """End what the other side reads. The descriptor stays open, so that its number is not given to another."""
        with open(os.devnull, "wb") as nothing:
            os.dup2(nothing.fileno(), self._sink, inheritable=False)

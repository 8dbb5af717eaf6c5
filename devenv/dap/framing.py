"""The Debug Adapter Protocol's framing: a `Content-Length` header, and then a JSON object."""

import contextlib
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, cast

from devenv import textfile

Message = dict[str, Any]

_BODY_LIMIT = 64 << 20
_HEADER_LIMIT = 4096
_HEADER = re.compile(rb"\s*(?:[\w-]+:.*\n)+\r?\n")
_UNFINISHED_HEADER = re.compile(rb"\s*(?:[\w-]+:.*\n)*(?:[\w-]+(?::.*)?|\r)?")
_LENGTH = re.compile(rb"^\s*content-length:(.*)", re.IGNORECASE | re.MULTILINE)
# JSON cannot hold this, since its strings have no line breaks. So it marks the next message wherever it is found.
_NEXT_MESSAGE = re.compile(rb'content-length:[^"\r\n]{0,64}\r?\n', re.IGNORECASE)
_NEXT_MESSAGE_SIZE = 100


@dataclass(frozen=True)
class BadFrame:
    """Bytes that are not a header with its body. `body` is what there was of one."""

    problem: str
    body: bytes = b""


class _Frames:
    """Splits a stream into the bodies of messages. After a bad frame it goes on at the next `Content-Length`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = cast(io.BufferedIOBase, stream)
        self._buffer = bytearray()

    def __iter__(self) -> Iterator[bytes | BadFrame]:
        while (header := self._header()) is not None:
            stated = _LENGTH.search(header)
            if stated is None:
                following = _NEXT_MESSAGE.search(self._buffer, 1)
                body = bytes(self._buffer[: following.start() if following else None])
                yield BadFrame("it has no `Content-Length` header with an empty line after it", body)
                self._skip(1)
                continue
            del self._buffer[: len(header)]
            length = stated[1].strip()
            if length.isdigit() and int(length) <= _BODY_LIMIT:
                yield self._body(int(length))
            else:
                shown = length[:40].decode(errors="replace")
                yield BadFrame(f"`Content-Length` must be a number from 0 to {_BODY_LIMIT}, not `{shown}`")
                self._skip(0)

    def _fill(self) -> bool:
        more = self._stream.read1(1 << 16)
        self._buffer += more
        return bool(more)

    def _take(self, size: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def _header(self) -> bytes | None:
        """The header that begins the buffer. It is empty if something else does, and None at the stream's end."""
        while not (found := _HEADER.match(self._buffer, 0, _HEADER_LIMIT)):
            if len(self._buffer) >= _HEADER_LIMIT or not _UNFINISHED_HEADER.fullmatch(self._buffer):
                return b""
            if not self._fill():
                return None
        return bytes(found[0])

    def _body(self, length: int) -> bytes | BadFrame:
        searched = 0
        while True:
            found = _NEXT_MESSAGE.search(self._buffer, searched, length + _NEXT_MESSAGE_SIZE)
            if found and found.start() < length:
                size = found.start()
                break
            if len(self._buffer) >= length:
                return self._take(length)
            searched = max(0, len(self._buffer) - _NEXT_MESSAGE_SIZE)
            if not self._fill():
                size = len(self._buffer)
                break
        return BadFrame(f"`Content-Length` is {length}, but the body has {size} bytes", self._take(size))

    def _skip(self, at_least: int) -> None:
        """Drops that many bytes, and then all before the next message."""
        del self._buffer[:at_least]
        while not (found := _NEXT_MESSAGE.search(self._buffer)):
            del self._buffer[:-_NEXT_MESSAGE_SIZE]
            if not self._fill():
                self._buffer.clear()
                return
        del self._buffer[: found.start()]


def read_frames(stream: IO[bytes]) -> Iterator[bytes | BadFrame]:
    """The body of each message in a buffered stream, or what is wrong with its framing."""
    return iter(_Frames(stream))


def decode(body: bytes) -> Message:
    """The message in a body. Raises ValueError, saying why, if there is none."""
    too_deep = f"it is nested more than {textfile.NESTING_LIMIT} levels deep"
    try:
        message = json.loads(body.decode(errors="replace"))
    except RecursionError:
        raise ValueError(too_deep) from None
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from None
    if not isinstance(message, dict):
        raise ValueError("it is not a JSON object")
    if textfile.is_too_deep(message):
        raise ValueError(too_deep)
    return message


def read_messages(stream: IO[bytes]) -> Iterator[Message]:
    """An adapter's messages, without any other text that it prints between them."""
    return (decode(frame) for frame in read_frames(stream) if not isinstance(frame, BadFrame))


def write_message(stream: IO[bytes], message: Message) -> None:
    body = json.dumps(message).encode()
    with contextlib.suppress(BrokenPipeError):
        stream.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        stream.flush()

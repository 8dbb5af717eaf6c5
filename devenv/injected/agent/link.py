"""One conversation with devenv. Each has a socket of its own, so that forks and threads need no care."""

from __future__ import annotations

import _socket
import marshal
import os
from _thread import get_native_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    class Request(TypedDict):
        action: str
        arguments: dict[str, Any]
        number: int


_SIZE_BYTES = 4
_MARSHAL_VERSION = 4


class Link:
    """A connection that begins with one message. `mixed/agent_server.py` has the kinds of message and their fields."""

    def __init__(self, folder: str, kind: str, **fields: object) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX)
        self._socket.setblocking(True)
        try:
            self._socket.connect(os.path.join(folder, "socket"))
            self.send(kind, **fields)
        except OSError:
            self.close()
            raise

    def send(self, kind: str, **fields: object) -> None:
        """Raises ValueError if a field holds what cannot be sent."""
        message: Any = {"kind": kind, "pid": os.getpid(), "tid": get_native_id(), **fields}
        body = marshal.dumps(message, _MARSHAL_VERSION)
        self._socket.sendall(len(body).to_bytes(_SIZE_BYTES, "little") + body, _socket.MSG_NOSIGNAL)

    def _read(self, size: int) -> bytes:
        content = b""
        while len(content) < size:
            if not (chunk := self._socket.recv(size - len(content))):
                raise EOFError
            content += chunk
        return content

    def receive(self) -> Request:
        size = int.from_bytes(self._read(_SIZE_BYTES), "little")
        request: Request = marshal.loads(self._read(size))
        return request

    def close(self) -> None:
        self._socket.close()

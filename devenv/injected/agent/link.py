"""One conversation with the adapter, on a socket of its own, so that forks and threads need no care."""

import _socket
import marshal
import os
from _thread import get_native_id


class Link:
    def __init__(self, folder: str, kind: str, **facts: object) -> None:
        self._socket = _socket.socket(_socket.AF_UNIX)
        self._socket.setblocking(True)
        try:
            self._socket.connect(os.path.join(folder, "socket"))
            self.send({"kind": kind, "pid": os.getpid(), "tid": get_native_id(), **facts})
        except OSError:
            self.close()
            raise

    def send(self, message: dict) -> None:
        body = marshal.dumps(message, 4)
        self._socket.sendall(len(body).to_bytes(4, "little") + body, _socket.MSG_NOSIGNAL)

    def _exactly(self, size: int) -> bytes:
        content = b""
        while len(content) < size:
            if not (chunk := self._socket.recv(size - len(content))):
                raise EOFError
            content += chunk
        return content

    def receive(self) -> dict:
        return marshal.loads(self._exactly(int.from_bytes(self._exactly(4), "little")))

    def close(self) -> None:
        self._socket.close()

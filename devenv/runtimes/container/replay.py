"""The fast path into a running container. It speaks to the engine itself, as the docker SDK takes 0.2 s to import."""

import json
import socket
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from devenv.runtimes.container import forward

# `errors.Status.PROVISIONING`, whose module is slow to import.
_PROVISIONING_STATUS = 3
# 101 for a stream, and 200 or 201 for anything else.
_ACCEPTED = (b"1", b"2")


class _Refused(Exception):
    """The container is gone or stopped, or the engine is."""


class _SocketClient:
    """The three methods of the SDK's client that forwarding calls."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.has_started = False

    def _open(self, method: str, route: str, body: object, *, upgrade: bool = False) -> socket.socket:
        """Send a request, and read the headers of its reply. With `upgrade`, the connection becomes a raw stream."""
        content = b"" if body is None else json.dumps(body).encode()
        if upgrade:
            head = f"{method} {route} HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
        else:
            # With version 1.0 the reply is never chunked.
            head = f"{method} {route} HTTP/1.0\r\n"
        head += f"Host: engine\r\nContent-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        connection = socket.socket(socket.AF_UNIX)
        reply = b""
        try:
            connection.connect(self.path)
            connection.sendall(head.encode() + content)
            # What follows the headers may be the command's output, and must stay unread.
            while not reply.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
                reply += byte
        except OSError as error:
            raise _Refused(str(error)) from None
        _, _, status = reply.partition(b" ")
        if not status.startswith(_ACCEPTED):
            raise _Refused(reply.decode(errors="replace"))
        return connection

    def _call(self, method: str, route: str, body: object = None) -> Any:
        with self._open(method, route, body) as connection, connection.makefile("rb") as stream:
            return json.loads(stream.read() or "null")

    def exec_create(
        self,
        container: str,
        command: Sequence[str],
        stdin: bool = False,
        environment: Mapping[str, str] | None = None,
        workdir: str = "",
    ) -> Any:
        body = {
            "Cmd": command,
            "AttachStdin": stdin,
            "AttachStdout": True,
            "AttachStderr": True,
            "WorkingDir": workdir,
            "Env": [f"{name}={value}" for name, value in (environment or {}).items()],
        }
        return self._call("POST", f"/containers/{container}/exec", body)

    def exec_start(self, execution: str, socket: bool = False) -> Any:
        self.has_started = True
        return self._open("POST", f"/exec/{execution}/start", {"Detach": not socket, "Tty": False}, upgrade=socket)

    def exec_inspect(self, execution: str) -> Any:
        return self._call("GET", f"/exec/{execution}/json")


def try_forward(record: dict[str, Any], args: list[str], cwd: str, *, with_input: bool) -> None:
    """Run `devenv ARGS` in the container that a fast-path record names, and exit with its status.

    It returns only if nothing was started, and the full run has to bring the container back.
    """
    client = _SocketClient(record["socket"])
    env = forward.host_values(record["passed"]) | record["set"]
    try:
        sys.exit(forward.run(client, record["container"], args, cwd, env, with_input=with_input))
    except (_Refused, ConnectionError) as error:
        if client.has_started:
            print(f"error: the connection to the container broke: {error}\nhint: run it again", file=sys.stderr)
            sys.exit(_PROVISIONING_STATUS)

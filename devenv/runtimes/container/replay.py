"""The three calls to a container engine that forwarding needs, on its socket. The docker SDK takes 0.2 s to import."""

import json
import socket
import sys
from collections.abc import Sequence
from typing import Any

from devenv.runtimes.container import forward as forwarding


class Refused(Exception):
    """The container is gone or stopped, or the engine is."""


class Client:
    """Has the SDK's names and arguments, for what it does."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.has_started = False

    def _open(self, method: str, route: str, body: object, headers: str = "") -> socket.socket:
        content = json.dumps(body).encode() if body is not None else b""
        connection = socket.socket(socket.AF_UNIX)
        # With version 1.0 the reply is never chunked.
        head = f"{method} {route} HTTP/1.{1 if headers else 0}\r\nHost: engine\r\n{headers}"
        head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        reply = b""
        try:
            connection.connect(self.path)
            connection.sendall(head.encode() + content)
            # What follows the headers may be the command's output, and must stay unread.
            while not reply.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
                reply += byte
        except OSError as error:
            raise Refused(str(error)) from None
        if reply[9:10] not in (b"1", b"2"):
            raise Refused(reply.decode(errors="replace"))
        return connection

    def _call(self, method: str, route: str, body: object = None) -> Any:
        with self._open(method, route, body) as connection, connection.makefile("rb") as stream:
            return json.loads(stream.read() or "null")

    def exec_create(
        self, container: str, command: Sequence[str], stdin: bool = False, environment: Any = None, workdir: str = ""
    ) -> Any:
        keys = {"Cmd": command, "AttachStdin": stdin, "AttachStdout": True, "AttachStderr": True, "WorkingDir": workdir}
        variables = [f"{name}={value}" for name, value in (environment or {}).items()]
        return self._call("POST", f"/containers/{container}/exec", {**keys, "Env": variables})

    def exec_start(self, execution: str, socket: bool = False) -> Any:
        self.has_started = True
        body = {"Detach": not socket, "Tty": False}
        upgrade = "Connection: Upgrade\r\nUpgrade: tcp\r\n" if socket else ""
        return self._open("POST", f"/exec/{execution}/start", body, upgrade)

    def exec_inspect(self, execution: str) -> Any:
        return self._call("GET", f"/exec/{execution}/json")


def forward(record: dict[str, Any], args: list[str], cwd: str, *, with_input: bool) -> None:
    """Returns only if nothing was started, and the full run has to bring the container back."""
    client = Client(record["socket"])
    variables = forwarding.passed(record["passed"]) | record["set"]
    try:
        sys.exit(
            forwarding.run(
                client, record["container"], [forwarding.DEVENV, *args], cwd, variables, with_input=with_input
            )
        )
    except (Refused, ConnectionError) as error:
        if client.has_started:
            print(f"error: the connection to the container broke: {error}\nhint: run it again", file=sys.stderr)
            sys.exit(3)

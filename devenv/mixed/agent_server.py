"""The adapter's end of its conversations with the agents."""

import contextlib
import itertools
import marshal
import shutil
import socket
import threading
from collections.abc import Iterator
from pathlib import Path

from devenv import data
from devenv.target.inbox import Inbox, Message

_NUMBERS = itertools.count(1)


class Link:
    """Its first message says what `kind` of conversation it is. Later ones are answers."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    def messages(self) -> Iterator[Message]:
        with self._socket, self._socket.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(4), "little"):
                with contextlib.suppress(EOFError):
                    yield {**marshal.loads(stream.read(size)), "type": "agent", "link": self}

    def send(self, action: str, **arguments: object) -> int:
        number = next(_NUMBERS)
        body = marshal.dumps({"do": action, "with": arguments, "number": number}, 4)
        # A process may end at any moment.
        with contextlib.suppress(OSError):
            self._socket.sendall(len(body).to_bytes(4, "little") + body)
        return number

    def leave(self) -> None:
        self.send("leave")


@contextlib.contextmanager
def listening(folder: Path, inbox: Inbox) -> Iterator[None]:
    """Puts the agent in `folder`, which is to lead PYTHONPATH, with the socket that it calls."""
    shutil.copytree(data.INJECTED / "agent", folder / "_devenv_agent", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(data.SCRIPTS / "start_agent.py", folder / "sitecustomize.py")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(folder / "socket"))
        server.listen(128)

        def accept() -> None:
            with contextlib.suppress(OSError):
                while True:
                    inbox.feed(Link(server.accept()[0]).messages(), vital=False)

        threading.Thread(target=accept, daemon=True).start()
        yield

"""Gives a child process a session of its own, in an editor that supports `startDebugging`.

The editor starts another `devenv dap` for that session. It is only a relay: the first adapter has every process.
"""

import contextlib
import socket
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from devenv.dap import framing, requests
from devenv.dap.editor import Editor
from devenv.launch.requests import MIXED_TYPE
from devenv.log import suppress
from devenv.mixed.process import DebuggedProcess
from devenv.target.errors import CommandRefused
from devenv.target.inbox import Inbox

_SECONDS_TO_ACCEPT = 20


@dataclass(frozen=True)
class _Offer:
    """A child that stays stopped while the editor starts its session."""

    child: DebuggedProcess
    request_number: int
    deadline: float


class Offers:
    """The parent's side. It offers sessions, and feeds the inbox with the requests of those that connect."""

    def __init__(self, editor: Editor, folder: Path, inbox: Inbox[object]) -> None:
        self._editor = editor
        self._path = folder / "sessions"
        self._inbox = inbox
        self._open: dict[int, _Offer] = {}
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(self._path))
        self._server.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                with self._server.accept()[0] as connection:
                    editor = Editor(connection.makefile("rb"), connection.makefile("wb"))
                self._inbox.feed(editor.incoming(), vital=False)

    def close(self) -> None:
        self._server.close()

    @property
    def are_open(self) -> bool:
        return bool(self._open)

    def make(self, child: DebuggedProcess) -> None:
        pid, rank = child.target.pid, child.target.rank
        configuration = {
            "type": MIXED_TYPE,
            "name": f"Child process {pid}" if rank is None else f"Rank {rank}, process {pid}",
            "devenvChild": {"socket": str(self._path), "pid": pid},
        }
        number = self._editor.request("startDebugging", {"request": "attach", "configuration": configuration})
        self._open[pid] = _Offer(child, number, time.monotonic() + _SECONDS_TO_ACCEPT)

    def accept(self, pid: int) -> DebuggedProcess:
        if pid not in self._open:
            raise CommandRefused(f"process {pid} is not waiting for a session")
        return self._open.pop(pid).child

    def take_failed(self, response: requests.Response | None = None) -> list[DebuggedProcess]:
        """Withdraw the offers whose time is up, and the one that `response` turns down. Returns their children."""
        declined = response.request_seq if response and not response.success else None
        now = time.monotonic()
        failed = [pid for pid, offer in self._open.items() if offer.deadline < now or offer.request_number == declined]
        return [self._open.pop(pid).child for pid in failed]


class Relay:
    """The child's side. It passes messages between the editor and the parent's adapter."""

    def __init__(self, editor: Editor, address: requests.ChildAddress) -> None:
        self._editor = editor
        with socket.socket(socket.AF_UNIX) as connection:
            try:
                connection.connect(address.socket)
            except OSError as error:
                raise CommandRefused(f"the session that started process {address.pid} has ended: {error}") from None
            self._reader, self._writer = connection.makefile("rb"), connection.makefile("wb")
        threading.Thread(target=self._pass_back, daemon=True).start()

    def forward(self, request: requests.Request) -> None:
        arguments = request.arguments.model_dump(exclude_unset=True)
        message = {"seq": request.seq, "type": "request", "command": request.command, "arguments": arguments}
        with suppress(ConnectionError):
            framing.write_message(self._writer, message)

    def _pass_back(self) -> None:
        has_terminated = False
        with contextlib.suppress(ConnectionError):
            for message in framing.read_messages(self._reader):
                has_terminated |= message.get("event") == "terminated"
                # The relay answers this one itself, since the parent's adapter may be gone by then.
                if message.get("command") != "disconnect":
                    self._editor.write(message)
        if not has_terminated:
            self._editor.event("terminated")

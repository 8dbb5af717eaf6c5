"""Runs devenv in the container as if it ran here: input, terminal size, signals and exit status.

The fast path uses this, so it imports only the standard library and logs nothing.
"""

import contextlib
import errno
import os
import signal
import struct
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from devenv.runtimes import terminal
from devenv.runtimes.container import agent
from devenv.runtimes.container.agent import STDIN

_DEVENV = "/opt/devenv/bin/devenv"
_AGENT = ("/opt/devenv/venv/bin/python", "-I", "-m", "devenv.container.agent")
# The engine puts a descriptor and a length before each piece of output.
_ENGINE_HEADER = struct.Struct("!BxxxI")
_STATUS_TRIES = 2000
_SECONDS_BETWEEN_TRIES = 0.005


def host_values(names: Iterable[str]) -> dict[str, str]:
    """Those of these environment variables that are set here."""
    return {name: os.environ[name] for name in names if name in os.environ}


def _in_background(work: Callable[..., object], *args: object) -> None:
    def quietly() -> None:
        # The command may end at any moment, and take the connection with it.
        with contextlib.suppress(OSError):
            work(*args)

    threading.Thread(target=quietly, daemon=True).start()


class _Link:
    """The connection to the agent: frames go in, and the command's output comes out."""

    def __init__(self, stream: Any) -> None:
        self._socket = getattr(stream, "_sock", stream)
        self._socket.settimeout(None)
        self._receive = getattr(stream, "recv", None) or stream.read
        self._sending = threading.Lock()

    def send(self, kind: bytes, content: bytes = b"") -> None:
        with self._sending:
            self._socket.sendall(agent.HEADER.pack(kind, len(content)) + content)

    def _exactly(self, size: int) -> bytes:
        content = b""
        while len(content) < size and (chunk := self._receive(size - len(content))):
            content += chunk
        return content

    def output(self) -> Iterator[tuple[int, bytes]]:
        """Each piece of the command's output, with the descriptor that it was written to."""
        while len(header := self._exactly(_ENGINE_HEADER.size)) == _ENGINE_HEADER.size:
            descriptor, length = _ENGINE_HEADER.unpack(header)
            yield descriptor, self._exactly(length)

    def send_input(self) -> None:
        try:
            while chunk := os.read(STDIN, agent.CHUNK_BYTES):
                self.send(agent.INPUT, chunk)
        finally:
            self.send(agent.END_OF_INPUT)


def run(
    client: Any,
    container: str,
    args: Sequence[str],
    cwd: "os.PathLike[str] | str",
    env: Mapping[str, str],
    *,
    with_input: bool,
) -> int:
    """Run `devenv ARGS`, and return its exit status. `client` is the docker SDK's, or has its three `exec_` methods."""
    terminals = terminal.streams(with_input=with_input)
    token = os.urandom(16).hex()
    # The only way to read the mask is to set it.
    mask = os.umask(0)
    os.umask(mask)
    arguments = ["run", token, "".join(map(str, terminals)), terminal.size(terminals).hex(), str(mask), _DEVENV, *args]
    execution = client.exec_create(
        container, [*_AGENT, *arguments], stdin=True, environment=dict(env), workdir=str(cwd)
    )

    def relay(number: int) -> None:
        client.exec_start(client.exec_create(container, [*_AGENT, "signal", token, str(int(number))])["Id"])

    for number in agent.RELAYED:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: _in_background(relay, number))
    stream = client.exec_start(execution["Id"], socket=True)
    link = _Link(stream)
    signal.signal(signal.SIGWINCH, lambda *_: _in_background(link.send, agent.SIZE, terminal.size(terminals)))
    with terminal.raw(terminals):
        if with_input:
            _in_background(link.send_input)
        else:
            _in_background(link.send, agent.END_OF_INPUT)
        try:
            for descriptor, content in link.output():
                agent.write_all(descriptor, content)
        except BrokenPipeError:
            return agent.SIGNAL_STATUS + signal.SIGPIPE
        except ConnectionResetError:
            pass  # The command ended without reading all of its input.
    return _status(client, execution["Id"])


def _status(client: Any, execution: str) -> int:
    """The exit status, which the engine knows a moment after the output has ended."""
    for _ in range(_STATUS_TRIES):
        state = client.exec_inspect(execution)
        if not state["Running"]:
            return int(state["ExitCode"])
        time.sleep(_SECONDS_BETWEEN_TRIES)
    raise ConnectionError(errno.ECONNRESET, "the connection to the container broke")

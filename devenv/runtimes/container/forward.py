"""Runs a command in the container as if it ran here: input, terminal size, signals and exit status."""

import contextlib
import errno
import fcntl
import os
import signal
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from devenv.runtimes.container import agent

DEVENV = "/opt/devenv/bin/devenv"
_AGENT = ("/opt/devenv/venv/bin/python", "-I", "-m", "devenv.container.agent")


def passed(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}


def _terminals(*, with_input: bool) -> list[int]:
    screens = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]
    return [0, *screens] if screens and with_input and os.isatty(0) else screens


def _size(terminals: Sequence[int]) -> bytes:
    return fcntl.ioctl(terminals[-1], termios.TIOCGWINSZ, bytes(8)) if terminals else bytes(8)


@contextlib.contextmanager
def _raw(terminals: Sequence[int]) -> Iterator[None]:
    """Keys go to the container's terminal as they are, and that one makes Ctrl-C a signal."""
    if 0 not in terminals:
        yield
        return
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    if 1 not in terminals:
        # The rest of a pipeline still writes plain lines to this terminal.
        mode = termios.tcgetattr(0)
        mode[1] = before[1]
        termios.tcsetattr(0, termios.TCSANOW, mode)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, before)


def _in_background(work: Callable[..., object], *args: object) -> None:
    def quietly() -> None:
        # The command may end at any moment, and take the connection with it.
        with contextlib.suppress(OSError):
            work(*args)

    threading.Thread(target=quietly, daemon=True).start()


class _Link:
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
        """The engine puts a descriptor and a length before each piece."""
        while len(header := self._exactly(8)) == 8:
            yield header[0], self._exactly(int.from_bytes(header[4:]))

    def send_input(self) -> None:
        try:
            while chunk := os.read(0, 1 << 16):
                self.send(agent.INPUT, chunk)
        finally:
            self.send(agent.END_OF_INPUT)


def run(
    client: Any,
    container: str,
    command: Sequence[str],
    cwd: "os.PathLike[str] | str",
    variables: Mapping[str, str],
    *,
    with_input: bool,
) -> int:
    """`client` is the docker SDK's, or one with the same three methods."""
    terminals = _terminals(with_input=with_input)
    token = os.urandom(16).hex()
    os.umask(mask := os.umask(0))
    arguments = ["run", token, "".join(map(str, terminals)), _size(terminals).hex(), str(mask), *command]
    execution = client.exec_create(
        container, [*_AGENT, *arguments], stdin=True, environment=dict(variables), workdir=str(cwd)
    )

    def relay(number: int) -> None:
        client.exec_start(client.exec_create(container, [*_AGENT, "signal", token, str(int(number))])["Id"])

    for number in agent.RELAYED:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: _in_background(relay, number))
    stream = client.exec_start(execution["Id"], socket=True)
    link = _Link(stream)
    signal.signal(signal.SIGWINCH, lambda *_: _in_background(link.send, agent.SIZE, _size(terminals)))
    with _raw(terminals):
        _in_background(link.send_input if with_input else lambda: link.send(agent.END_OF_INPUT))
        try:
            for descriptor, content in link.output():
                agent.write_all(descriptor, content)
        except BrokenPipeError:
            return 128 + signal.SIGPIPE
        except ConnectionResetError:
            pass  # The command ended without reading all of its input.
    return _status(client, execution["Id"])


def _status(client: Any, execution: str) -> int:
    for _ in range(2000):
        state = client.exec_inspect(execution)
        if not state["Running"]:
            return int(state["ExitCode"])
        time.sleep(0.005)
    raise ConnectionError(errno.ECONNRESET, "the connection to the container broke")

"""Runs one forwarded command inside the container.

An engine's `exec` cannot signal its process, mixes stdout and stderr on a terminal, and leaves the process
running when the host's side dies. So the host sends frames on stdin, and this gives the command its
input, its terminal and its signals. It starts for every command, so it imports little.
"""

import contextlib
import fcntl
import os
import select
import signal
import struct
import sys
import termios
import threading
import time

HEADER = struct.Struct("!cI")
INPUT, END_OF_INPUT, SIZE = b"i", b"e", b"s"
RELAYED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_ENDINGS = RELAYED[:4]
_SECONDS_TO_END = 3


def write_all(descriptor: int, content: bytes) -> None:
    while content:
        content = content[os.write(descriptor, content) :]


def _read_exactly(size: int) -> bytes:
    content = b""
    while len(content) < size:
        if not (chunk := os.read(0, size - len(content))):
            raise EOFError
        content += chunk
    return content


def _pid_file(token: str) -> str:
    return f"/tmp/devenv-{token}.pid"


class Agent:
    """`terminals` has a digit for each of stdin, stdout and stderr that is a terminal on the host."""

    def __init__(self, terminals: str, size: bytes, command: list[str]) -> None:
        import subprocess

        self.ending = False
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, size)
        self.screen = 1 if "1" in terminals else 2
        source, self.input = (slave, self.master) if "0" in terminals else os.pipe()
        self.child = subprocess.Popen(
            command,
            stdin=source,
            stdout=slave if "1" in terminals else None,
            stderr=slave if "2" in terminals else None,
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0)) if terminals else None,
        )
        if source != slave:
            os.close(source)

    def relay(self, number: int, frame: object = None) -> None:
        self.ending |= number in _ENDINGS
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)

    def listen(self) -> None:
        with contextlib.suppress(EOFError):
            while True:
                kind, size = HEADER.unpack(_read_exactly(HEADER.size))
                content = _read_exactly(size)
                with contextlib.suppress(OSError):
                    if kind == SIZE:
                        fcntl.ioctl(self.master, termios.TIOCSWINSZ, content)
                    elif kind == INPUT:
                        write_all(self.input, content)
                    elif self.input != self.master:
                        os.close(self.input)
        # The host's side has died.
        self.relay(signal.SIGHUP)
        time.sleep(_SECONDS_TO_END)
        self.relay(signal.SIGKILL)

    def wait(self) -> int:
        threading.Thread(target=self.listen, daemon=True).start()
        finished, notify = os.pipe()

        def watch() -> None:
            self.child.wait()
            os.close(notify)

        threading.Thread(target=watch, daemon=True).start()
        while self.master in select.select([self.master, finished], [], [])[0]:
            write_all(self.screen, os.read(self.master, 1 << 16))
        status = self.child.wait()
        status = 128 - status if status < 0 else status
        if self.ending or status == 128 + signal.SIGINT:
            from devenv.process import kill_family

            kill_family(self.child.pid)
        return status


def send_signal(token: str, number: int) -> None:
    """From a second `exec`, since frames may be queued behind input that the command is not reading."""
    for _ in range(100):
        with contextlib.suppress(OSError, ValueError), open(_pid_file(token)) as stream:
            os.kill(int(stream.read()), number)
            return
        time.sleep(0.05)


def main() -> None:
    action, token, *rest = sys.argv[1:]
    if action == "signal":
        send_signal(token, int(rest[0]))
        return
    terminals, size, mask, *command = rest
    os.umask(int(mask))
    agent = Agent(terminals, bytes.fromhex(size), command)
    for number in RELAYED:
        signal.signal(number, agent.relay)
    with open(_pid_file(token), "w") as stream:
        stream.write(str(os.getpid()))
    try:
        sys.exit(agent.wait())
    finally:
        os.unlink(_pid_file(token))


if __name__ == "__main__":
    main()

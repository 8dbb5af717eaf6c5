"""The agent: runs one forwarded command inside the container.

An engine's `exec` cannot signal its process, mixes stdout and stderr on a terminal, and leaves the process
running when the host's side dies. So the host sends frames on stdin, and this gives the command its
input, its terminal and its signals. It starts for every command, so it imports little.

The host can have another version of devenv, so the arguments and the frames must stay as they are.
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

# A frame begins with its kind and its length.
HEADER = struct.Struct("!cI")
INPUT, END_OF_INPUT, SIZE = b"i", b"e", b"s"
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
RELAYED = (*_ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2)
STDIN, STDOUT, STDERR = 0, 1, 2
CHUNK_BYTES = 1 << 16
# A shell reports a program that a signal killed as this plus the signal's number.
SIGNAL_STATUS = 128
_SECONDS_TO_END = 3
_PID_FILE_TRIES = 100
_SECONDS_BETWEEN_TRIES = 0.05


def write_all(descriptor: int, content: bytes) -> None:
    while content:
        content = content[os.write(descriptor, content) :]


def _read_exactly(size: int) -> bytes:
    content = b""
    while len(content) < size:
        if not (chunk := os.read(STDIN, size - len(content))):
            raise EOFError
        content += chunk
    return content


def _pid_file(token: str) -> str:
    return f"/tmp/devenv-{token}.pid"


class _RunningCommand:
    """A forwarded command, with a terminal in place of each of its streams that is one on the host."""

    def __init__(self, terminals: list[int], size: bytes, command: list[str]) -> None:
        import subprocess

        self.ending = False
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, size)
        self.screen = STDOUT if STDOUT in terminals else STDERR
        if STDIN in terminals:
            source, self.input = slave, self.master
        else:
            source, self.input = os.pipe()

        def take_terminal() -> None:
            fcntl.ioctl(slave, termios.TIOCSCTTY, 0)

        self.child = subprocess.Popen(
            command,
            stdin=source,
            stdout=slave if STDOUT in terminals else None,
            stderr=slave if STDERR in terminals else None,
            start_new_session=True,
            preexec_fn=take_terminal if terminals else None,
        )
        if source != slave:
            os.close(source)

    def relay(self, number: int, frame: object = None) -> None:
        """Send a signal to the command's process group."""
        if number in _ENDING_SIGNALS:
            self.ending = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, number)

    def listen(self) -> None:
        """Act on the host's frames, and end the command if the host's side dies."""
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
        """Copy the terminal's output until the command ends, and return its exit status."""
        threading.Thread(target=self.listen, daemon=True).start()
        finished, notify = os.pipe()

        def watch() -> None:
            self.child.wait()
            os.close(notify)

        threading.Thread(target=watch, daemon=True).start()
        while self.master in select.select([self.master, finished], [], [])[0]:
            write_all(self.screen, os.read(self.master, CHUNK_BYTES))
        status = self.child.wait()
        if status < 0:
            status = SIGNAL_STATUS - status
        if self.ending or status == SIGNAL_STATUS + signal.SIGINT:
            from devenv.process import kill_family

            kill_family(self.child.pid)
        return status


def send_signal(token: str, number: int) -> None:
    """Signal another agent. It takes a second `exec`, since frames may be queued behind input that nothing reads."""
    for _ in range(_PID_FILE_TRIES):
        with contextlib.suppress(OSError, ValueError), open(_pid_file(token)) as stream:
            os.kill(int(stream.read()), number)
            return
        time.sleep(_SECONDS_BETWEEN_TRIES)


def main() -> None:
    """Takes `run TOKEN TERMINALS SIZE UMASK COMMAND...` or `signal TOKEN NUMBER`."""
    action, token, *rest = sys.argv[1:]
    if action == "signal":
        send_signal(token, int(rest[0]))
        return
    terminals, size, mask, *command = rest
    os.umask(int(mask))
    running = _RunningCommand([int(digit) for digit in terminals], bytes.fromhex(size), command)
    for number in RELAYED:
        signal.signal(number, running.relay)
    with open(_pid_file(token), "w") as stream:
        stream.write(str(os.getpid()))
    try:
        sys.exit(running.wait())
    finally:
        os.unlink(_pid_file(token))

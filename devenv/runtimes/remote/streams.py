"""Gives a remote command this process's own input, output, terminal and signals."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

from devenv.runtimes import terminal
from devenv.runtimes.remote import frames
from devenv.runtimes.remote.client import InputWindow
from devenv.runtimes.remote.frames import Channel

_RELAYED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


class OwnStreams:
    """The `Streams` of every command but `dap`."""

    def __init__(self, *, with_input: bool) -> None:
        self._with_input = with_input
        self._input: InputWindow | None = None
        self.terminals = terminal.streams(with_input=with_input)
        self.size = terminal.size(self.terminals)

    @contextlib.contextmanager
    def started(self, channel: Channel, remote_root: str) -> Iterator[None]:
        def send_soon(kind: bytes, content: bytes) -> None:
            """A signal's handler may run in the middle of another frame."""
            threading.Thread(target=channel.send, args=(kind, content), daemon=True).start()

        def relay(number: int, frame: object) -> None:
            if number == signal.SIGWINCH:
                send_soon(frames.SIZE, terminal.size(self.terminals))
            else:
                send_soon(frames.SIGNAL, signal.Signals(number).name.encode())

        with contextlib.ExitStack() as stack:
            for number in (*_RELAYED, signal.SIGWINCH):
                if signal.getsignal(number) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, relay))
            stack.enter_context(terminal.raw(self.terminals))
            if self._with_input:
                self._input = InputWindow(channel)
                threading.Thread(target=self._send_input, args=(channel, self._input), daemon=True).start()
            else:
                channel.send(frames.END_OF_INPUT)
            yield

    def _send_input(self, channel: Channel, window: InputWindow) -> None:
        with contextlib.suppress(OSError):
            while content := os.read(0, frames.CHUNK_BYTES):
                window.send(content)
        channel.send(frames.END_OF_INPUT)

    def on_frame(self, kind: bytes, content: bytes) -> None:
        if kind == frames.STDOUT:
            frames.write_all(1, content)
        elif kind == frames.STDERR:
            # A terminal in raw mode does not return to the first column by itself.
            is_raw = 0 in self.terminals and 2 in self.terminals
            with contextlib.suppress(OSError):
                frames.write_all(2, content.replace(b"\n", b"\r\n") if is_raw else content)
        elif kind == frames.TAKEN and self._input:
            self._input.on_taken()

    def note(self, text: str) -> None:
        self.on_frame(frames.STDERR, os.fsencode(f"{text}\n"))

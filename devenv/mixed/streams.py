"""Carries the input and output of a program that has no terminal of its own."""

import codecs
import contextlib
import os
import select
import shlex
import tempfile
import threading
import tty
from collections.abc import Callable, Iterator
from pathlib import Path

from devenv.log import suppress


class CapturedStreams:
    """Passes the program's output to `show`, with its stream's name, and typed lines to its input.

    Its stdout is a terminal, so that C's stdio does not hold lines back.
    """

    def __init__(self, folder: Path, show: Callable[[str, str], None]) -> None:
        self._show = show
        self._lock = threading.Lock()
        self._streams: dict[int, tuple[str, codecs.IncrementalDecoder]] = {}
        os.mkfifo(folder / "input")
        self._input = os.open(folder / "input", os.O_RDWR | os.O_NONBLOCK)
        self.redirections = f"<{shlex.quote(str(folder / 'input'))}"
        output, theirs = os.openpty()
        tty.setraw(theirs)
        os.mkfifo(folder / "errors")
        for stream, category in ((output, "stdout"), (os.open(folder / "errors", os.O_RDWR), "stderr")):
            self._streams[stream] = category, codecs.getincrementaldecoder("utf-8")("replace")
        self.redirections += f" >{os.ttyname(theirs)} 2>{shlex.quote(str(folder / 'errors'))}"
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self) -> None:
        while select.select(list(self._streams), [], []):
            self.flush()

    def flush(self) -> None:
        """Show what has been printed so far, as before a stop is announced."""
        with self._lock:
            for _ in range(64):
                if not (ready := select.select(list(self._streams), [], [], 0)[0]):
                    break
                for stream in ready:
                    category, decoder = self._streams[stream]
                    self._show(category, decoder.decode(os.read(stream, 1 << 16)))

    def type(self, line: str) -> None:
        """Give the program a line of input. Ctrl-D alone ends the input."""
        if line in ("\x04", "^D"):
            with suppress(OSError):
                os.close(self._input)
            self._input = -1
        elif self._input >= 0:
            os.write(self._input, f"{line}\n".encode())


@contextlib.contextmanager
def own_streams(on_output: Callable[[bytes], object] = len) -> Iterator[str]:
    """Redirections that give the program our input, and our stderr for all its output. stdout is for the result."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        given, taken = Path(scratch, "input"), Path(scratch, "output")
        for pipe in (given, taken):
            os.mkfifo(pipe)

        def copy(source: int | Path, destination: int | Path, on_chunk: Callable[[bytes], object]) -> None:
            with suppress(OSError), open(source, "rb", 0) as reader, open(destination, "wb") as writer:
                while chunk := reader.read(1 << 16):
                    on_chunk(chunk)
                    writer.write(chunk)
                    writer.flush()

        both_ways = ((os.dup(0), given, len), (taken, os.dup(2), on_output))
        copiers = [threading.Thread(target=copy, args=way, daemon=True) for way in both_ways]
        for copier in copiers:
            copier.start()
        yield f"<{shlex.quote(str(given))} >{shlex.quote(str(taken))} 2>&1"
        copiers[1].join(timeout=2)

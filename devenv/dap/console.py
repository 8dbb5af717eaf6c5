"""The program's input and output: in the editor's debug console, or in a terminal that the editor opens."""

import codecs
import os
import select
import shlex
import signal
import threading
import time
import tty
from collections.abc import Callable
from pathlib import Path

from devenv.log import suppress

_SECONDS_FOR_A_TERMINAL = 20
# It runs in the editor's terminal, and lasts until the adapter closes `hold`. It is the terminal's foreground job, so
# it passes on the signals of the keyboard.
_TERMINAL_SCRIPT = f"""\
cd "${{0%/*}}" || exit
exec 3>signals 4<hold
printf '\\033[H\\033[2J\\033[3J'
trap 'echo {signal.SIGINT:d} >&3; again=1' INT
trap 'echo {signal.SIGQUIT:d} >&3; again=1' QUIT
trap '' TSTP
tty > terminal.new && mv terminal.new terminal
again=1
while [ "$again" ]; do again=; read -r line <&4; done
"""


class DebugConsole:
    """Carries the program's output to the debug console, and lines that are typed there to its input.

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


def borrow_terminal(folder: Path, run: Callable[[list[str]], None]) -> str | None:
    """Has the editor run a command that names its terminal, and then waits for our end. Returns the redirections."""
    name, script = folder / "terminal", folder / "program"
    for pipe in ("hold", "signals"):
        os.mkfifo(folder / pipe)
        os.open(folder / pipe, os.O_RDWR)
    script.write_text(_TERMINAL_SCRIPT)
    run(["/bin/sh", str(script)])
    deadline = time.monotonic() + _SECONDS_FOR_A_TERMINAL
    while not name.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    device = name.read_text().strip() if name.exists() else ""
    return f"<>{shlex.quote(device)} >&0 2>&0" if device.startswith("/dev/") else None


def forward_signals(folder: Path, send: Callable[[int], None]) -> None:
    """Call `send` in the background with each signal that is typed in the terminal of `borrow_terminal`."""
    typed = (folder / "signals").open()

    def forward() -> None:
        for line in typed:
            send(int(line))

    threading.Thread(target=forward, daemon=True).start()

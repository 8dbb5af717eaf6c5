"""Gives the program a terminal that the editor opens."""

import os
import shlex
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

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

"""Shows progress, errors and the log on stderr. Data goes to stdout.

rich is imported when something is first printed. That takes a tenth of the start of `dap`, which prints nothing.
"""

import functools
import logging
import time
from typing import TYPE_CHECKING

from devenv.verify.report import Failure

if TYPE_CHECKING:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

# Without a terminal every tick would be a line of the log.
_SECONDS_BETWEEN_LINES = 10
STAGE_WIDTH = 10
# The spinner, the space after it, and a free last column.
_SPINNER_WIDTH = 3
_NOTE_INDENT = " " * (len("✓ ") + STAGE_WIDTH)


def console(*, stderr: bool = False) -> "Console":
    """A console that prints text as it is given."""
    from rich.console import Console

    return Console(stderr=stderr, highlight=False, markup=False, emoji=False, soft_wrap=True)


def styled(*parts: "str | Text | tuple[str, str]") -> "Text":
    """Join pieces of text. A pair is a text and its style."""
    from rich.text import Text

    return Text.assemble(*parts)


class Terminal:
    """The `Progress` of the command line: a spinner on a terminal, and plain lines elsewhere."""

    def __init__(self) -> None:
        self._live: Live | None = None
        self._spinner: Spinner | None = None
        self._heading: str | Text = ""
        self._began: float | None = None
        self._last_line = 0.0

    @functools.cached_property
    def _console(self) -> "Console":
        return console(stderr=True)

    def start(self, stage: str, doing: str) -> None:
        self._heading = styled((f"{stage:<{STAGE_WIDTH}}", "bold"), doing)
        self._last_line = time.monotonic()
        self._began = self._began or self._last_line
        if not self._console.is_interactive:
            self._console.print(styled("… ", self._heading))
        elif self._spinner:
            self._spinner.update(text=self._heading)
        else:
            self._start_spinner()

    def _start_spinner(self) -> None:
        from rich.live import Live
        from rich.spinner import Spinner

        self._spinner = Spinner("dots", self._heading)
        self._live = Live(self._spinner, console=self._console, transient=True, redirect_stdout=False)
        self._live.start()

    def tick(self, detail: str) -> None:
        if self._spinner:
            line = styled(self._heading, (f"  {detail}", "dim"))
            line.truncate(self._console.width - _SPINNER_WIDTH, overflow="ellipsis")
            self._spinner.update(text=line)
        elif detail and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._console.print(f"{_NOTE_INDENT}{detail}")

    def stop(self) -> None:
        """Take the spinner away, before anything else writes to the terminal."""
        if self._live:
            self._live.stop()
        self._live = self._spinner = self._began = None

    def done(self, stage: str, result: str) -> None:
        seconds = time.monotonic() - self._began if self._began else 0
        self.stop()
        took = f"  {seconds:.0f} s" if seconds >= 1 else ""
        self._console.print(styled(("✓ ", "green"), (f"{stage:<{STAGE_WIDTH}}", "bold"), result, (took, "dim")))

    def note(self, text: str) -> None:
        self._console.print(f"{_NOTE_INDENT}{text}")

    def warn(self, text: str) -> None:
        self._console.print(styled(("warning: ", "bold yellow"), text))

    def log(self, line: str) -> None:
        self._console.print(styled((line, "dim")))

    def error(self, failure: Failure) -> None:
        self.stop()
        self._console.print(styled(("error: ", "bold red"), failure.message))
        for line in failure.excerpt.splitlines():
            self._console.print(f"  {line}")
        for label, text in (("log", failure.log), ("hint", failure.hint)):
            if text:
                self._console.print(styled((f"{label}: ", "bold cyan"), text))


class TerminalLogHandler(logging.Handler):
    """Prints log records for `--verbose`, above the spinner."""

    def __init__(self, terminal: Terminal) -> None:
        super().__init__()
        self._terminal = terminal
        self.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d %(name)s: %(message)s", datefmt="%H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._terminal.log(self.format(record))
        except Exception:
            self.handleError(record)

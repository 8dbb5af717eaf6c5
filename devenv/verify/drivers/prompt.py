"""An LLDB at its own prompt, on a terminal of ours. msdebug has no other way in, and ends at the end of a pipe."""

import contextlib
import fcntl
import itertools
import os
import re
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator, Mapping, Sequence

from devenv import process
from devenv.target.errors import DebuggerGone, FailureKind

PROMPT = r"\((?:msdebug|lldb)\) "
_ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|[78])|\r")
# A line editor breaks lines at the terminal's edge.
_SIZE = struct.pack("4H", 1000, 4000, 0, 0)


class Prompt:
    """Each wait raises TimeoutError once the deadline has passed. `transcript` is all that the debugger has printed."""

    def __init__(self, terminal: int, timeout: float) -> None:
        self._terminal = terminal
        self._raw = b""
        self._marks = itertools.count()
        self.transcript = ""
        self.extend(timeout)

    def extend(self, timeout: float) -> None:
        self._deadline = time.monotonic() + timeout

    def until(self, pattern: str) -> str:
        """What is printed up to the end of a match."""
        while not (found := re.search(pattern, text := _ESCAPES.sub("", self._raw.decode(errors="replace")))):
            left = self._deadline - time.monotonic()
            if left <= 0 or not select.select([self._terminal], [], [], left)[0]:
                self.transcript += text
                self._raw = b""
                raise TimeoutError
            try:
                chunk = os.read(self._terminal, 1 << 16)
            except OSError:
                chunk = b""
            if not chunk:
                raise DebuggerGone(
                    f"the debugger ended: {(self.transcript + text).strip()[-600:] or 'it said nothing'}"
                )
            self._raw += chunk
        self._raw = text[found.end() :].encode()
        self.transcript += text[: found.end()]
        return text[: found.end()]

    def type(self, line: str) -> None:
        os.write(self._terminal, os.fsencode(" ".join(line.splitlines())) + b"\n")

    def ask(self, command: str) -> str:
        """A command's answer. LLDB redraws its prompt at will, so a second, unknown command marks the end."""
        mark = f"devenv_mark_{next(self._marks)}"
        self.type(command)
        self.type(mark)
        said = re.sub(PROMPT, "", self.until(rf"'{mark}' is not a valid command.*\n"))
        return "\n".join(line for line in said.splitlines() if "devenv_mark_" not in line and line.strip() != command)


@contextlib.contextmanager
def connect(command: Sequence[str], environ: Mapping[str, str], timeout: float) -> Iterator[Prompt]:
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, _SIZE)
    # The terminal would echo what is typed ahead into the middle of an answer.
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    variables = {**environ, "TERM": "dumb"}
    try:
        started = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=variables, start_new_session=True
        )
    except OSError as error:
        os.close(ours)
        raise DebuggerGone(f"cannot start {command[0]}: {error.strerror}", FailureKind.NOT_INSTALLED) from None
    finally:
        os.close(theirs)
    try:
        prompt = Prompt(ours, timeout)
        prompt.until(PROMPT)
        yield prompt
    finally:
        process.kill_family(started.pid)
        started.wait()
        os.close(ours)

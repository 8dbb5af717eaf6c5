"""An LLDB at its own prompt, on a terminal of ours. msdebug has no other way in, and ends at the end of a pipe."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

import pexpect

from devenv import process
from devenv.target.errors import DebuggerGone, FailureKind
from devenv.target.inbox import Deadline, debugger_gone

PROMPT = r"\((?:msdebug|lldb)\) "
_ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[A-Za-z]|[78])|\r")
# A line editor breaks lines at the terminal's edge.
_ROWS_AND_COLUMNS = (1000, 4000)
_READ_SIZE = 1 << 16


class Prompt:
    """A conversation with the debugger. Each wait raises TimeoutError once the deadline has passed."""

    def __init__(self, debugger: "pexpect.spawn[str]", deadline: Deadline) -> None:
        self._debugger = debugger
        self._deadline = deadline
        self._marks = itertools.count()
        self._consumed = ""
        self._unread = ""

    @property
    def transcript(self) -> str:
        """All that the debugger has printed."""
        return self._consumed + self._unread

    def until(self, pattern: str) -> str:
        """What is printed up to the end of a match. Escape sequences can come anywhere, and are removed first."""
        while not (found := re.search(pattern, self._unread)):
            if not self._deadline.remaining():
                raise TimeoutError
            try:
                more = self._debugger.read_nonblocking(_READ_SIZE, self._deadline.remaining())
            except pexpect.TIMEOUT:
                raise TimeoutError from None
            except pexpect.EOF:
                raise debugger_gone(self.transcript) from None
            self._unread = _ESCAPES.sub("", self._unread + more)
        text, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        self._consumed += text
        return text

    def type(self, line: str) -> None:
        self._debugger.sendline(" ".join(line.splitlines()))

    def ask(self, command: str) -> str:
        """A command's answer. LLDB redraws its prompt at will, so a second, unknown command marks the end."""
        mark = f"devenv_mark_{next(self._marks)}"
        self.type(command)
        self.type(mark)
        lines = re.sub(PROMPT, "", self.until(rf"'{mark}' is not a valid command.*\n")).splitlines()
        return "\n".join(line for line in lines if "devenv_mark_" not in line and line.strip() != command)


@contextlib.contextmanager
def connect(command: Sequence[str], environ: Mapping[str, str], deadline: Deadline) -> Iterator[Prompt]:
    """Start the debugger, whose first prompt is still to come. It is killed on the way out."""
    try:
        # With echo, what is typed ahead would appear in the middle of an answer.
        debugger = pexpect.spawn(
            command[0],
            list(command[1:]),
            env={**environ, "TERM": "dumb"},
            echo=False,
            dimensions=_ROWS_AND_COLUMNS,
            encoding="utf-8",
            codec_errors="replace",
        )
    except (pexpect.ExceptionPexpect, OSError) as error:
        raise DebuggerGone(f"cannot start {command[0]}: {error}", FailureKind.NOT_INSTALLED) from None
    debugger.delaybeforesend = None
    assert debugger.pid is not None
    with debugger, process.guarded(debugger.pid):
        yield Prompt(debugger, deadline)

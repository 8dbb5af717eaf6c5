"""This side's terminal, for a command that runs elsewhere. The fast path uses this, so it imports little."""

import contextlib
import fcntl
import os
import termios
import tty
from collections.abc import Iterator, Sequence

_STDIN, _STDOUT, _STDERR = 0, 1, 2
# The size of `struct winsize`.
_WINDOW_SIZE_BYTES = 8
# The index of the output flags in what `termios.tcgetattr` returns.
_OUTPUT_FLAGS = 1


def streams(*, with_input: bool) -> list[int]:
    """The standard streams for which the command is to get a terminal."""
    screens = [descriptor for descriptor in (_STDOUT, _STDERR) if os.isatty(descriptor)]
    if screens and with_input and os.isatty(_STDIN):
        return [_STDIN, *screens]
    return screens


def size(terminals: Sequence[int]) -> bytes:
    """The terminal's size, as the kernel gives it. It is all zeros if there is no terminal."""
    empty = bytes(_WINDOW_SIZE_BYTES)
    if not terminals:
        return empty
    return fcntl.ioctl(terminals[-1], termios.TIOCGWINSZ, empty)


@contextlib.contextmanager
def raw(terminals: Sequence[int]) -> Iterator[None]:
    """Put the terminal in raw mode, so that the command's terminal gets the keys and makes Ctrl-C a signal."""
    if _STDIN not in terminals:
        yield
        return
    before = termios.tcgetattr(_STDIN)
    tty.setraw(_STDIN, termios.TCSANOW)
    if _STDOUT not in terminals:
        # The rest of a pipeline still writes plain lines to this terminal.
        mode = termios.tcgetattr(_STDIN)
        mode[_OUTPUT_FLAGS] = before[_OUTPUT_FLAGS]
        termios.tcsetattr(_STDIN, termios.TCSANOW, mode)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSADRAIN, before)

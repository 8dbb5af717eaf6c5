"""Turns the signals that devenv gets into events, so that none cuts a debugger's command short."""

import contextlib
import signal
from collections.abc import Iterator
from dataclasses import dataclass

from devenv.target.inbox import Inbox


@dataclass(frozen=True)
class Interrupt:
    """devenv has received the signal with this number."""

    number: int


@contextlib.contextmanager
def as_events(inbox: Inbox[object], *numbers: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for number in numbers:
            earlier = signal.signal(number, lambda number, frame: inbox.put(Interrupt(number)))
            stack.callback(signal.signal, number, earlier)
        yield

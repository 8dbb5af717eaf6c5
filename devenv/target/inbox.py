"""A queue of messages from background threads, which one thread reads selectively and under a deadline."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from devenv.target.errors import DebuggerGone

_logger = logging.getLogger(__name__)

Item = TypeVar("Item")
_KEPT_CHARACTERS = 4000
_QUOTED_CHARACTERS = 600


class Tail:
    """The last few thousand characters of a stream of text."""

    def __init__(self) -> None:
        self.text = ""

    def add(self, text: str) -> None:
        self.text = (self.text + text)[-_KEPT_CHARACTERS:]


class Deadline:
    """A moment after which waiting is given up. A timeout of None never passes."""

    def __init__(self, timeout: float | None) -> None:
        self.extend(timeout)

    def extend(self, timeout: float | None) -> None:
        self._end = time.monotonic() + (threading.TIMEOUT_MAX / 2 if timeout is None else timeout)

    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())


def debugger_gone(last_output: str) -> DebuggerGone:
    """The error for a debugger that ended by itself, which quotes the last thing that it printed."""
    return DebuggerGone(f"the debugger ended: {last_output.strip()[-_QUOTED_CHARACTERS:] or 'it said nothing'}")


class Inbox(Generic[Item]):
    """Any thread may add messages, and one thread takes them."""

    def __init__(self, timeout: float | None = None, last_output: Callable[[], str] = str) -> None:
        self.deadline = Deadline(timeout)
        self._last_output = last_output
        # None marks the end of a vital source.
        self._queue: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
        self._skipped: list[Item] = []

    def put(self, message: Item) -> None:
        self._queue.put(message)

    def feed(self, messages: Iterable[Item], *, vital: bool = True) -> None:
        """Read `messages` in the background. When a vital source ends, the debugger is gone."""

        def pump() -> None:
            try:
                for message in messages:
                    self._queue.put(message)
            except (OSError, ValueError) as error:
                _logger.debug("a stream of messages was closed: %s", error)
            finally:
                if vital:
                    self._queue.put(None)

        threading.Thread(target=pump, daemon=True).start()

    def take(self, wanted: Callable[[Item], object] = lambda message: True) -> Item:
        """The first message that is wanted. Raises TimeoutError once the inbox's deadline has passed."""
        remaining = self.deadline.remaining()
        message = self.poll(wanted, remaining) if remaining else None
        if message is None:
            raise TimeoutError
        return message

    def poll(self, wanted: Callable[[Item], object], seconds: float) -> Item | None:
        """The first message that is wanted, or None if none comes in time. Others are kept for later calls."""
        for index, skipped in enumerate(self._skipped):
            if wanted(skipped):
                return self._skipped.pop(index)
        deadline = Deadline(seconds)
        while True:
            try:
                message = self._queue.get(timeout=deadline.remaining())
            except queue.Empty:
                return None
            if message is None:
                self._queue.put(None)
                raise debugger_gone(self._last_output())
            if wanted(message):
                return message
            self._skipped.append(message)

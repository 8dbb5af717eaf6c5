"""Messages from a debugger, read under a deadline."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from devenv.target.errors import DebuggerGone

Message = dict[str, Any]
_KEPT_CHARACTERS = 4000


class Tail:
    """The end of a text that may have no end."""

    def __init__(self) -> None:
        self.text = ""

    def add(self, text: str) -> None:
        self.text = (self.text + text)[-_KEPT_CHARACTERS:]


class Inbox:
    """Each wait raises TimeoutError once the deadline has passed."""

    def __init__(self, timeout: float | None, last_words: Callable[[], str]) -> None:
        self._queue: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._held: list[Message] = []
        self._is_vital = True
        self.last_words = last_words
        self.extend(timeout)

    def extend(self, timeout: float | None) -> None:
        self._deadline = time.monotonic() + (timeout or threading.TIMEOUT_MAX / 2)

    def revive(self) -> None:
        """Go on with the other sources, after a vital one has ended."""
        self._is_vital = False

    def feed(self, messages: Iterable[Message], *, vital: bool = True) -> None:
        """Read `messages` in the background. When a vital source ends, the debugger is gone."""

        def pump() -> None:
            try:
                for message in messages:
                    self._queue.put(message)
            except (OSError, ValueError):
                pass  # The stream was closed under us.
            finally:
                if vital:
                    self._queue.put(None)

        threading.Thread(target=pump, daemon=True).start()

    def take(self, wanted: Callable[[Message], object], seconds: float | None = None) -> Message:
        """The first message that is wanted. Those before it are held for later calls."""
        deadline = self._deadline if seconds is None else time.monotonic() + seconds
        for index, held in enumerate(self._held):
            if wanted(held):
                return self._held.pop(index)
        while True:
            left = deadline - time.monotonic()
            try:
                if left <= 0 and seconds is None:
                    raise TimeoutError
                message = self._queue.get(timeout=max(0, left))
            except queue.Empty:
                raise TimeoutError from None
            if message is None and not self._is_vital:
                continue
            if message is None:
                self._queue.put(None)
                raise DebuggerGone(f"the debugger ended: {self.last_words().strip()[-600:] or 'it said nothing'}")
            if wanted(message):
                return message
            self._held.append(message)

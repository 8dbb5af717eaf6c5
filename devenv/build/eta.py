"""How long a build has left, by its rate so far."""

import re
import time

_SECONDS_TO_TELL = 10


class Pace:
    def __init__(self) -> None:
        self._began = time.monotonic()

    def left(self, line: str) -> str:
        """For a line of ninja's, such as `[7/90] Building`."""
        counted = re.match(r"\[(\d+)/(\d+)\]", line)
        done, total = map(int, counted.groups()) if counted else (0, 0)
        self._began = time.monotonic() if done == 1 else self._began
        elapsed = time.monotonic() - self._began
        if not done or elapsed < _SECONDS_TO_TELL:
            return ""
        seconds = elapsed * (total - done) / done
        return f"(about {seconds / 60:.0f} min left)" if seconds > 90 else f"(about {seconds:.0f} s left)"

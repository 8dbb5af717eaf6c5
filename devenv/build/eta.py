"""Estimates how long a build has left, from its rate so far."""

import re
import time

# Before this, the rate says too little.
_MIN_ELAPSED_SECONDS = 10
_MAX_SHOWN_IN_SECONDS = 90
_NINJA_COUNTER = re.compile(r"\[(\d+)/(\d+)\]")


class Eta:
    """The clock of one build. It starts again with each run of Ninja."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def time_left(self, line: str) -> str:
        """The estimate after a line of output such as `[7/90] Building`, or an empty string if there is none."""
        counter = _NINJA_COUNTER.match(line)
        if counter is None:
            return ""
        done, total = int(counter[1]), int(counter[2])
        if done == 1:
            self._started = time.monotonic()
        elapsed = time.monotonic() - self._started
        if done == 0 or elapsed < _MIN_ELAPSED_SECONDS:
            return ""
        seconds = elapsed * (total - done) / done
        if seconds > _MAX_SHOWN_IN_SECONDS:
            return f"(about {seconds / 60:.0f} min left)"
        return f"(about {seconds:.0f} s left)"

"""Ends the programs that devenv has started, if devenv is killed. It runs as a script, beside devenv.

Each line of its input is a pid to add or, with a minus sign, to forget. It stands for that process, and for the session
that it leads if it leads one. The input ends when devenv does.
"""

import contextlib
import os
import signal
import sys

_MAX_SWEEPS = 20


def _kill_members(sessions: set[int]) -> bool:
    """Kill every process of these sessions, and say whether there was any."""
    found = False
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            if pid in sessions or os.getsid(pid) in sessions:
                os.kill(pid, signal.SIGKILL)
                found = True
    return found


def main() -> None:
    sessions: set[int] = set()
    for line in sys.stdin:
        number = int(line)
        if number > 0:
            sessions.add(number)
        else:
            sessions.discard(-number)
    if not sessions:
        return
    # A build may start another compiler during a sweep, so sweep until none is found.
    for _ in range(_MAX_SWEEPS):
        if not _kill_members(sessions):
            break


if __name__ == "__main__":
    main()

"""devenv's agent: the Python side of the mixed debugger. It runs in the program, so it imports as little as it can.

It needs Python 3.11 or later. Even `typing` is slow to import, so only a type checker sees the names from there.
"""

import contextlib

from .agent import Agent


def start(folder: str) -> None:
    # devenv may be gone by the time that a child starts.
    with contextlib.suppress(OSError, EOFError):
        Agent(folder).start()

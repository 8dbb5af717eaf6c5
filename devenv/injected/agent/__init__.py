"""devenv's agent: the Python side of `devenv dap`. It runs in the program, so it imports as little as it can."""

import contextlib

from .agent import Agent


def start(folder: str) -> None:
    # The adapter may be gone by the time that a child starts.
    with contextlib.suppress(OSError, EOFError):
        Agent(folder).start()

"""devenv's agent: the Python side of the mixed debugger. It runs in the program, so it imports as little as it can.

Even `typing` is slow to import, so only a type checker sees the names from there. This module and `link` must also
load in a Python that the agent does not support, in order to say so.
"""

import contextlib
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .agent import Agent

_started: "list[Agent]" = []


def start(folder: str, is_attached: bool = False) -> None:
    # devenv may be gone by the time that a child starts.
    with contextlib.suppress(OSError, EOFError):
        if sys.implementation.name == "cpython" and sys.version_info >= (3, 10):
            from .agent import Agent

            _started.append(Agent(folder, is_attached))
            _started[-1].start()
        else:
            from .link import Link

            name = f"{sys.implementation.name} {sys.version_info[0]}.{sys.version_info[1]}{sys.abiflags}"
            Link(folder, "unsupported", name=name).close()


def stop() -> None:
    """The next agent calls this before it starts."""
    while _started:
        _started.pop().stop()

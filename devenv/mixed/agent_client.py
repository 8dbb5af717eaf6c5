"""devenv's side of the agent in one process: its threads, its waiting stops, and what it has been told."""

import dataclasses
from collections import deque
from dataclasses import dataclass

from devenv.mixed.agent_server import AgentLink, Hello, HelperStarted, PythonStop


@dataclass(frozen=True)
class PythonBreakpoint:
    """A breakpoint as an agent takes it: on a line of the `module` in `file`, or else on a `function`."""

    id: int
    file: str
    line: int
    module: str
    function: str
    condition: str
    # The start, stop and step of the range of hits at which it stops.
    hits: tuple[int, int, int] | None
    # It alternates between text and expressions.
    log: tuple[str, ...] | None


@dataclass(frozen=True)
class PythonStep:
    """The Python half of a step. Frames are given by their addresses."""

    number: int
    tid: int
    # It ends at any line of the user's code.
    into: bool
    # It ends at the next line of an `own` frame, and as soon as an `outer` one runs again.
    own: tuple[int, ...]
    outer: tuple[int, ...]
    # The offset of a call in the `own` frame, before which the agent is to report.
    call: int | None


@dataclass(frozen=True)
class AgentConfig:
    """Where an agent is to stop."""

    breakpoints: tuple[PythonBreakpoint, ...] = ()
    uncaught: bool = False
    step: PythonStep | None = None
    pause: bool = False


class AgentClient:
    """The agent of one process."""

    def __init__(self, hello: Hello) -> None:
        self.hello = hello
        self.listener: HelperStarted | None = None
        self.worker: HelperStarted | None = None
        self.helper_tids: set[int] = set()
        self.waiting_stops: deque[PythonStop] = deque()
        self.config: AgentConfig | None = None
        # An evaluation has not finished, so no other may begin at this stop.
        self.is_stuck = False

    def add_helper(self, helper: HelperStarted) -> None:
        self.helper_tids.add(helper.tid)
        if helper.role == "listener":
            self.listener = helper
        else:
            self.worker = helper

    def knows(self, config: AgentConfig) -> bool:
        """Whether it can run on with what it has. A step that is over need not be called off, and stops once more."""
        if self.config is None:
            return False
        return self.config == config or dataclasses.replace(self.config, step=None) == config

    def configure(self, link: AgentLink, config: AgentConfig) -> int:
        """Send a configuration without waiting. It is in force before the next request on that link is read."""
        self.config = config
        return link.send("set", **dataclasses.asdict(config))

    def configure_in_background(self, config: AgentConfig) -> None:
        """Have the listener take a configuration as soon as it runs."""
        if self.listener and self.config != config:
            self.configure(self.listener.link, config)

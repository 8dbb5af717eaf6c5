"""The steps that the check loop asks of a debugger."""

import abc
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from devenv.launch.entry import Launch
from devenv.target.inbox import Deadline, Tail
from devenv.target.values import Frame, Stop, Value
from devenv.verify.observation import Observation, Request


@dataclass(eq=False)
class PendingCheck:
    """A request, with what the run has shown for it so far. The fields are those of `Observation`."""

    request: Request
    is_done: bool = False
    stop: Stop | None = None
    refusal: str = ""
    invalid_condition: str = ""
    bound: list[Frame] = field(default_factory=list)
    passed_over: Stop | None = None
    elsewhere: Stop | None = None

    def bind(self, locations: Iterable[Frame]) -> None:
        self.bound = list(dict.fromkeys((*self.bound, *locations)))


class Driver(abc.ABC):
    """One run of a program under one debugger. Whatever it starts goes on `resources`.

    A method raises TimeoutError or DebuggerTimeout once `deadline` has passed, and DebuggerError if the debugger
    fails. The methods that look at the program are about the latest stop.
    """

    # Set for a debugger that may take very long over the locals, which are only for show.
    seconds_for_locals: float | None = None

    def __init__(self, launch: Launch, checks: Sequence[PendingCheck], resources: contextlib.ExitStack) -> None:
        self.launch = launch
        self.checks = checks
        self.resources = resources
        self.timeout = max(check.request.timeout for check in checks)
        self.follows_children = launch.rank is not None or any(check.request.follow_children for check in checks)
        self.deadline = Deadline(self.timeout)
        # What is true of the whole run, and so of every check.
        self.run = Observation(followed_children=self.follows_children)
        self.output = Tail()

    @property
    def waiting(self) -> list[PendingCheck]:
        return [check for check in self.checks if not check.is_done]

    @abc.abstractmethod
    def start(self) -> None:
        """Start the debugger and set the breakpoints. A check whose breakpoint is rejected is done."""

    @abc.abstractmethod
    def run_to_stop(self) -> list[PendingCheck] | None:
        """Let the program run to its next stop, and return the checks that it is for. None once it has ended."""

    @abc.abstractmethod
    def read_stop(self) -> Stop: ...

    @abc.abstractmethod
    def evaluate(self, expression: str) -> Value: ...

    @abc.abstractmethod
    def locals(self, stop: Stop) -> Iterator[tuple[str, str]]:
        """The name and value of each variable that has been initialised."""

    @abc.abstractmethod
    def remove_breakpoint(self, check: PendingCheck) -> None: ...

    @abc.abstractmethod
    def step(self, *, into: bool) -> Frame | None:
        """Where one step leads. None if the program ends."""

    # What follows is optional.

    def condition(self, check: PendingCheck) -> str:
        """A check's condition as the debugger must be given it."""
        return check.request.condition or ""

    def expression(self, text: str, stop: Stop) -> str:
        """An expression as the debugger must be given it."""
        return text

    def skip_location(self, check: PendingCheck) -> None:
        """No later stop at this address counts, so the debugger may as well not make one."""
        return

    def try_other_locations(self, check: PendingCheck) -> bool:
        """Give up this location of the breakpoint if it has others, in which its condition may make sense."""
        return False

    def keep_exact_locations(self, check: PendingCheck) -> bool:
        """Turn off the breakpoint's locations on other lines, if it also has some on the line that was asked for."""
        return False

    def where_it_waits(self) -> list[Frame]:
        """The main thread's stack, after the deadline has passed. This must not raise."""
        return []

    def finish(self) -> None:
        """The last chance to ask the debugger about a run that had no timeout and no failure."""
        return

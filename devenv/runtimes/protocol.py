"""What the commands need of a runtime. Each runtime is a module with these functions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.progress import Progress
from devenv.toolchain.lock_policy import LockPolicy
from devenv.verify.report import Report


@dataclass(frozen=True)
class CommandLine:
    """A devenv command, for a runtime that has another devenv run it."""

    # The command's name and arguments, without the global options.
    args: Sequence[str]
    cwd: Path
    # Given if the command makes the environment, and None if it needs one that exists.
    lock_policy: LockPolicy | None = None
    reads_input: bool = False
    verbose: bool = False


@dataclass(frozen=True)
class Forwarded:
    """How a command ended that another devenv ran: its exit status, and its report if it made one."""

    status: int
    report: Report | None


class StageStatus(BaseModel, frozen=True, defer_build=True):
    """One line of `devenv status`."""

    current: bool
    detail: str

    @classmethod
    def of(cls, problem: str | None, otherwise: str = "up to date") -> "StageStatus":
        return cls(current=not problem, detail=problem or otherwise)


class Runtime(Protocol):
    """Where a command runs, and where its tools come from."""

    def forward(
        self, plan: Plan, environment: Environment, command: CommandLine, progress: Progress
    ) -> Forwarded | None:
        """Have another devenv run the command. None if this process is to run it."""

    def provision(self, plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> None:
        """Give the environment its toolchain and its Python packages. The devenv that runs the command calls this."""

    def describe(self, plan: Plan, environment: Environment) -> dict[str, StageStatus]:
        """The status of the lock, and of what else the runtime keeps. It changes nothing."""

    def remove(self, root: Path, profile: str | None, progress: Progress, *, images: bool) -> int:
        """Remove what the runtime keeps outside the workspace, for one profile or all. Returns how many things."""

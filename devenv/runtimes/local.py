"""The `local` runtime: commands run in this process, with the toolchain and the packages of the lock."""

from pathlib import Path

from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.progress import Progress
from devenv.runtimes.protocol import CommandLine, Forwarded, StageStatus
from devenv.toolchain.lock_policy import LockPolicy


def forward(plan: Plan, environment: Environment, command: CommandLine, progress: Progress) -> Forwarded | None:
    """Every command runs in this process."""
    return None


def provision(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> None:
    # Slow to import, and every command loads this module.
    from devenv.runtimes import locked_install

    locked_install.provision(plan, environment, policy, progress)


def describe(plan: Plan, environment: Environment) -> dict[str, StageStatus]:
    from devenv.toolchain import locking

    return {"lock": StageStatus.of("; ".join(locking.changes(locking.as_locked(plan, LockPolicy()))))}


def remove(root: Path, profile: str | None, progress: Progress, *, images: bool) -> int:
    """The toolchains are in the shared cache, which only `devenv cache --prune` empties."""
    return 0

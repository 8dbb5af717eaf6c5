"""Compares the lock with the plan, and decides whether the lock may change."""

from collections.abc import Sequence
from dataclasses import dataclass

from devenv.config.plan import Plan
from devenv.config.workspace import LOCK_FILE
from devenv.errors import UsageError
from devenv.progress import Progress
from devenv.toolchain import conda, lockfile, requirements
from devenv.toolchain.lockfile import CondaLock, PythonInputs, PythonLock, Section, differences

_CHANGES_SHOWN = 3


@dataclass(frozen=True)
class LockPolicy:
    """The flags `--locked` and `--upgrade`."""

    locked: bool = False
    upgrade: bool = False

    def begin_update(self, changes: Sequence[str], progress: Progress) -> None:
        """Announce that the lock is to change for these reasons. Raises if `--locked` forbids that."""
        if self.locked:
            raise UsageError(
                f"{LOCK_FILE} is out of date, and --locked forbids changing it",
                excerpt="\n".join(changes),
                hint="run `devenv lock`, and commit the file",
            )
        progress.start("lock", "; ".join(changes[:_CHANGES_SHOWN]))


def stored(plan: Plan) -> Section | None:
    """The lock's section for this profile and platform."""
    return lockfile.read(plan.root / LOCK_FILE).section(plan.profile, conda.current_platform())


def store(plan: Plan, section: Section) -> None:
    lockfile.store(plan.root / LOCK_FILE, plan.profile, conda.current_platform(), section)


def declared_inputs(plan: Plan) -> PythonInputs:
    """The Python version and the requirements that the project's files state."""
    return PythonInputs(python=plan.python, declared=requirements.declared(plan))


def python_changes(old: PythonLock | None, inputs: PythonInputs) -> list[str]:
    """How the locked Python packages' inputs differ from these."""
    if old is None:
        return ["no Python package is locked yet"]
    found = differences("requirement", old.inputs.declared, inputs.declared)
    if old.inputs.python != inputs.python:
        return [f"Python went from {old.inputs.python} to {inputs.python}", *found]
    return found


def changes(plan: Plan) -> list[str]:
    """How the lock differs from what the files state. It runs none of the project's code."""
    section = stored(plan)
    if section is None:
        return [f"nothing is locked yet for {plan.profile} on {conda.current_platform()}"]
    return conda.changes(plan, section.conda) + python_changes(section.python, declared_inputs(plan))


def lock_toolchain(plan: Plan, policy: LockPolicy, progress: Progress) -> CondaLock:
    """The locked toolchain if it still fits the plan, and otherwise a newly solved one."""
    stale = changes(plan)
    if stale or policy.upgrade:
        policy.begin_update(stale or ["upgrading"], progress)
    section = stored(plan)
    if section is None or policy.upgrade:
        return conda.solve(plan, conda.current_platform(), None)
    if conda.changes(plan, section.conda):
        return conda.solve(plan, conda.current_platform(), section.conda)
    return section.conda

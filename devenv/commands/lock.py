"""`devenv lock`: pins the toolchain and the Python packages."""

from collections.abc import Sequence

from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import UsageError
from devenv.progress import Progress, count
from devenv.runtimes.provisioning import provision
from devenv.state import folder
from devenv.toolchain import conda, locking, venv
from devenv.toolchain.lock_policy import LockPolicy
from devenv.toolchain.lockfile import Section
from devenv.toolchain.solver import MACHINES


def lock(
    plan: Plan, environment: Environment, policy: LockPolicy, platforms: Sequence[str], progress: Progress
) -> None:
    """Update the lock for this machine, and for other `platforms`.

    That takes the environment too, since a build back end may have to be asked.
    """
    if not environment.kind.uses_lock:
        message = f"the `{environment.kind.runtime}` runtime has no lock"
        raise UsageError(message, hint="run `devenv lock --runtime local`")
    with folder.exclusive(plan.root, progress):
        plan = provision(plan, environment, policy, progress)
        for platform in dict.fromkeys(platforms):
            if platform != conda.current_platform():
                _lock_other_platform(plan, environment, policy, platform, progress)


def check_platforms(platforms: Sequence[str]) -> None:
    for platform in platforms:
        if platform not in MACHINES:
            raise UsageError(f"--platform: devenv cannot lock for `{platform}`", hint=f"name {' or '.join(MACHINES)}")


def _lock_other_platform(
    plan: Plan, environment: Environment, policy: LockPolicy, platform: str, progress: Progress
) -> None:
    """Its back ends cannot run here, so their answers are taken to be the same as on this machine."""
    own, before = locking.stored(plan), locking.stored(plan, platform)
    assert own is not None
    assert own.python is not None
    toolchain = locking.lock_toolchain(plan, policy, progress, platform)
    uv = venv.installer(plan, environment, progress, platform)
    answers = own.python.inputs.model_dump(include={"for_backends", "computed", "built_here", "from_conda"})
    inputs = locking.declared_inputs(uv.origins).model_copy(update=answers)
    packages = before.python if before and not policy.upgrade else None
    if packages is None or packages.inputs != inputs:
        # With no earlier versions of its own, it prefers this machine's.
        packages = uv.resolve(inputs, packages or own.python, with_development=not own.python.without_development)
    locking.store(plan, Section(conda=toolchain, python=packages), platform)
    pinned = f"{len(toolchain.all_packages)} conda and {count(len(packages.packages), 'Python package')}"
    progress.done("lock", f"{pinned} for {platform}")

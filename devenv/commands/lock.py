"""`devenv lock`: pins the toolchain and the Python packages."""

from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import UsageError
from devenv.progress import Progress
from devenv.runtimes.provisioning import provision
from devenv.state import folder
from devenv.toolchain.locking import LockPolicy


def lock(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> None:
    """Update the lock. That takes the environment too, since a build back end may have to be asked."""
    if not environment.kind.uses_lock:
        message = f"the `{environment.kind.runtime}` runtime has no lock"
        raise UsageError(message, hint="run `devenv lock --runtime local`")
    with folder.exclusive(plan.root, progress):
        provision(plan, environment, policy, progress)

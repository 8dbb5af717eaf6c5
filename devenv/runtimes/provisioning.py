"""The provisioning stage, which `up`, `build` and `lock` share."""

from devenv.build import run, sanitizers, shims
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.progress import Progress
from devenv.runtimes.table import runtime_of
from devenv.state import tools
from devenv.toolchain import activation, locking
from devenv.toolchain.lock_policy import LockPolicy


def provision(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> Plan:
    """Bring the lock, the toolchain, the Python packages and the editors' scripts in line with the plan.

    Returns the plan to build with, which an older lock may have narrowed.
    """
    if environment.kind.uses_lock:
        plan = locking.as_locked(plan, policy)
    # A project that cannot be built is refused before anything is downloaded.
    run.systems(plan)
    runtime_of(environment).provision(plan, environment, policy, progress)
    if plan.settings.build.sanitize:
        compiler = shims.c_compiler(activation.env_for(plan, environment, building=True))
        sanitizers.install_libraries(environment, compiler)
    tools.write(plan, environment)
    return plan

"""`devenv build`: brings the environment up to date, and rebuilds what has changed."""

from devenv.build import stage as build_stage
from devenv.build.dependencies import selection
from devenv.build.dependencies import stage as dependencies
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.progress import Progress
from devenv.runtimes.provisioning import provision
from devenv.state import folder, tools
from devenv.toolchain.lock_policy import LockPolicy


def build(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress, *, clean: bool) -> None:
    with folder.exclusive(plan.root, progress):
        plan = provision(plan, environment, policy, progress)
        dependencies.sync(plan, environment, selection.wanted(plan), progress, clean=clean)
        build_and_restore_tools(plan, environment, progress, clean=clean)


def build_and_restore_tools(plan: Plan, environment: Environment, progress: Progress, *, clean: bool = False) -> None:
    """Run the build stage, and write the editors' scripts again, since an install may have replaced one."""
    if build_stage.build(plan, environment, progress, clean=clean):
        tools.write(plan, environment)

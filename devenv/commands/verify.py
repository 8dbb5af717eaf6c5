"""`devenv verify`: runs the configured checks, or the one given."""

from collections.abc import Callable
from pathlib import Path

from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import UsageError
from devenv.progress import Progress
from devenv.verify import stage as verify_stage
from devenv.verify.launcher import Launcher
from devenv.verify.planning import Overrides
from devenv.verify.report import Report, Result


def verify(
    plan: Plan,
    environment: Environment,
    given: verify_stage.CheckWithCommand | None,
    overrides: Overrides,
    progress: Progress,
    *,
    cwd: Path,
    show: Callable[[Result], None],
) -> Report:
    """Run the `given` check, whose file names are relative to `cwd`, or else the workspace's checks."""
    launcher = Launcher(plan, environment, progress)
    if given:
        return verify_stage.prove(launcher, [given], overrides, show, base=cwd, cwd=cwd)
    checks = verify_stage.default_checks(launcher, progress)
    if not checks:
        raise UsageError("there is no check to run", hint=verify_stage.NO_CHECK_HINT)
    return verify_stage.prove(launcher, checks, overrides, show, base=plan.root, cwd=cwd)

"""`devenv trace`: runs a command, and lists the native function that each line of Python enters."""

from collections.abc import Sequence
from pathlib import Path

from devenv.build import freshness
from devenv.commands import dap
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError
from devenv.mixed import trace as tracing
from devenv.progress import Progress
from devenv.target.errors import DebuggerError
from devenv.verify.launcher import Launcher


def trace(
    plan: Plan, environment: Environment, words: Sequence[str], cwd: Path, progress: Progress
) -> tuple[Sequence[tracing.Call], int]:
    """The calls from Python into native code, and the program's exit status."""
    try:
        with tracing.own_streams() as redirections:
            launch = dap.under_gdb(Launcher(plan, environment, progress), words, cwd, "`trace`")
            if warning := freshness.warning(plan, environment):
                progress.warn(warning)
            return tracing.trace(launch, dap.glue(plan, environment), redirections, progress.warn)
    except DebuggerError as error:
        raise ProvisionError(str(error), hint="run `devenv doctor`") from None

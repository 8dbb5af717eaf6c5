"""`devenv trace`: runs a command, and lists the native function that each line of Python enters."""

from collections.abc import Sequence
from pathlib import Path

from devenv.build import freshness
from devenv.config import location
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError, UsageError
from devenv.mixed import streams
from devenv.mixed import trace as tracing
from devenv.mixed.glue import glue_of
from devenv.progress import Progress
from devenv.target.errors import DebuggerError
from devenv.verify.launcher import Launcher


def trace(
    plan: Plan,
    environment: Environment,
    words: Sequence[str],
    cwd: Path,
    progress: Progress,
    *,
    only: Sequence[str],
    skip_imports: bool,
) -> tuple[Sequence[tracing.Call], int]:
    """The calls from Python into native code, and the program's exit status. `only` has files and functions."""
    files = {name: path for name in only if (path := _file(name, cwd, plan.root))}
    selection = tracing.Selection(skip_imports, frozenset(files.values()), frozenset(only - files.keys()))
    try:
        with streams.own_streams() as redirections:
            launcher = Launcher(plan, environment, progress)
            launch = launcher.for_command(words, cwd, launcher.host_gdb)
            if warning := freshness.warning(plan, environment):
                progress.warn(warning)
            return tracing.trace(launch, glue_of(plan, environment), redirections, selection, progress.warn)
    except DebuggerError as error:
        raise ProvisionError(str(error), hint="run `devenv doctor`") from None


def _file(name: str, *folders: Path) -> str | None:
    """The real path of the file that `--only` names, or None if it names a function."""
    for folder in folders:
        if (folder / name).is_file():
            return str((folder / name).resolve())
    if location.is_function_name(name):
        return None
    raise UsageError(
        f"--only: there is no file {name} in {folders[0]}", hint="give a file's path, or a function's name"
    )

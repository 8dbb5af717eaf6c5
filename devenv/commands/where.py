"""`devenv where`: finds the source of a native function by its name in Python."""

from pathlib import Path

from devenv.build import import_script
from devenv.commands import dap
from devenv.config.debuggers import GDB
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.mixed import where as lookup
from devenv.progress import Progress
from devenv.verify.launcher import Launcher


def where(
    plan: Plan, environment: Environment, name: str, progress: Progress, *, cwd: Path, importer: Path | None
) -> tuple[str, lookup.Definition]:
    """A function's full name and its definition. With `importer`, its name is read by that file's imports."""
    python = Launcher(plan, environment, progress).for_command(["python", "-c", ""], cwd, GDB)
    if importer:
        name = lookup.full_name(name, importer.absolute())
    imports = import_script.path_in(environment)
    return name, lookup.find(name, [python.program], imports, python.env, dap.glue(plan, environment))

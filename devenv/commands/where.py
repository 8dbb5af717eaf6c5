"""`devenv where`: finds the source of a native function by its name in Python."""

from pathlib import Path

from devenv.build import import_script
from devenv.config.debuggers import GDB
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.mixed import where as lookup
from devenv.mixed.glue import glue_of
from devenv.progress import Progress
from devenv.verify.launcher import Launcher

_NO_PROGRAM = ("-c", "")


def where(
    plan: Plan, environment: Environment, name: str, progress: Progress, *, cwd: Path, importer: Path | None
) -> tuple[str, lookup.Definition]:
    """A function's full name and its definition. With `importer`, its name is read by that file's imports."""
    launch = Launcher(plan, environment, progress).for_command(["python", *_NO_PROGRAM], cwd, GDB)
    # With no environment of devenv's, the launch's program is `env`, and Python is among its arguments.
    python = [launch.program, *launch.args[: -len(_NO_PROGRAM)]]
    if importer:
        name = lookup.full_name(name, importer.absolute())
    imports = import_script.path_in(environment)
    return name, lookup.find(name, python, imports, launch.env, glue_of(plan, environment))

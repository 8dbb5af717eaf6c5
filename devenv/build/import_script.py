"""The script that imports every extension module of a build, which is the target `import`."""

from collections.abc import Iterable
from pathlib import Path

from devenv import data, process
from devenv.build.freshness import BuildRecord
from devenv.config.plan import IMPORT_SCRIPT, Plan
from devenv.config.workspace import Environment
from devenv.files import write_atomic
from devenv.toolchain import activation

_ASSIGNMENT = "MODULES: list[str] = "


def source(modules: Iterable[str]) -> str:
    """The text of `injected/scripts/import_extensions.py`, with these modules to import."""
    before, after = (data.SCRIPTS / "import_extensions.py").read_text().split(f"{_ASSIGNMENT}[]")
    return f"{before}{_ASSIGNMENT}{list(modules)!r}{after}"


def path_in(environment: Environment) -> Path:
    return environment.bin / Path(IMPORT_SCRIPT).name


def write(environment: Environment, record: BuildRecord) -> None:
    modules = sorted({artifact.module for artifact in record.provenance.artifacts.values() if artifact.module})
    write_atomic(path_in(environment), source([*record.packages, *modules]))


def failure(plan: Plan, environment: Environment) -> str | None:
    """Run the script to its end, and return its error if any. A check stops its program before an import can fail."""
    env = activation.env_for(plan, environment)
    command = process.Command((environment.python, path_in(environment)), plan.root, env)
    result = process.ask(command, timeout=plan.settings.debug.timeout)
    if result.ok:
        return None
    return result.tail(1) or f"status {result.status}"

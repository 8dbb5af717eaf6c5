"""The script that imports every extension module of a build, which is the target `import`."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class Imports:
    """The result of importing every module."""

    # The last error, unless each is that of a module in `optional`.
    failure: str | None = None
    # The modules that need a package which is not installed, each with that package. Other modules do import.
    optional: Mapping[str, str] = field(default_factory=dict)


def run(plan: Plan, environment: Environment, record: BuildRecord | None) -> Imports:
    """Run the script to its end. A check stops its program before an import can fail."""
    env = activation.env_for(plan, environment)
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as report:
        command = process.Command((environment.python, path_in(environment), report.name), plan.root, env)
        result = process.ask(command, timeout=plan.settings.debug.timeout)
        failed = {name: missing for name, _, missing in (line.partition(" ") for line in report.read().splitlines())}
    if result.ok:
        return Imports()
    artifacts = record.provenance.artifacts.values() if record else ()
    has_working_module = any(artifact.module and artifact.module not in failed for artifact in artifacts)
    optional = {name: missing for name, missing in failed.items() if missing and has_working_module}
    if failed and optional == failed and result.status == 1:
        return Imports(optional=optional)
    return Imports(result.tail(1) or f"status {result.status}", optional)

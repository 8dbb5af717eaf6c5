"""The table of runtimes. `config.runtimes` has the facts about each that lower layers need."""

from devenv.config.runtimes import AUTO, CONTAINER, LOCAL, SYSTEM
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError, UsageError, suggest
from devenv.runtimes import local, system
from devenv.runtimes.container import engine
from devenv.runtimes.container import runtime as container
from devenv.runtimes.protocol import Runtime

RUNTIMES: dict[str, Runtime] = {CONTAINER.runtime: container, LOCAL.runtime: local, SYSTEM.runtime: system}


def runtime_of(environment: Environment) -> Runtime:
    return RUNTIMES[environment.kind.runtime]


def parse(name: str | None) -> str | None:
    """The runtime that a flag, an environment variable or a setting names. None if it leaves the choice to devenv."""
    if not name or name == AUTO:
        return None
    if name not in RUNTIMES:
        raise UsageError(f"there is no runtime `{name}`", hint=suggest(name, (AUTO, *RUNTIMES)))
    return name


def detect() -> tuple[str, str]:
    """The runtime that `auto` means on this machine, and why."""
    try:
        engine.connect()
    except ProvisionError as error:
        return LOCAL.runtime, error.message
    return CONTAINER.runtime, "a container engine answers"

"""The table of runtimes. `config.runtimes` has the facts about each that lower layers need."""

from collections.abc import Callable

from devenv.config.runtimes import AUTO, CONTAINER, LOCAL, SYSTEM
from devenv.config.workspace import Environment
from devenv.errors import UsageError, suggest
from devenv.runtimes import local
from devenv.runtimes.protocol import Runtime


def _container() -> Runtime:
    from devenv.runtimes.container import runtime

    return runtime


def _system() -> Runtime:
    from devenv.runtimes import system

    return system


# Each one is imported when it is first used, since a command needs only one.
RUNTIMES: dict[str, Callable[[], Runtime]] = {
    CONTAINER.runtime: _container,
    LOCAL.runtime: lambda: local,
    SYSTEM.runtime: _system,
}


def runtime_of(environment: Environment) -> Runtime:
    return RUNTIMES[environment.kind.runtime]()


def parse(name: str | None) -> str | None:
    """The runtime that a flag, an environment variable or a setting names. None if it leaves the choice to devenv."""
    if not name or name == AUTO:
        return None
    if name not in RUNTIMES:
        raise UsageError(f"there is no runtime `{name}`", hint=suggest(name, (AUTO, *RUNTIMES)))
    return name

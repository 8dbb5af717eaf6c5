"""The current environment: the one that the last `up` used, which editors and later commands use by default."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from devenv import records
from devenv.config import layers, runtimes
from devenv.config.plan import Plan
from devenv.config.workspace import STATE, Environment, split_environment_name
from devenv.errors import UsageError
from devenv.files import symlink_atomic
from devenv.state import folder
from devenv.toolchain import venv_records

RECORD = "current.json"


class Current(BaseModel, frozen=True, defer_build=True):
    """What the last `up` used."""

    profile: str
    runtime: str | None
    environment: str


def recorded(root: Path) -> Current | None:
    return records.load(Current, root / STATE / RECORD)


def is_current(environment: Environment) -> bool:
    last = recorded(environment.root)
    return last is not None and last.environment == environment.name


def make_current(environment: Environment, profile: str) -> None:
    """Point the editors' paths at an environment, and make it the default of later commands."""
    # A dev container is the editor's choice, and says nothing of what the host should use.
    runtime = None if environment.kind.holds_editor else environment.kind.runtime
    _switch_to(environment.root, Current(profile=profile, runtime=runtime, environment=environment.name))


def _switch_to(root: Path, chosen: Current) -> None:
    environment = Environment(root, chosen.environment)
    folder.require_free(root, (*environment.links, RECORD))
    for name, target in environment.links.items():
        symlink_atomic(environment.state / name, target.relative_to(environment.state))
    records.save(chosen, environment.record("current"))
    records.save(chosen, environment.state / RECORD)


def replace_if_removed(root: Path, kept: Iterable[Environment]) -> str | None:
    """If the current environment is not among `kept`, switch to the one that was built last, and return its name."""
    kept = list(kept)
    last = recorded(root)
    if last is None or any(environment.name == last.environment for environment in kept):
        return None
    own = folder.own_entries(root)
    for name in (RECORD, *Environment(root, last.environment).links):
        if root / STATE / name in own:
            (root / STATE / name).unlink()
    successor = _built_last(kept)
    if successor is None:
        return None
    _switch_to(root, successor)
    return successor.environment


def _built_last(environments: Iterable[Environment]) -> Current | None:
    """The record that would make the most recently built of these environments current."""
    built = (environment for environment in environments if environment.record("build").exists())
    for environment in sorted(built, key=lambda each: each.record("build").stat().st_mtime_ns, reverse=True):
        if own := records.load(Current, environment.record("current")):
            return own
        profile, kind = split_environment_name(environment.name) or ("", "")
        if profile in layers.built_in_profiles() and kind in runtimes.FROM_HOST:
            return Current(profile=profile, runtime=kind, environment=environment.name)
    return None


def require_usable(plan: Plan, environment: Environment) -> None:
    """Raise unless `up` has made this environment, and it works where it now is."""
    if venv_records.recorded(environment) is not None:
        return
    command = "devenv up"
    if not is_current(environment):
        command += f" --profile {plan.profile} --runtime {environment.kind.runtime}"
    raise UsageError(
        f"{plan.root} has no working {environment.name} environment",
        hint=f"run `{command}`; `--runtime system` uses the tools on PATH, and needs no `up`",
    )


def works_without_up(plan: Plan, environment: Environment) -> bool:
    """Whether a command is to use only the tools on PATH: the `system` runtime before any `up`.

    Otherwise it needs the environment, and this raises unless that is usable.
    """
    if not environment.kind.uses_lock and venv_records.recorded(environment) is None:
        return True
    require_usable(plan, environment)
    return False

"""Which requirements are built in debug: those in the settings, and those that `up` has been told to remember."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.utils import canonicalize_name
from pydantic import BaseModel

from devenv import records
from devenv.config.plan import Plan
from devenv.config.workspace import STATE
from devenv.errors import UsageError, suggest

RECORD = "debug-dependencies.json"


class Remembered(BaseModel, frozen=True, defer_build=True):
    """The record of the names that `up --debug-dependency` was given."""

    names: tuple[str, ...] = ()


def _normalised(names: Iterable[str]) -> set[str]:
    return {canonicalize_name(name) for name in names}


def record_path(root: Path) -> Path:
    return root / STATE / RECORD


def remembered(root: Path) -> set[str]:
    return set((records.load(Remembered, record_path(root)) or Remembered()).names)


def remember(root: Path, names: set[str]) -> None:
    if names != remembered(root):
        records.save(Remembered(names=tuple(sorted(names))), record_path(root))


def in_settings(plan: Plan) -> set[str]:
    return _normalised(plan.settings.build.debug_dependencies)


def wanted(plan: Plan) -> set[str]:
    """The names of all the requirements to build in debug."""
    return in_settings(plan) | remembered(plan.root)


def after_flags(plan: Plan, added: Sequence[str], dropped: Sequence[str]) -> set[str]:
    """The names to remember after an `up` with `--debug-dependency` and `--no-debug-dependency`."""
    before = remembered(plan.root)
    for name in sorted(_normalised(dropped)):
        if name in _normalised(added):
            raise UsageError(f"`{name}` is given both to build in debug and not to", hint="leave out one of the flags")
        if name in in_settings(plan):
            raise UsageError(f"{plan.source} has `{name}` in `build.debug_dependencies`", hint="take it out there")
        if name not in before:
            hint = suggest(name, before) if before else "leave out the flag"
            raise UsageError(f"--no-debug-dependency: `{name}` is not built in debug", hint=hint)
    return (before | _normalised(added)) - _normalised(dropped)


def how_to_drop(plan: Plan, name: str) -> str:
    """The next step for someone who can do without a debug build of this requirement."""
    if name in in_settings(plan):
        return f"take `{name}` out of `build.debug_dependencies`"
    if name in remembered(plan.root):
        return f"run `devenv up --no-debug-dependency {name}`"
    return f"leave out `--debug-dependency {name}`"

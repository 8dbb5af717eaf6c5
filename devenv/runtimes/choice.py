"""Chooses the workspace, profile and runtime of a command."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

from devenv.config import layers, runtimes
from devenv.config.plan import Plan, load_plan
from devenv.config.workspace import Environment, find_root, slug
from devenv.progress import Progress
from devenv.runtimes import table
from devenv.runtimes.auto import detect
from devenv.state import current, env_vars
from devenv.state.current import Current

_logger = logging.getLogger(__name__)


class Choice(NamedTuple):
    """The result of `choose`. `reason` says why `auto` became this runtime, and is empty if one was named."""

    plan: Plan
    environment: Environment
    reason: str


def choose(cwd: Path, profile: str | None, runtime: str | None, progress: Progress, *, auto: str | None) -> Choice:
    """Load the plan and name the environment.

    A flag beats its environment variable, which beats what the last `up` used, which beats the settings.
    `auto` is the runtime to use if none of those names one. With None, it depends on what the machine has.
    """
    root = find_root(cwd)
    last = current.recorded(root)
    plan = _load(root, asked_profile(cwd, root, profile), last, progress)
    name, reason = _choose_runtime(plan, runtime, last, auto)
    environment = Environment(root, f"{slug(plan.profile)}-{runtimes.kind_for(name).name}")
    _logger.debug("workspace %s, profile %s, environment %s", root, plan.profile, environment.name)
    return Choice(env_vars.add_to_plan(plan, environment), environment, reason)


def named_runtime(root: Path, flag: str | None) -> runtimes.EnvironmentKind | None:
    """The runtime that the flag, the last `up` or the settings name. None if that is left to the machine."""
    name, reason = _choose_runtime(load_plan(root), flag, current.recorded(root), runtimes.LOCAL.runtime)
    return None if reason else runtimes.kind_for(name)


def asked_profile(cwd: Path, root: Path, flag: str | None) -> str | None:
    """The profile that the flag or its environment variable names. A file's path is made relative to the workspace."""
    asked = flag or os.environ.get("DEVENV_DEBUG_PROFILE")
    if asked and (cwd / asked).is_file() and asked.endswith((".yaml", ".yml")):
        return os.path.relpath(cwd / asked, root)
    return asked


def _load(root: Path, asked: str | None, last: Current | None, progress: Progress) -> Plan:
    if asked or last is None:
        return load_plan(root, asked)
    plan = load_plan(root, last.profile)
    wanted = plan.settings.profile
    if wanted is not None and wanted != last.profile and last.profile not in _candidates(root, wanted):
        progress.warn(
            f"the last `up` used {last.profile}; `devenv up --profile {wanted}` switches to the settings' one"
        )
    return plan


def _candidates(root: Path, profile: str) -> tuple[str, ...]:
    """The profiles among which this one picks."""
    if not profile:
        return ()
    return layers.merge(layers.profile_layers([profile], root, "`profile`")).candidates


def _choose_runtime(plan: Plan, flag: str | None, last: Current | None, auto: str | None) -> tuple[str, str]:
    """The runtime's name, and the reason if devenv chose it."""
    asked = flag or os.environ.get("DEVENV_DEBUG_RUNTIME")
    if runtimes.in_image():
        return table.parse(asked) or runtimes.CONTAINER.runtime, ""
    if not asked and last:
        asked = last.runtime
    if named := table.parse(asked or plan.settings.runtime):
        return named, ""
    if auto:
        return auto, "`devenv up` has not run here"
    return detect(plan.root, plan)

"""Selects the environments, containers and images that `clean` and `down` apply to."""

import os
from dataclasses import dataclass
from pathlib import Path

from devenv.config import layers, runtimes
from devenv.config.plan import load_plan
from devenv.config.workspace import Environment, find_root, slug, split_environment_name
from devenv.errors import UsageError
from devenv.log import suppress
from devenv.runtimes import auto, choice, table
from devenv.runtimes.protocol import Runtime
from devenv.toolchain import environments


@dataclass(frozen=True)
class Selection:
    """A workspace, with a profile and a runtime. None stands for every one."""

    root: Path
    profile: str | None = None
    runtime: str | None = None

    @property
    def is_everything(self) -> bool:
        return self.profile is None and self.runtime is None

    @property
    def runtimes(self) -> list[Runtime]:
        if self.runtime is None:
            return [load() for load in table.RUNTIMES.values()]
        return [table.RUNTIMES[self.runtime]()]

    def includes(self, environment: Environment) -> bool:
        profile, _ = split_environment_name(environment.name) or (None, None)
        if self.profile and profile != slug(self.profile):
            return False
        return self.runtime is None or environment.kind is runtimes.kind_for(self.runtime)


def select(cwd: Path, profile: str | None, runtime: str | None) -> Selection:
    """The selection that these flags make.

    It needs the settings only for a profile that picks another, so that it works while they are broken.
    """
    root = find_root(cwd)
    selected_runtime = _resolve_runtime(root, runtime)
    asked = choice.asked_profile(cwd, root, profile)
    return Selection(root, _resolve_profile(root, asked) if asked else None, selected_runtime)


def _resolve_runtime(root: Path, flag: str | None) -> str | None:
    if not flag:
        return None
    if named := table.parse(flag):
        return named
    if runtimes.in_image():
        return runtimes.CONTAINER.runtime
    plan = None
    with suppress(UsageError):
        plan = load_plan(root)
    return auto.detect(root, plan).runtime


def _resolve_profile(root: Path, profile: str) -> str:
    """The name under which `up` keeps this profile's environments. Raises if there is no such profile."""
    if profile not in layers.built_in_profiles():
        # A profile's file may be broken by now, or gone.
        has_environment = any(map(Selection(root, profile).includes, environments.made(root)))
        if has_environment or (os.sep in profile and (root / profile).is_file()):
            return profile
    if layers.merge(layers.profile_layers([profile], root, "--profile")).candidates:
        return load_plan(root, profile).profile
    return profile

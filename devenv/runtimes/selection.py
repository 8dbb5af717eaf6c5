"""Which of a workspace's environments, containers and images `clean` and `down` apply to."""

import os
from dataclasses import dataclass
from pathlib import Path

from devenv.config import layers
from devenv.config.plan import load_plan
from devenv.config.workspace import Environment, container_kind, find_root, slug, split_environment_name
from devenv.runtimes import choice as session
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
    def has_containers(self) -> bool:
        return self.runtime in (None, "container")

    def includes(self, environment: Environment) -> bool:
        profile, place = split_environment_name(environment.name) or (None, None)
        if self.profile and profile != slug(self.profile):
            return False
        return self.runtime is None or place == session.place_of(self.runtime)


def select(start: Path, profile: str | None, runtime: str | None) -> Selection:
    """Reads the settings only for a profile that picks another, so that it works while they are broken."""
    cwd = start.resolve()
    root = find_root(cwd)
    asked = session.asked_profile(cwd, root, profile)
    if runtime:
        session.check_runtime(runtime)
    if runtime == "auto":
        runtime = "container" if container_kind() else session.automatic_runtime()[0]
    return Selection(root, _resolved(root, asked) if asked else None, runtime or None)


def _resolved(root: Path, profile: str) -> str:
    """The name under which `up` keeps this profile's environments. Raises if there is no such profile."""
    is_built_in = profile in layers.built_in_profiles()
    # A profile's file may be broken by now, or gone.
    has_environment = any(map(Selection(root, profile).includes, environments.made(root)))
    if not is_built_in and (has_environment or (os.sep in profile and (root / profile).is_file())):
        return profile
    settings = layers.merge(layers.profile_layers([profile], root, "--profile"))
    return load_plan(root, profile).profile if settings.candidates else profile

"""`devenv profiles`: lists the built-in profiles, or shows one."""

from pathlib import Path

from devenv.config import layers
from devenv.config.model import Settings


def merged(name: str, cwd: Path) -> Settings:
    """A profile, by its name or its path from `cwd`, merged with those that it extends."""
    return layers.merge(layers.profile_layers([name], cwd, "devenv profiles"))


def descriptions(cwd: Path) -> dict[str, str]:
    """The description of each built-in profile."""
    return {name: merged(name, cwd).description for name in layers.built_in_profiles()}

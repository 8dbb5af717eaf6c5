"""Finds the profiles and the settings file, and merges them in order."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devenv import data
from devenv.config.model import Settings
from devenv.config.validation import validate
from devenv.config.yamlfile import read_yaml
from devenv.errors import UsageError, suggest
from devenv.textfile import read_toml

SETTINGS_FILE = "devenv.toml"
DEFAULT_PROFILE = "native-debug"
# The lists that replace what they inherit. All others add to it.
_REPLACING_LISTS = {"command", "editable", "use", "libraries", "device_nodes"}
# In these, an entry replaces an inherited one for the same package.
_PACKAGE_LISTS = {"conda", "pip"}


@dataclass(frozen=True)
class Layer:
    """The settings of one file: a profile, or the workspace's own."""

    path: Path
    settings: Settings


def built_in_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(data.PROFILES.glob("*.yaml"))}


def read_settings(root: Path) -> Layer | None:
    """The workspace's own layer: devenv.toml, or else `[tool.devenv]` in pyproject.toml."""
    own, pyproject = root / SETTINGS_FILE, root / "pyproject.toml"
    tools = read_toml(pyproject).get("tool") if pyproject.is_file() else None
    table = tools.get("devenv") if isinstance(tools, dict) else None
    if own.exists() and table is not None:
        raise UsageError(f"there are settings both in {own} and in {pyproject}", hint="keep one of the two")
    if own.exists():
        return Layer(own, validate(read_toml(own), str(own)))
    if table is None:
        return None
    return Layer(pyproject, validate(table, str(pyproject), "tool.devenv."))


def profile_layers(names: Iterable[str], folder: Path, asked_by: str, trail: tuple[Path, ...] = ()) -> list[Layer]:
    """The named profiles, each after those that it extends, and each once.

    A path is relative to `folder`. `asked_by` says in messages who named them, and `trail` is the chain of profiles
    that led here.
    """
    layers: dict[Path, Layer] = {}
    for name in names:
        path = _find_profile(name, folder, asked_by)
        if path in trail:
            loop = " -> ".join(step.name for step in (*trail, path))
            raise UsageError(f"profiles extend each other in a loop: {loop}", hint=f"change `extends` in {trail[-1]}")
        settings = validate(read_yaml(path), str(path))
        if settings.profile:
            raise UsageError(f"{path}: `profile` belongs in {SETTINGS_FILE}", hint="did you mean `extends`?")
        if settings.remotes:
            raise UsageError(f"{path}: `remotes` belongs in {SETTINGS_FILE}", hint="move it there")
        parents = profile_layers(settings.extends, path.parent, f"{path}: `extends`", (*trail, path))
        layers |= {layer.path: layer for layer in (*parents, Layer(path, settings))}
    return list(layers.values())


def _find_profile(name: str, folder: Path, asked_by: str) -> Path:
    if not name.endswith((".yaml", ".yml")) and "/" not in name:
        known = built_in_profiles()
        if name not in known:
            raise UsageError(f"{asked_by}: there is no profile `{name}`", hint=suggest(name, known))
        return known[name]
    if not (folder / name).is_file():
        raise UsageError(f"{asked_by}: there is no profile at {folder / name}", hint=f"give its path from {folder}")
    return (folder / name).resolve()


def merge(layers: Iterable[Layer]) -> Settings:
    """The settings of all layers, where a later one overrides an earlier one. A repeated layer counts once."""
    merged: dict[str, Any] = {}
    for layer in {layer.path: layer for layer in layers}.values():
        merged = _merge(merged, layer.settings.model_dump(exclude_unset=True, exclude={"extends"}))
    return Settings.model_validate(merged)


def _merge(base: Any, override: Any, key: str = "") -> Any:
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {name: _merge(base.get(name), value, name) for name, value in override.items()}
    if isinstance(base, tuple) and key not in _REPLACING_LISTS:
        if key in _PACKAGE_LISTS:
            named = {package_name(spec) for spec in override}
            base = tuple(spec for spec in base if package_name(spec) not in named)
        return base + override
    return override


def package_name(spec: str) -> str:
    """The name that begins a conda or Python requirement, in lower case."""
    return re.split(r"[^\w.-]", spec.strip(), maxsplit=1)[0].lower()

"""The plan: every layer of settings merged, and the projects that it builds."""

import dataclasses
import functools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from devenv.config import detection, layers, layout
from devenv.config.model import Settings, TargetSettings
from devenv.config.project import Project
from devenv.config.workspace import LOCK_FILE, PRIVATE, PRIVATE_RECORD, STATE
from devenv.errors import UsageError, suggest

IMPORT_TARGET = "import"
IMPORT_SCRIPT = f"{STATE}/bin/import_extensions.py"
_FAST_PROFILE = "fast-build"
_FRAMEWORK_PROFILES = ("tvm-debug",)
# In order of preference, when the settings name no version.
_PYTHONS = ("3.12", "3.13", "3.14", "3.11", "3.10", "3.9")
# A version such as 3.12 is allowed if any of its first patch releases is.
_PATCH_RELEASES_TRIED = 40
_CONTAINERS_OWN_ENV = {"PATH", "HOME", "LD_LIBRARY_PATH"}


@dataclass(frozen=True)
class Plan:
    """A workspace's merged settings under one profile.

    `source` names the settings file in messages. `files` are the user's files that the settings came from.
    `choice` is a message that says why this profile was chosen, where that was left to devenv.
    `chooser` is the profile that picked among its `candidates`, such as `gpu-debug`, and is empty if none did.
    Without `reads_project_files`, it is as the first release made it: from the settings and pyproject.toml alone.
    """

    root: Path
    profile: str
    settings: Settings
    source: str = layers.SETTINGS_FILE
    files: tuple[Path, ...] = ()
    choice: str = ""
    chooser: str = ""
    reads_project_files: bool = True

    @property
    def is_private(self) -> bool:
        """Whether devenv keeps its files out of git's sight here."""
        return (self.root / PRIVATE_RECORD).is_file()

    def is_off_limits(self, file: PurePath) -> bool:
        """Whether an editor's file, by its path from the root, is one that git tracks in a private workspace."""
        if not self.is_private:
            return False
        tracked = set(json.loads((self.root / PRIVATE_RECORD).read_bytes()))
        # A folder is tracked if it is a link or a submodule.
        return not tracked.isdisjoint(map(str, (file, *file.parents)))

    @property
    def lock_path(self) -> Path:
        return lock_path(self.root)

    @functools.cached_property
    def projects(self) -> tuple[Project, ...]:
        """The projects to build, in order."""
        if not self.reads_project_files:
            return tuple(self._named_projects)
        return tuple(layout.with_editable_sources(self._own_projects, self.settings.toolchain))

    @property
    def main_project(self) -> Project:
        """The project whose own environment files count: the last one to be built."""
        return self.projects[-1] if self.projects else Project.read(self.root)

    @property
    def _own_projects(self) -> list[Project]:
        build = self.settings.build
        if "editable" in build.model_fields_set or build.command:
            return self._named_projects
        return layout.default_projects(self.root)

    @property
    def _named_projects(self) -> list[Project]:
        for name in self.settings.build.editable:
            if not (self.root / name).is_dir():
                folders = (path.name for path in self.root.iterdir() if path.is_dir() and not path.name.startswith("."))
                raise UsageError(
                    f"{self.source}: `build.editable` names `{name}`, which is not a folder",
                    hint=suggest(name, folders),
                )
        return [Project.read((self.root / name).resolve()) for name in self.settings.build.editable]

    @property
    def targets(self) -> dict[str, TargetSettings]:
        """The user's targets, then the one that imports every extension module."""
        built_in = TargetSettings(command=("python", f"${{workspaceFolder}}/{IMPORT_SCRIPT}"))
        return {**self.settings.targets, IMPORT_TARGET: self.settings.targets.get(IMPORT_TARGET, built_in)}

    @property
    def host_env_names(self) -> list[str]:
        """The host's environment variables that a container needs: those in `pass_env`, and those in `${env:NAME}`."""
        read = set(re.findall(r"\$\{env:(\w+)\}", self.settings.model_dump_json()))
        return sorted((read - _CONTAINERS_OWN_ENV) | set(self.settings.container.pass_env))

    def target_name(self, asked: str | None, asked_by: str) -> str:
        """The target that a check means. It may leave the name out if the user has no more than one."""
        own = self.settings.targets
        if asked is None and len(own) > 1:
            raise UsageError(f"{asked_by} must say which target to run", hint=suggest("", own))
        if asked is not None and asked not in self.targets:
            raise UsageError(f"{asked_by}: there is no target `{asked}`", hint=suggest(asked, self.targets))
        return asked or next(iter(self.targets))

    def with_env(self, shared: Mapping[str, str], by_target: Mapping[str, Mapping[str, str]]) -> "Plan":
        """A copy with more environment variables, for all targets and for single ones. The settings override them."""
        targets = {
            name: target.model_copy(update={"env": {**by_target.get(name, {}), **target.env}})
            for name, target in self.settings.targets.items()
        }
        settings = self.settings.model_copy(update={"env": {**shared, **self.settings.env}, "targets": targets})
        return dataclasses.replace(self, settings=settings)

    def uses_cmake(self, project: Project) -> bool:
        """Whether devenv runs CMake itself, and does not leave that to a back end or a command."""
        build = self.settings.build
        if build.cmake is not None:
            return build.cmake and project.has("CMakeLists.txt")
        return not build.command and project.leaves_native_code_to_cmake

    @functools.cached_property
    def python(self) -> str:
        """The Python version to install: that of the settings, or the first that every project allows."""
        chosen = self.settings.toolchain.python
        return self._first_allowed((chosen.removesuffix("t"),) if chosen else _PYTHONS, "")

    def python_within(self, wanted: SpecifierSet, file: Path) -> str:
        """The first Python version that a file of the project's asks for, and that every project allows."""
        exact = [each.version.removesuffix(".*") for each in wanted if each.operator == "=="]
        candidates = exact or [version for version in _PYTHONS if admits(wanted, version)]
        return self._first_allowed(candidates, f" ({file} asks for {wanted})")

    def _first_allowed(self, candidates: Sequence[str], remark: str) -> str:
        allowed = SpecifierSet()
        for project in self.projects:
            try:
                allowed &= project.requires_python
            except InvalidSpecifier as error:
                raise UsageError(
                    f"{project.folder / 'pyproject.toml'}: {error}", hint="fix `requires-python`"
                ) from None
        fitting = [version for version in candidates if admits(allowed, version)]
        if not fitting:
            raise UsageError(
                f"the project requires Python {allowed}, which rules out {', '.join(sorted(candidates))}{remark}",
                hint=f"set `toolchain.python` in {self.source} to a version in that range",
            )
        return fitting[0]


def lock_path(root: Path) -> Path:
    """A workspace's lock. A private one keeps it in the state folder."""
    return root / PRIVATE / LOCK_FILE if (root / PRIVATE_RECORD).is_file() else root / LOCK_FILE


def admits(allowed: SpecifierSet, version: str) -> bool:
    """Whether a version is allowed, or any patch release of one such as 3.12."""
    patches = [version] if version.count(".") == 2 else [f"{version}.{patch}" for patch in range(_PATCH_RELEASES_TRIED)]
    return any(patch in allowed for patch in patches)


@dataclass(frozen=True)
class _Selection:
    """The profile in use. `message` and `chooser` are the plan's `choice` and `chooser`."""

    profile: str
    message: str = ""
    chooser: str = ""


def _default_profile(root: Path, own: layers.Layer | None) -> _Selection:
    """The profile to use when none is named: that of a framework if the project is built on it, or the plain one."""
    evidence = detection.Evidence(root, own.settings if own else Settings())
    for name in _FRAMEWORK_PROFILES:
        detect = layers.profile_layers([name], root, name)[-1].settings.detect
        reason = next(evidence.in_project(detect), None)
        if reason and not _is_locked_without(lock_path(root), name):
            return _Selection(name, f"the profile is {name}, since {reason}")
    return _Selection(layers.DEFAULT_PROFILE)


def _is_locked_without(lock: Path, profile: str) -> bool:
    """Whether the lock has the plain profile and not this one. Such a workspace keeps the plain one."""
    if not lock.is_file():
        return False
    text = lock.read_text(errors="replace")
    return f"profiles.{layers.DEFAULT_PROFILE}." in text and f"profiles.{profile}." not in text


def _add_detected(root: Path, stack: list[layers.Layer], selection: _Selection) -> _Selection:
    """Insert into `stack` the profiles that its layers leave to detection, each just after the layer that names it.

    If the selected profile is one that picks among candidates, the one that it picks becomes the selected profile.
    """
    evidence = detection.Evidence(root, layers.merge(stack))
    index = 0
    # The stack grows meanwhile, and what is inserted may leave more to detection.
    while index < len(stack):
        layer = stack[index]
        index += 1
        candidates, optional = layer.settings.candidates, layer.settings.extends_if_detected
        stacks = {
            name: layers.profile_layers([name], layer.path.parent, str(layer.path)) for name in (*candidates, *optional)
        }
        added = [name for name in optional if any(evidence.in_project(stacks[name][-1].settings.detect))]
        if candidates:
            chooser = layer.path.stem
            merged = {name: layers.merge(stacks[name]) for name in candidates}
            chosen, reason = detection.choose(evidence, merged, chooser)
            added.insert(0, chosen)
            profile = chosen if selection.profile == chooser else selection.profile
            selection = _Selection(profile, f"{chooser} picks {chosen}, since {reason}", chooser)
        stack[index:index] = [new for name in added for new in stacks[name] if new not in stack]
    return selection


def load_plan(root: Path, profile: str | None = None) -> Plan:
    """Read and merge a workspace's settings.

    `profile` is a built-in name or a path from `root`, and overrides the one in the settings.
    """
    own = layers.read_settings(root)
    source = str(own.path) if own else layers.SETTINGS_FILE
    if profile:
        selection = _Selection(profile)
    elif own and own.settings.profile:
        selection = _Selection(own.settings.profile)
    else:
        selection = _default_profile(root, own)

    stack = layers.profile_layers([selection.profile], root, "--profile" if profile else f"{source}: `profile`")
    if own:
        stack += [*layers.profile_layers(own.settings.extends, root, f"{source}: `extends`"), own]
    selection = _add_detected(root, stack, selection)
    if layers.merge(stack).build.fast:
        # The workspace's own settings stay last, so that they win.
        position = len(stack) - 1 if own else len(stack)
        stack[position:position] = layers.profile_layers([_FAST_PROFILE], root, "`build.fast`")

    built_in = layers.built_in_profiles().values()
    plan = Plan(
        root,
        selection.profile,
        layers.merge(stack),
        source=source,
        files=tuple(layer.path for layer in stack if layer.path not in built_in),
        choice=selection.message,
        chooser=selection.chooser,
    )
    # A check that names no valid target is refused now, while its file is known.
    for layer in stack:
        for index, check in enumerate(layer.settings.checks):
            plan.target_name(check.target, f"{layer.path}: `checks[{index}].target`")
    return plan

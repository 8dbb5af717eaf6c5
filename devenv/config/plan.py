"""The plan: every layer of settings merged, and the projects that it builds."""

import dataclasses
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from devenv.config import detection, layers
from devenv.config.model import Settings, Target
from devenv.config.project import Project
from devenv.config.workspace import LOCK_FILE, STATE
from devenv.errors import UsageError, suggest

IMPORT_TARGET = "import"
IMPORT_SCRIPT = f"{STATE}/bin/import_extensions.py"
_FAST_PROFILE = "fast-build"
_FRAMEWORK_PROFILES = ("tvm-debug",)
# In order of preference, when the settings name no version.
_PYTHONS = ("3.12", "3.13", "3.14", "3.11", "3.10", "3.9")


@dataclass(frozen=True)
class Plan:
    """`source` names the settings file in messages. `files` are the user's files that the settings came from.

    `choice` says why this profile was chosen, where the one that was asked for leaves that to devenv.
    `chooser` is the profile that picked among its `candidates`, such as `gpu-debug`, and is empty if none did.
    """

    root: Path
    profile: str
    settings: Settings
    source: str = layers.SETTINGS_FILE
    files: tuple[Path, ...] = ()
    choice: str = ""
    chooser: str = ""

    @functools.cached_property
    def projects(self) -> tuple[Project, ...]:
        for name in self.settings.build.editable:
            if not (self.root / name).is_dir():
                raise UsageError(
                    f"{self.source}: `build.editable` names `{name}`, which is not a folder",
                    hint=suggest(name, (p.name for p in self.root.iterdir() if p.is_dir() and p.name[0] != ".")),
                )
        return tuple(Project.read((self.root / name).resolve()) for name in self.settings.build.editable)

    @property
    def targets(self) -> dict[str, Target]:
        """The user's targets, then the one that imports every extension module."""
        built_in = Target(command=("python", f"${{workspaceFolder}}/{IMPORT_SCRIPT}"))
        return {**self.settings.targets, IMPORT_TARGET: self.settings.targets.get(IMPORT_TARGET, built_in)}

    @property
    def host_variables(self) -> list[str]:
        """The host's variables that a container needs: those that the settings list, or read with `${env:NAME}`."""
        read = set(re.findall(r"\$\{env:(\w+)\}", self.settings.model_dump_json()))
        return sorted(read - {"PATH", "HOME", "LD_LIBRARY_PATH"} | set(self.settings.container.pass_env))

    def target_name(self, asked: str | None, asked_by: str) -> str:
        """The target that a check means. It may leave the name out while there is no choice."""
        own = self.settings.targets
        if asked is None and len(own) > 1:
            raise UsageError(f"{asked_by} must say which target to run", hint=suggest("", own))
        if asked is not None and asked not in self.targets:
            raise UsageError(f"{asked_by}: there is no target `{asked}`", hint=suggest(asked, self.targets))
        return asked or next(iter(self.targets))

    def with_variables(self, shared: Mapping[str, str], by_target: Mapping[str, Mapping[str, str]]) -> "Plan":
        """With more variables, which those of the settings override."""
        own = self.settings
        targets = {n: t.model_copy(update={"env": {**by_target.get(n, {}), **t.env}}) for n, t in own.targets.items()}
        return dataclasses.replace(
            self, settings=own.model_copy(update={"env": {**shared, **own.env}, "targets": targets})
        )

    def uses_cmake(self, project: Project) -> bool:
        """Whether devenv runs CMake itself, and does not leave that to a back end or a command."""
        build = self.settings.build
        if build.cmake is not None:
            return build.cmake and project.has("CMakeLists.txt")
        return not build.command and project.leaves_native_code_to_cmake

    @functools.cached_property
    def python(self) -> str:
        chosen = self.settings.toolchain.python
        allowed = SpecifierSet()
        for project in self.projects:
            try:
                allowed &= project.requires_python
            except InvalidSpecifier as error:
                raise UsageError(
                    f"{project.folder / 'pyproject.toml'}: {error}", hint="mend `requires-python`"
                ) from None
        fitting = [version for version in ([chosen] if chosen else _PYTHONS) if _admits(allowed, version)]
        if not fitting:
            raise UsageError(
                f"the project requires Python {allowed}, which rules out {chosen or ', '.join(sorted(_PYTHONS))}",
                hint=f"set `toolchain.python` in {self.source} to a version in that range",
            )
        return fitting[0]


def _admits(allowed: SpecifierSet, version: str) -> bool:
    patches = [version] if version.count(".") == 2 else [f"{version}.{patch}" for patch in range(40)]
    return any(patch in allowed for patch in patches)


def _default_profile(root: Path, own: layers.Layer | None) -> tuple[str, str]:
    """A framework's profile where the project is built on it. A lock that has only the plain one keeps that."""
    lock = root / LOCK_FILE
    evidence = detection.Evidence(root, own.settings if own else Settings())
    for name in _FRAMEWORK_PROFILES:
        why = next(evidence.in_project(layers.profile_layers([name], root, name)[-1].settings.detect), None)
        text = lock.read_text(errors="replace") if why and lock.is_file() else ""
        if why and (f"profiles.{name}." in text or f"profiles.{layers.DEFAULT_PROFILE}." not in text):
            return name, f"the profile is {name}, since {why}"
    return layers.DEFAULT_PROFILE, ""


def _with_detected(root: Path, stack: list[layers.Layer], name: str) -> tuple[list[layers.Layer], str, str, str]:
    """Adds what layers leave to detection, each just after its layer. A built-in chooser gives way to its choice."""
    evidence, choice, index = detection.Evidence(root, layers.merge(stack)), "", 0
    chooser = ""
    while index < len(stack):
        layer, index = stack[index], index + 1
        names = (*layer.settings.candidates, *layer.settings.extends_if_detected)
        stacks = {each: layers.profile_layers([each], layer.path.parent, str(layer.path)) for each in names}
        added = [
            n for n in layer.settings.extends_if_detected if any(evidence.in_project(stacks[n][-1].settings.detect))
        ]
        if candidates := {each: layers.merge(stacks[each]) for each in layer.settings.candidates}:
            chosen, why = detection.choose(evidence, candidates, layer.path.stem)
            added, choice = [chosen, *added], f"{layer.path.stem} picks {chosen}, since {why}"
            chooser = layer.path.stem
            name = chosen if name == layer.path.stem else name
        stack[index:index] = [new for each in added for new in stacks[each] if new not in stack]
    return stack, name, choice, chooser


def load_plan(root: Path, profile: str | None = None) -> Plan:
    """`profile` is a built-in name or a path from `root`, and overrides the one in the settings."""
    own = layers.read_settings(root)
    source = str(own.path) if own else layers.SETTINGS_FILE
    name, default = profile or (own and own.settings.profile) or "", ""
    if not name:
        name, default = _default_profile(root, own)
    stack = layers.profile_layers([name], root, "--profile" if profile else f"{source}: `profile`")
    if own:
        stack += [*layers.profile_layers(own.settings.extends, root, f"{source}: `extends`"), own]
    stack, name, choice, chooser = _with_detected(root, stack, name)
    if layers.merge(stack).build.fast:
        place = len(stack) - bool(own)
        stack[place:place] = layers.profile_layers([_FAST_PROFILE], root, "`build.fast`")
    own_files = (layer.path for layer in stack if layer.path not in layers.built_in_profiles().values())
    plan = Plan(root, name, layers.merge(stack), source, tuple(own_files), choice or default, chooser)
    for layer in stack:
        for index, check in enumerate(layer.settings.checks):
            plan.target_name(check.target, f"{layer.path}: `checks[{index}].target`")
    return plan

"""Detects which profile a project needs, from its files, its requirements or the machine. It runs none of its code."""

import fnmatch
import functools
import glob
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from devenv import languages
from devenv.config import tree
from devenv.config.layers import package_name
from devenv.config.model import Detect, Settings
from devenv.config.project import Project
from devenv.errors import UsageError
from devenv.log import suppress

_SEARCHED_SUFFIXES = {*languages.SOURCE_SUFFIXES, *languages.HEADER_SUFFIXES, *languages.PYTHON.sources}
# Includes and imports are at the top, and a kernel's file is seldom longer.
_BYTES_SEARCHED = 1 << 16
THIRD_PARTY_FOLDERS = {"3rdparty", "third_party", "thirdparty", "third-party", "external", "extern", "vendor"}
_VENDORED_PROJECT_DEPTH = 3


@dataclass(frozen=True)
class Evidence:
    """What a workspace holds that a profile's `detect` table can match. Each kind is read only when it is needed."""

    root: Path
    settings: Settings

    @functools.cached_property
    def files(self) -> list[Path]:
        """The workspace's files, relative to its root."""
        return [file.relative_to(self.root) for file in tree.walk(self.root)]

    @functools.cached_property
    def requirements(self) -> set[str]:
        """The names of the projects, and of every package that they or the settings require."""
        texts = list(self.settings.toolchain.pip)
        for name in self.settings.build.editable:
            # The stage that needs a broken file reports it.
            with suppress(UsageError):
                texts += self._requirements_of(Project.read(self.root / name))
        return {canonicalize_name(package_name(text)) for text in texts}

    def _requirements_of(self, project: Project) -> list[str]:
        texts = [project.name, *project.build_system.requires, *project.metadata.dependencies]
        for extra in self.settings.toolchain.extras:
            texts += project.metadata.extras.get(extra, ())
        for listing in project.folder.glob("requirements*.txt"):
            texts += listing.read_text(errors="replace").splitlines()
        return texts

    @functools.cached_property
    def vendored(self) -> dict[str, Path]:
        """The Python projects in the folders near the root, by name."""
        found: dict[str, Path] = {}
        for folder in tree.folders(self.root, depth=_VENDORED_PROJECT_DEPTH):
            with suppress(UsageError):
                if (folder / "pyproject.toml").is_file() and (name := Project.read(folder).name):
                    found.setdefault(name, folder.relative_to(self.root))
        return found

    def in_project(self, detect: Detect) -> Iterator[str]:
        """Each way in which the project matches `detect`, worded as a reason. The cheapest tests come first."""
        for name in sorted(self.requirements):
            if any(fnmatch.fnmatch(name, pattern) for pattern in detect.requirements):
                yield f"the project requires {name}"
        if detect.vendored:
            for name, folder in self.vendored.items():
                if name in detect.vendored:
                    yield f"the project has {name} in {folder}"
        if detect.files:
            for file in self._own_files():
                if any(file.match(pattern) for pattern in detect.files):
                    yield f"the project has {file}"
        if detect.text:
            yield from self._search_sources(re.compile("|".join(detect.text)))

    def _own_files(self) -> Iterator[Path]:
        return (file for file in self.files if THIRD_PARTY_FOLDERS.isdisjoint(file.parts))

    def _search_sources(self, pattern: re.Pattern[str]) -> Iterator[str]:
        for file in self._own_files():
            if file.suffix not in _SEARCHED_SUFFIXES:
                continue
            with suppress(OSError), (self.root / file).open(errors="replace") as stream:
                if found := pattern.search(stream.read(_BYTES_SEARCHED)):
                    yield f"{file} has `{found[0]}`"


def on_machine(detect: Detect) -> str | None:
    """The first of the profile's devices that this machine has, worded as a reason."""
    for pattern in detect.devices:
        if paths := glob.glob(pattern):
            return f"this machine has {paths[0]}"
    return None


def choose(evidence: Evidence, candidates: Mapping[str, Settings], chooser: str) -> tuple[str, str]:
    """Pick a candidate, and return its name and the reason. If the project fits several, the hardware decides."""
    fit_project: dict[str, str] = {}
    fit_machine: dict[str, str] = {}
    for name, settings in candidates.items():
        if reason := next(evidence.in_project(settings.detect), None):
            fit_project[name] = reason
        if reason := on_machine(settings.detect):
            fit_machine[name] = reason

    if len(fit_project) > 1:
        for name, reason in fit_project.items():
            for other, device in fit_machine.items():
                if candidates[other].debug.vendor == candidates[name].debug.vendor:
                    return name, f"{reason}, and {device}"
        first, *others = fit_project
        return first, f"{fit_project[first]}; {' and '.join(others)} would also fit"
    if fitting := fit_project or fit_machine:
        return next(iter(fitting.items()))
    raise UsageError(
        f"{chooser} finds no kernel in the project, and no accelerator on this machine",
        excerpt="\n".join(f"{name:<14}{settings.description}" for name, settings in candidates.items()),
        hint="choose one of these with `--profile`",
    )

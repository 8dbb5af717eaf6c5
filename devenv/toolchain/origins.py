"""Where each Python package must come from, and in which version, by the project's own sources and locks."""

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.markers import InvalidMarker, Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from devenv import textfile
from devenv.config import groups, uv_settings
from devenv.config.layers import package_name
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.config.uv_settings import Source
from devenv.errors import UsageError
from devenv.files import value_digest
from devenv.toolchain import conda_inputs, project_files, requirements
from devenv.toolchain.lockfile import GLIBC, PythonLock
from devenv.toolchain.project_files.statement import Pin, Statement, portable
from devenv.toolchain.solver import MACHINES

# uv's settings that decide what a requirement resolves to.
_RESOLVER_SETTINGS = (
    *("sources", "workspace", "index", "index-url", "extra-index-url", "find-links", "no-index", "index-strategy"),
    *("constraint-dependencies", "override-dependencies", "exclude-dependencies", "dependency-metadata"),
    *("exclude-newer", "exclude-newer-package", "prerelease", "resolution", "no-sources", "pip"),
)


@dataclass(frozen=True)
class Origins:
    """The project's say on its Python packages, for one conda platform."""

    plan: Plan
    platform: str

    @functools.cached_property
    def statements(self) -> list[Statement]:
        return project_files.read(self.plan, self.platform)

    @functools.cached_property
    def python(self) -> str:
        return conda_inputs.python_version(self.plan, self.statements)[0]

    @property
    def python_name(self) -> str:
        """The version as the settings write it, with a `t` for a free-threaded build."""
        return self.python + "t" * conda_inputs.is_free_threaded(self.plan, self.statements)

    @functools.cached_property
    def glibc(self) -> str:
        project = conda_inputs.wanted(self.plan, self.platform).project
        return project.glibc if project else GLIBC

    @functools.cached_property
    def _owners(self) -> list[Project]:
        return project_files.owners(self.plan)

    @functools.cached_property
    def uv_settings(self) -> dict[Path, dict[str, Any]]:
        """The settings for uv in each of the projects' files."""
        found = {}
        for project in (*self._owners, *self.plan.projects):
            found[project.folder / "pyproject.toml"] = uv_settings.table(project)
            if project.has("uv.toml"):
                found[project.folder / "uv.toml"] = textfile.read_toml(project.folder / "uv.toml")
        return found

    def label(self, file: Path, part: str = "") -> str:
        """How messages and the lock name a file, or a part of it."""
        name = os.path.relpath(file, self.plan.root)
        return f"{part} of {name}" if part else name

    def digests(self) -> dict[str, str]:
        """A digest of each file that has a say on the Python packages, by its label."""
        found = {}
        for each in self.statements:
            if each.requirements or each.constraints or each.pins or each.index_options:
                found[self.label(each.file, each.part)] = each.python_digest(self.plan.root)
        for file, settings in self.uv_settings.items():
            if deciding := {key: settings[key] for key in _RESOLVER_SETTINGS if key in settings}:
                found[self.label(file, "the uv settings")] = value_digest(deciding)
        return dict(sorted(found.items()))

    @property
    def index_options(self) -> list[str]:
        return [option for statement in self.statements for option in statement.index_options]

    def development(self) -> tuple[str, ...]:
        """The requirements of the project's files for development."""
        stated = [text for statement in self.statements for text in statement.requirements]
        return requirements.with_own_extras(self.plan, stated)

    def holds(self, marker: str, extra: str = "") -> bool:
        """Whether a marker is true of the locked Python on this platform."""
        full_version = self.python if self.python.count(".") > 1 else f"{self.python}.99"
        values = {
            "python_version": full_version.rpartition(".")[0],
            "python_full_version": full_version,
            "implementation_version": full_version,
            "implementation_name": "cpython",
            "platform_python_implementation": "CPython",
            "extra": extra,
            "os_name": "posix",
            "sys_platform": "linux",
            "platform_system": "Linux",
            "platform_machine": MACHINES[self.platform],
        }
        try:
            return not marker or Marker(marker).evaluate(values)
        except UndefinedEnvironmentName:
            # A lock's markers may ask about extras and groups. A pin that is not needed does no harm.
            return True
        except (InvalidMarker, UndefinedComparison):
            raise UsageError(f"`{marker}` is not an environment marker", hint="fix it in the project's files") from None

    def _extras_in_use(self, project: Project) -> set[str]:
        """The chosen extras, and those of this project's that any requirement leads to."""
        plan, extras = self.plan, set(map(str, map(canonicalize_name, self.plan.settings.toolchain.extras)))
        own = {canonicalize_name(name): texts for name, texts in project.metadata.extras.items()}
        waiting = [*plan.settings.toolchain.pip, *(text for each in self.statements for text in each.requirements)]
        waiting += (f"{project.name}[{extra}]" for extra in extras if project.name)
        for each in (*plan.projects, *self._folder_requirements):
            waiting += (*each.metadata.dependencies, *groups.requirements(each, plan.settings.toolchain.groups))
        followed: set[str] = set()
        while waiting:
            requirement = Requirement(requirements.normalised([waiting.pop()], project)[0])
            if canonicalize_name(requirement.name) == project.name:
                for extra in set(map(canonicalize_name, requirement.extras)) - followed:
                    followed.add(extra)
                    waiting += own.get(extra, ())
        return extras | followed

    @functools.cached_property
    def _folder_requirements(self) -> list[Project]:
        """The projects that sources lead to and that are not built here. uv follows their sources too."""
        known = {project.folder for project in (*self.plan.projects, *self._owners)}
        found, waiting = [], [*self.plan.projects, *self._owners]
        while waiting:
            for source in uv_settings.sources(waiting.pop()):
                if source.folder and source.folder not in known:
                    known.add(source.folder)
                    found.append(Project.read(source.folder))
                    waiting.append(found[-1])
        return found

    def with_index(self, texts: Iterable[str]) -> set[str]:
        """The packages that uv takes from an index of their own, as it does only for direct requirements."""
        of_folders = (text for project in self._folder_requirements for text in project.metadata.dependencies)
        names = {canonicalize_name(package_name(text)) for text in (*texts, *of_folders)}
        return set(filter(self.index_of, names))

    @functools.cached_property
    def sources(self) -> dict[str, Source]:
        """The source of each package that has one here. The main project's win over those of its requirements."""
        found = {source.package: source for statement in self.statements for source in statement.sources}
        for project in (*self._folder_requirements, *self.plan.projects, *reversed(self._owners)):
            listed = uv_settings.sources(project)
            if not listed:
                continue
            extras = self._extras_in_use(project)
            chosen = groups.with_included(
                project, self.plan.settings.toolchain.groups or groups.for_development(project)
            )
            for source in listed:
                is_for_other_extra = source.extra and canonicalize_name(source.extra) not in extras
                is_for_other_group = source.group and canonicalize_name(source.group) not in chosen
                applies = any(self.holds(source.marker, extra) for extra in extras or [""])
                if applies and not is_for_other_extra and not is_for_other_group:
                    found[source.package] = source
        return found

    @functools.cached_property
    def pins(self) -> dict[str, Pin]:
        """The project's own pins here. A package that is pinned twice, for two of its extras, is left open."""
        listed = (pin for statement in self.statements for pin in statement.pins)
        applying = [pin for pin in listed if not pin.markers or any(map(self.holds, pin.markers))]
        names = [pin.name for pin in applying]
        return {pin.name: pin for pin in applying if names.count(pin.name) == 1}

    def url_of(self, package: str) -> str:
        """The address of a package that comes from no index. Empty for any other."""
        source, pin = self.sources.get(package), self.pins.get(package)
        if source is None:
            return pin.url if pin else ""
        if source.folder:
            return source.folder.as_uri()
        # The project's lock has the commit for a branch, unless the source has changed since.
        if pin is None or not pin.url:
            return source.url
        if pin.asked:
            return pin.url if pin.asked == source.url else source.url
        # A pylock.toml does not say which branch or tag it took, so it counts only where the source names none.
        return pin.url if pin.url.rpartition("@")[0] == source.url.partition("#")[0] else source.url

    def index_of(self, package: str) -> dict[str, Any] | None:
        source = self.sources.get(package)
        return source.index if source else None

    def located(self, texts: Iterable[str]) -> Iterator[str]:
        """The requirements, and another for each whose package has an address."""
        for text in texts:
            requirement = Requirement(text)
            yield text
            if not requirement.url and (url := self.url_of(canonicalize_name(requirement.name))):
                marker = f" ; {requirement.marker}" if requirement.marker else ""
                yield f"{requirement.name} @ {url}{marker}"

    def constraints(self, texts: Sequence[str], *, with_development: bool = True) -> tuple[list[str], list[str]]:
        """The project's pins as constraints, and the pins that give way to one of these requirements."""
        direct = [each for each in map(Requirement, texts) if self.holds(str(each.marker or ""))]
        kept = [text for statement in self.statements for text in statement.constraints if with_development]
        overruled = []
        for name, pin in self.pins.items():
            own = [each for each in direct if canonicalize_name(each.name) == name]
            if pin.url:
                kept += [] if own else [f"{name} @ {pin.url}"]
            elif self.url_of(name) or any(each.url for each in own):
                continue
            elif all(each.specifier.contains(pin.version, prereleases=True) for each in own):
                kept.append(f"{name}=={pin.version}")
            else:
                overruled.append(f"{name} {pin.version}")
        return kept, overruled

    def check_hashes(self, lock: PythonLock) -> None:
        """Refuse a package that has the version of the project's lock and other files. It is another package."""
        for package in lock.packages:
            pin = self.pins.get(canonicalize_name(package.name))
            if pin and pin.version == package.version and pin.sha256 and set(pin.sha256).isdisjoint(package.sha256):
                raise UsageError(
                    f"the index has other files for {package.name} {package.version} than the project's own lock has",
                    hint="give the index that it came from, as `UV_INDEX` or a `[[tool.uv.index]]` in pyproject.toml",
                )

    def from_wrong_source(self, lock: PythonLock) -> list[str]:
        """The packages of a lock that was made without the project's sources, and that those would have changed."""
        wrong = []
        for package in lock.packages:
            source = self.sources.get(canonicalize_name(package.name))
            if source is None:
                continue
            if source.index:
                # uv has always searched an index that is not explicit.
                is_right = not source.index.get("explicit")
            else:
                wanted = portable(self.url_of(source.package), self.plan.root)
                is_right = portable(package.source or "", self.plan.root).partition("@")[0] == wanted.partition("@")[0]
            if not is_right:
                wrong.append(package.name)
        return wrong

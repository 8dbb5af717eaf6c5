"""Collects the Python requirements that the settings and the projects' files state."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from devenv.config import groups, tree
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.errors import UsageError, suggest
from devenv.toolchain import markers

# What `find_package` needs in a CMake project that has no file to list its requirements in.
_CMAKE_PACKAGES = ("pybind11", "nanobind")


def for_building(plan: Plan) -> tuple[str, ...]:
    """The requirements that must be installed before the projects can be built."""
    found: list[str] = []
    for project in plan.projects:
        if project.packaged:
            found += normalised(project.build_system.requires, project)
        if plan.uses_cmake(project):
            found += _cmake_packages(project.folder)
    return tuple(sorted(set(found)))


def _cmake_packages(folder: Path) -> list[str]:
    """The Python packages that a project's CMake files look for."""
    content = b""
    for file in tree.walk(folder):
        if file.name != "CMakeLists.txt" and file.suffix != ".cmake":
            continue
        # A project may carry copies of these packages, which look for themselves in their tests.
        if set(_CMAKE_PACKAGES).isdisjoint(file.relative_to(folder).parts):
            content += file.read_bytes()
    without_spaces = "".join(content.decode(errors="replace").lower().split())
    return [name for name in _CMAKE_PACKAGES if f"find_package({name}" in without_spaces]


def declared(plan: Plan) -> tuple[str, ...]:
    """Every requirement that is stated in a file: for building, for running, and of the chosen extras and groups."""
    toolchain = plan.settings.toolchain
    _check_names(plan, "groups", toolchain.groups, (p.pyproject.groups for p in plan.projects))
    if not any(project.has_dynamic_requirements for project in plan.projects):
        check_extras(plan, ())
    found = [*for_building(plan), *(str(Requirement(text)) for text in toolchain.pip)]
    for project in plan.projects:
        found += normalised((*project.metadata.dependencies, *groups.requirements(project, toolchain.groups)), project)
    return with_own_extras(plan, found, toolchain.extras)


def with_own_extras(plan: Plan, requirements: Iterable[str], chosen: Iterable[str] = ()) -> tuple[str, ...]:
    """`with_extras`, for the extras that the projects' files state."""
    extras: dict[str, dict[str, list[str]]] = {project.name: _extras(project) for project in plan.projects}
    return with_extras(requirements, extras, chosen, keeps_markers=plan.reads_project_files)


def _extras(project: Project) -> dict[str, list[str]]:
    return {canonicalize_name(name): normalised(texts, project) for name, texts in project.metadata.extras.items()}


def check_extras(plan: Plan, computed: Iterable[str]) -> None:
    """Refuse a chosen extra that no project states, and that is not among those that back ends have `computed`."""
    offered = (computed, *(project.metadata.extras for project in plan.projects))
    _check_names(plan, "extras", plan.settings.toolchain.extras, offered)


def with_extras(
    requirements: Iterable[str],
    extras: Mapping[str, Mapping[str, Sequence[str]]],
    chosen: Iterable[str],
    *,
    keeps_markers: bool = True,
) -> tuple[str, ...]:
    """Add the chosen extras of our own projects, and replace a requirement on one of them by its extras.

    `extras` holds requirements by project and then by extra. They take on the marker of the requirement that led to
    them, except in a lock of the first release.
    """
    waiting = [*requirements, *(f"{project}[{extra}]" for project in extras if project for extra in chosen)]
    visited: set[str] = set()
    found = set()
    while waiting:
        text = waiting.pop()
        if text in visited:
            continue
        visited.add(text)
        requirement = Requirement(text)
        own = extras.get(canonicalize_name(requirement.name))
        if own is None:
            found.add(text)
        else:
            items = (item for extra in requirement.extras for item in own.get(canonicalize_name(extra), ()))
            waiting += (_only_where(requirement.marker if keeps_markers else None, item) for item in items)
    return tuple(sorted(found))


def _only_where(marker: Marker | None, text: str) -> str:
    requirement = Requirement(text)
    # Extras may name each other in a loop, which must not make the marker grow for ever.
    if marker is None or str(marker) in str(requirement.marker):
        return text
    is_included = requirement.marker is None or str(requirement.marker) in str(marker)
    requirement.marker = marker if is_included else Marker(f"({marker}) and ({requirement.marker})")
    return str(requirement)


def normalised(requirements: Iterable[str], project: Project) -> list[str]:
    """Each requirement in its canonical spelling. `project` is named in the error for an invalid one."""
    try:
        return [str(Requirement(text)) for text in requirements]
    except InvalidRequirement as error:
        raise UsageError(f"{project.folder} has an invalid requirement", excerpt=str(error), hint="fix it") from None


def _check_names(plan: Plan, key: str, chosen: Iterable[str], offered: Iterable[Iterable[str]]) -> None:
    known = {canonicalize_name(name) for names in offered for name in names}
    for name in chosen:
        if canonicalize_name(name) not in known:
            raise UsageError(
                f"{plan.source}: `toolchain.{key}` names `{name}`, which the project does not have",
                hint=suggest(name, known),
            )


def by_extra(requires_dist: Iterable[str]) -> dict[str, list[str]]:
    """Sort a project's `Requires-Dist` lines by extra. Those that need no extra are under the empty name.

    Each loses its conditions on `extra` and keeps the others, which uv decides for the locked Python and platform.
    """
    found: dict[str, list[str]] = {}
    for text in requires_dist:
        requirement = Requirement(text)
        marker = requirement.marker
        if marker is None:
            found.setdefault("", []).append(str(requirement))
            continue
        for extra in ("", *markers.extras_in(marker)):
            condition = markers.given_extra(marker, extra)
            if condition is False:
                continue
            requirement.marker = None if condition is True else condition
            found.setdefault(extra, []).append(str(requirement))
    return found

"""Finds the projects to build: a package in a subfolder, a uv workspace's members, and editable requirements."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from devenv.config import groups, tree, uv_settings
from devenv.config.detection import THIRD_PARTY_FOLDERS
from devenv.config.layers import package_name
from devenv.config.model import Toolchain
from devenv.config.project import Project
from devenv.config.tables import texts
from devenv.errors import UsageError
from devenv.log import suppress

_SEARCH_DEPTH = 2
_FOR_PYTHON = re.compile(r"(?i)((bindings?|wrappers?|src|api|lang\w*)/)?[\w.-]*python[\w.-]*(/.*)?")
NOT_THE_PACKAGE = {
    *THIRD_PARTY_FOLDERS,
    *("test", "tests", "doc", "docs", "example", "examples", "samples", "benchmarks", "tools", "scripts", "deps"),
}


def default_projects(root: Path) -> list[Project]:
    """The projects of a workspace whose settings name none."""
    top = Project.read(root)
    is_virtual = uv_settings.table(top).get("package") is False
    if top.packaged and not is_virtual:
        return [top]
    found = [member for member in map(Project.read, uv_settings.member_folders(top)) if member.packaged]
    found = found or _package_below(top)
    if not found:
        return [top]
    # A package that only wraps a library leaves building it to the root's CMake.
    if top.has("CMakeLists.txt") and not any(project.may_build_native_code for project in found):
        return [top, *found]
    return found


def _package_below(top: Project) -> list[Project]:
    """The one Python package in the folders near the root, if there is one."""
    found: list[Project] = []
    for folder in tree.folders(top.folder, depth=_SEARCH_DEPTH):
        parts = {part.lower() for part in folder.relative_to(top.folder).parts}
        is_submodule = any((each / ".git").exists() for each in (folder, folder.parent) if each != top.folder)
        if is_submodule or parts & NOT_THE_PACKAGE or any(folder.is_relative_to(each.folder) for each in found):
            continue
        with suppress(UsageError):
            if (project := Project.read(folder)).packaged:
                found.append(project)
    named_for_python = [each for each in found if _FOR_PYTHON.fullmatch(os.path.relpath(each.folder, top.folder))]
    if len(named_for_python) == 1:
        return named_for_python
    # Any other package in a CMake project is more likely a tool, or a copy of a dependency.
    if top.has("CMakeLists.txt"):
        return []
    if len(found) > 1:
        names = [os.path.relpath(project.folder, top.folder) for project in found]
        raise UsageError(
            f"{top.folder} has nothing to build itself, and there are packages in {', '.join(names)}",
            hint=f'choose in devenv.toml, as in `build.editable = ["{names[0]}"]`',
        )
    return found


def with_editable_sources(projects: Iterable[Project], toolchain: Toolchain) -> list[Project]:
    """The projects, each after those of its requirements that uv would install as editable."""
    listed = list(projects)
    ordered: dict[Path, Project] = {}
    visited = {project.folder for project in listed}

    def add(project: Project) -> None:
        for folder in _editable_requirements(project, toolchain):
            if folder not in visited:
                visited.add(folder)
                add(Project.read(folder))
        ordered[project.folder] = project

    for project in listed:
        add(project)
    return list(ordered.values())


def _editable_requirements(project: Project, toolchain: Toolchain) -> Iterator[Path]:
    editable = [source for source in uv_settings.sources(project) if source.is_editable and not source.marker]
    if not editable:
        return
    required = [*project.metadata.dependencies, *texts(uv_settings.table(project), "dev-dependencies")]
    required += (text for extra in toolchain.extras for text in project.metadata.extras.get(extra, ()))
    required += groups.requirements(project, toolchain.groups or groups.for_development(project))
    # A build requirement must be installed before any project is built, so it is installed as a copy.
    names = _names(required) - _names(project.build_system.requires)
    yield from (source.folder for source in editable if source.folder and source.package in names)


def _names(requirements: Iterable[str]) -> set[str]:
    return {canonicalize_name(package_name(text)) for text in requirements}

"""A project's dependency groups: those that the settings choose, and those that are installed by default."""

from collections.abc import Iterable

from packaging.dependency_groups import resolve_dependency_groups
from packaging.utils import canonicalize_name

from devenv.config import uv_settings
from devenv.config.project import Project
from devenv.config.tables import lookup, texts
from devenv.errors import UsageError

_USUAL = ("dev", "test", "tests", "testing")


def for_development(project: Project) -> list[str]:
    """The names of the project's groups for development and tests, with uv's `default-groups`."""
    settings = uv_settings.table(project)
    wanted = {*_USUAL, *map(canonicalize_name, texts(settings, "default-groups"))}
    wants_all = settings.get("default-groups") == "all"
    return [name for name in project.pyproject.groups if wants_all or canonicalize_name(name) in wanted]


def with_included(project: Project, chosen: Iterable[str]) -> set[str]:
    """The normalised names of these groups, and of those that they include."""
    offered = {canonicalize_name(name): items for name, items in project.pyproject.groups.items()}
    found: set[str] = set()
    waiting = list(chosen)
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name not in found:
            found.add(name)
            items: list[object] = lookup(offered, name, default=[])
            waiting += (lookup(item, "include-group", default="") for item in items)
    return found


def requirements(project: Project, chosen: Iterable[str]) -> list[str]:
    """The requirements in those of the chosen groups that this project has."""
    offered = {canonicalize_name(name) for name in project.pyproject.groups}
    names = (name for name in chosen if canonicalize_name(name) in offered)
    try:
        return list(resolve_dependency_groups(project.pyproject.groups, *names))
    except ExceptionGroup as errors:
        raise UsageError(
            f"{project.folder / 'pyproject.toml'}: `dependency-groups`: {errors.exceptions[0]}",
            hint="fix that group",
        ) from None

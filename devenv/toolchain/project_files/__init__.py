"""Reads the files in which a project describes its own environment. Each kind of file has a module here."""

from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from devenv.config import rust, uv_settings
from devenv.config.plan import Plan, admits
from devenv.config.project import Project
from devenv.log import suppress
from devenv.toolchain.project_files import conda_files, development, python_locks, python_version
from devenv.toolchain.project_files.statement import Statement

_SUPPORTED_PYTHONS = [f"3.{minor}" for minor in range(9, 20)]
_FILE_NAMES = (
    *("pyproject.toml", "uv.toml", python_version.FILE),
    *(*python_locks.FILES, *conda_files.ENVIRONMENT_FILES, conda_files.PIXI_FILE, *development.FILES),
)


def owners(plan: Plan) -> list[Project]:
    """The projects whose files count, the most specific first: the main one, its uv workspace, and the root."""
    main = plan.main_project
    found = (main, uv_settings.workspace_root(main), Project.read(plan.root))
    return list({project.folder: project for project in found}.values())


def read(plan: Plan, platform: str) -> list[Statement]:
    """What each file states for a conda platform. Where two disagree on Python's version, the first one wins."""
    if not plan.reads_project_files or not plan.settings.toolchain.from_project:
        return []
    statements = list(_statements(plan, owners(plan), platform))
    for statement in statements:
        if statement.python and not _is_supported(statement.python):
            statement.skipped.append(f"Python `{statement.python}`, which is no version that devenv can install")
            statement.python = ""
    return statements


def _is_supported(python: str) -> bool:
    with suppress(InvalidSpecifier):
        return any(admits(SpecifierSet(python), version) for version in _SUPPORTED_PYTHONS)
    return False


def _statements(plan: Plan, projects: list[Project], platform: str) -> Iterator[Statement]:
    def first(*names: str) -> Path | None:
        return next((each.folder / name for each in projects for name in names if each.has(name)), None)

    if file := first(python_version.FILE):
        yield python_version.read(file)
    if file := first(*python_locks.FILES):
        yield python_locks.read(file)
    if pixi := next(filter(None, (conda_files.read_pixi(project, platform) for project in projects)), None):
        yield pixi
    elif file := first(*conda_files.ENVIRONMENT_FILES):
        yield conda_files.read_environment(file, platform)
    # The root of a uv workspace may have requirements, and be no package itself.
    built = {project.folder for project in plan.projects}
    for project in projects:
        if project.folder not in built and project.metadata.dependencies:
            statement = Statement(project.folder / "pyproject.toml", "the dependencies")
            development.add_lines(statement, project.metadata.dependencies, project.folder)
            yield statement
    # Settings that choose groups choose all of them.
    if not plan.settings.toolchain.groups:
        yield from filter(None, map(development.read_groups, projects))
    if file := first(*development.FILES):
        yield development.read_requirements(file)


def watched(plan: Plan, platform: str) -> list[Path]:
    """The files whose change or appearance may make the lock stale."""
    paths = [project.folder / name for project in owners(plan) for name in _FILE_NAMES]
    paths += (file for statement in read(plan, platform) for file in statement.included)
    for project in filter(rust.is_used, plan.projects):
        paths += (*rust.manifests(project), *rust.toolchain_files(project))
    return paths

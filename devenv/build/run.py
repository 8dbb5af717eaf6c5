"""Runs the build system of each project in a plan, in order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from devenv.build import backends, cmake, editable, failure, hooks, submodules
from devenv.build.job import Job
from devenv.config import rust
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.errors import BuildError, UsageError
from devenv.toolchain.packages import Uv


@dataclass
class Installed:
    """What a build installed."""

    # The files that went into the venv.
    files: list[Path] = field(default_factory=list)
    # The project's files that the back end ran or opened, or installed as scripts.
    scripts: list[Path] = field(default_factory=list)
    # The extension modules that are imported from a build folder, with their names.
    modules: dict[Path, str] = field(default_factory=dict)


def systems(plan: Plan) -> list[str]:
    """The names of the build systems that the plan will run. Raises if a project has none that devenv can run."""
    command = plan.settings.build.command
    names = []
    if command:
        names.append("build.command")
    for project in plan.projects:
        uses_cmake = plan.uses_cmake(project)
        if uses_cmake:
            names.append("CMake")
        if project.packaged:
            names.append(backends.backend_of(project).name)
        if not (uses_cmake or project.packaged or (command and project.folder == plan.root)):
            raise _nothing_to_build(plan, project)
    return list(dict.fromkeys(names))


def _nothing_to_build(plan: Plan, project: Project) -> BuildError | UsageError:
    if submodules.is_empty_checkout(project.folder) and (error := failure.submodule_error(plan.root)):
        return error
    return UsageError(
        f"{project.folder} has nothing to build: no pyproject.toml of a package, setup.py or CMakeLists.txt",
        hint="run devenv in the project's folder, or set `build.editable` or `build.command` in devenv.toml",
    )


def tools(plan: Plan) -> list[str]:
    """The programs that the build needs besides a compiler."""
    needed = [tool for project in plan.projects if project.packaged for tool in backends.backend_of(project).tools]
    if any(map(rust.has_build_tool, plan.projects)):
        needed.append("cargo")
    if any(plan.uses_cmake(project) for project in plan.projects):
        needed += cmake.TOOLS
    return needed


def may_write_in_tree(plan: Plan) -> bool:
    """Whether the build may write libraries among the sources."""
    if plan.settings.build.command:
        return True
    return any(
        plan.uses_cmake(project) or not project.packaged or backends.backend_of(project).builds_in_tree
        for project in plan.projects
    )


def build_all(
    plan: Plan, uv: Uv, env: Mapping[str, str], sources: list[Path], last: Installed | None = None
) -> Installed:
    """Run `build.command`, then build and install each project.

    `last` is what the last build installed. Give it if only compiled sources have been edited since: a back end may
    then rebuild without making a new wheel.
    """
    installed = Installed()
    if last:
        installed = Installed(list(last.files), list(last.scripts))
    if command := plan.settings.build.command:
        job = Job(plan, Project.read(plan.root), uv.environment, env, uv.progress)
        job.folder.mkdir(parents=True, exist_ok=True)
        job.run(job.expanded(command), {"DEVENV_DEBUG_BUILD_FOLDER": str(job.folder)})
    for project in plan.projects:
        job = Job(plan, project, uv.environment, env, uv.progress)
        if plan.uses_cmake(project):
            cmake.build(job, only_edits=last is not None)
        if not project.packaged:
            continue
        backend = backends.backend_of(project)
        is_rebuilt = last is not None and backend.rebuild_in_place(job)
        if not is_rebuilt:
            with hooks.wheel(job) as wheel:
                installed.files += editable.install(uv, wheel, project.folder, sources)
            installed.scripts += hooks.scripts(job)
            installed.scripts += editable.copied_scripts(installed.files, sources, uv.environment.bin)
        installed.modules |= backend.modules(job)
    return installed

"""Builds every project of a plan, in order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from devenv.build import backends, cmake, editable, failure, hooks
from devenv.build.job import Job
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.errors import BuildError, UsageError
from devenv.toolchain.packages import Uv


@dataclass
class Installed:
    """The files that went into the venv, the scripts that the build ran, and modules imported from a build folder."""

    files: list[Path] = field(default_factory=list)
    scripts: list[Path] = field(default_factory=list)
    modules: dict[Path, str] = field(default_factory=dict)


def systems(plan: Plan) -> list[str]:
    """The names of the build systems that the plan will run. Raises if a folder has none that we can."""
    names = ["build.command"] if plan.settings.build.command else []
    for project in plan.projects:
        own = ["CMake"] if plan.uses_cmake(project) else []
        own += [backends.backend_of(project).name] if project.packaged else []
        if not own and not (plan.settings.build.command and project.folder == plan.root):
            raise _nothing_to_build(plan, project)
        names += own
    return list(dict.fromkeys(names))


def _nothing_to_build(plan: Plan, project: Project) -> BuildError | UsageError:
    is_empty = not any(entry.name != ".git" for entry in project.folder.iterdir())
    return (failure.submodule_error(plan.root) if is_empty else None) or UsageError(
        f"{project.folder} has nothing to build: no pyproject.toml of a package, setup.py or CMakeLists.txt",
        hint="run devenv in the project's folder, or set `build.editable` or `build.command` in devenv.toml",
    )


def tools(plan: Plan) -> list[str]:
    """The programs that the build needs besides a compiler."""
    needed = [tool for p in plan.projects if p.packaged for tool in backends.backend_of(p).tools]
    return [*needed, *(cmake.TOOLS if any(map(plan.uses_cmake, plan.projects)) else ())]


def may_write_in_tree(plan: Plan) -> bool:
    own = (plan.uses_cmake(p) or not p.packaged or backends.backend_of(p).builds_in_tree for p in plan.projects)
    return bool(plan.settings.build.command) or any(own)


def build_all(
    plan: Plan, uv: Uv, variables: Mapping[str, str], sources: list[Path], last: Installed | None = None
) -> Installed:
    """`last` is what the last build installed, if only compiled sources have been edited since."""
    installed = Installed(list(last.files), list(last.scripts)) if last else Installed()
    if command := plan.settings.build.command:
        job = Job(plan, Project.read(plan.root), uv.environment, variables, uv.progress)
        job.folder.mkdir(parents=True, exist_ok=True)
        job.run(job.expanded(command), {"DEVENV_DEBUG_BUILD_FOLDER": str(job.folder)})
    for project in plan.projects:
        job = Job(plan, project, uv.environment, variables, uv.progress)
        if plan.uses_cmake(project):
            cmake.build(job, only_edits=last is not None)
        if project.packaged and last and backends.backend_of(project).refresh(job):
            installed.modules |= backends.backend_of(project).modules(job)
        elif project.packaged:
            with hooks.wheel(job) as wheel:
                installed.files += editable.install(uv, wheel, project.folder, sources)
            installed.scripts += hooks.scripts(job)
            installed.scripts += editable.copied_scripts(installed.files, sources, uv.environment.bin)
            installed.modules |= backends.backend_of(project).modules(job)
    return installed

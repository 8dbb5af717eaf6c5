"""Builds one requirement's wheel from its kept sources, through the compiler wrapper."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from devenv.build import failure, hooks, shims
from devenv.build.job import Job
from devenv.build.journal import Journal
from devenv.config import rust, tree
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.config.workspace import Environment
from devenv.errors import BuildError
from devenv.toolchain import activation
from devenv.toolchain.lockfile import PythonLock
from devenv.toolchain.packages import Uv

# These settings are about the workspace's own projects.
_WITHOUT_PROJECT_SETTINGS = {"cmake_args": (), "meson_args": (), "config_settings": {}, "fast": False}


@dataclass(frozen=True)
class BuildArea(Environment):
    """The part of an environment in which one requirement is built, with a venv, shims and a journal of its own.

    What the requirement needs for its build goes into that venv, and so into neither the lock nor the programs' venv.
    """

    package: str

    @property
    def _parent(self) -> Environment:
        return Environment(self.root, self.name)

    @property
    def folder(self) -> Path:
        return self._parent.folder / "dependency-builds" / self.package

    @property
    def toolchain(self) -> Path:
        return self._parent.toolchain

    @property
    def journal(self) -> Journal:
        return Journal(self.folder / "journal")

    def build_folder(self, project_folder: Path) -> Path:
        return self.builds

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class _DependencyJob(Job):
    """A job whose advice after a failure is about a requirement, and not about the workspace's own project."""

    def explain_failure(self, output: str) -> BuildError:
        return failure.explain_for_dependency(self.plan, self.environment, output, self.project.folder)


@contextlib.contextmanager
def wheel(plan: Plan, uv: Uv, lock: PythonLock, area: BuildArea, sources: Path) -> Iterator[Path]:
    """Build from an empty area, with ccache to make that quick. The wheel lasts until the block ends."""
    project = Project.read(sources)
    if rust.has_build_tool(project) and not shutil.which("cargo", path=uv.variables["PATH"]):
        raise BuildError("it is written in Rust", hint='add `toolchain.conda = ["rust"]` to devenv.toml')
    area.remove()
    area.folder.mkdir(parents=True)
    in_area = dataclasses.replace(uv, environment=area)
    in_area.create_venv(uv.environment.toolchain.resolve() / "bin/python")
    in_area.install_unlocked(project.build_system.requires, preferred=lock)

    build = plan.settings.build.model_copy(update=_WITHOUT_PROJECT_SETTINGS)
    plan = dataclasses.replace(plan, settings=plan.settings.model_copy(update={"build": build}))
    env = shims.install(plan, area, _variables(uv, area, sources), area.journal, tree.walk(sources))
    job = _DependencyJob(plan, project, area, env, uv.progress)
    area.log("build").unlink(missing_ok=True)
    area.journal.begin()
    in_area.install_unlocked(hooks.wheel_requirements(job), preferred=lock)
    with hooks.plain_wheel(job) as built:
        yield built


def _variables(uv: Uv, area: BuildArea, sources: Path) -> dict[str, str]:
    """The environment variables of the projects' builds, with the area's venv in place of theirs."""
    return activation.prepend(uv.variables, "PATH", area.bin) | {
        "VIRTUAL_ENV": str(area.venv),
        # The C that an sdist ships may name the folders of whoever released it.
        "CYTHON_FORCE_REGEN": "1",
        # Otherwise a build that asks git for its version would get the workspace's.
        "GIT_CEILING_DIRECTORIES": str(sources.parent),
    }

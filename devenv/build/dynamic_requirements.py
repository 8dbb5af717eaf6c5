"""Asks a project's build back end for the requirements that only its code can tell, and caches the answer."""

import fnmatch
from collections.abc import Callable
from pathlib import Path

from packaging.utils import canonicalize_name
from pydantic import BaseModel

from devenv import records
from devenv.build import hooks
from devenv.build.job import Job
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.config.workspace import Environment
from devenv.files import file_digest, value_digest
from devenv.progress import Progress
from devenv.toolchain import activation, requirements

_DECIDING_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "*requirements*", "*.in")


class BackendAnswer(BaseModel, frozen=True, defer_build=True):
    """The record of what the back ends answered."""

    # A digest of the settings and files that the answer depends on.
    question: str = ""
    requirements: tuple[str, ...] = ()
    # The projects' own names.
    names: tuple[str, ...] = ()


def for_backends(plan: Plan, environment: Environment, progress: Progress) -> BackendAnswer:
    """What the back ends need for an editable build, beyond what pyproject.toml states."""

    def ask(jobs: list[Job]) -> BackendAnswer:
        found = {text for job in jobs for text in requirements.normalised(hooks.build_requirements(job), job.project)}
        return BackendAnswer(requirements=tuple(sorted(found)))

    projects = [project for project in plan.projects if project.packaged]
    return _cached(plan, environment, progress, "backend-requirements", projects, ask)


def computed(plan: Plan, environment: Environment, progress: Progress) -> BackendAnswer:
    """The names and run requirements of projects that do not state them in pyproject.toml."""

    def ask(jobs: list[Job]) -> BackendAnswer:
        always: list[str] = []
        extras: dict[str, dict[str, list[str]]] = {}
        for job in jobs:
            metadata = hooks.metadata(job)
            by_extra = requirements.by_extra(metadata.get("requires_dist", ()))
            always += by_extra.pop("", [])
            offered = map(canonicalize_name, metadata.get("provides_extra", ()))
            extras[canonicalize_name(metadata["name"])] = {extra: [] for extra in offered} | by_extra
        requirements.check_extras(plan, (extra for own in extras.values() for extra in own))
        found = requirements.with_extras(
            always, extras, plan.settings.toolchain.extras, keeps_markers=plan.reads_project_files
        )
        return BackendAnswer(requirements=found, names=tuple(extras))

    projects = [project for project in plan.projects if project.has_dynamic_requirements]
    return _cached(plan, environment, progress, "computed-requirements", projects, ask)


def _deciding_files(project: Project) -> list[Path]:
    """The files from which a project usually computes its requirements."""
    present = project.folder.iterdir()
    at_top = (file for file in present if any(fnmatch.fnmatch(file.name, glob) for glob in _DECIDING_FILES))
    return sorted((*at_top, *project.folder.glob("requirements/*")))


def _cached(
    plan: Plan,
    environment: Environment,
    progress: Progress,
    record_name: str,
    projects: list[Project],
    ask: Callable[[list[Job]], BackendAnswer],
) -> BackendAnswer:
    """The recorded answer while the settings and the projects' files are the same, and otherwise a new one."""
    files = [file for project in projects for file in _deciding_files(project)]
    ignored = plan.settings.build.keys_outside_digests
    settings = plan.settings.model_dump(include={"toolchain", "build", "env"}, exclude={"build": ignored})
    question = value_digest(
        [settings, activation.provisioned(environment), [(file, file_digest(file)) for file in files]]
    )
    answer = records.load(BackendAnswer, environment.record(record_name))
    if answer and answer.question == question:
        return answer
    env = activation.env_for(plan, environment, building=True)
    if projects:
        progress.start("lock", "asking the build back end what it needs")
    jobs = [Job(plan, project, environment, env, progress) for project in projects]
    answer = ask(jobs).model_copy(update={"question": question})
    records.save(answer, environment.record(record_name))
    return answer

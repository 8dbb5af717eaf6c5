"""The requirements that only a project's own code can tell: it is asked once, and again when its files change."""

import fnmatch
from collections.abc import Callable

from packaging.utils import canonicalize_name
from pydantic import BaseModel

from devenv import records
from devenv.build import hooks
from devenv.build.job import Job
from devenv.config.project import Project
from devenv.files import file_digest, value_digest
from devenv.runtimes.choice import Session
from devenv.toolchain import activation, requirements

_DECIDING_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "*requirements*", "*.in")


class Answer(BaseModel, frozen=True):
    question: str = ""
    requirements: tuple[str, ...] = ()
    names: tuple[str, ...] = ()


def for_backends(session: Session) -> Answer:
    def ask(jobs: list[Job]) -> Answer:
        found = {text for job in jobs for text in requirements.normalised(hooks.build_requirements(job), job.project)}
        return Answer(requirements=tuple(sorted(found)))

    return _remembered(session, "backend-requirements", [p for p in session.plan.projects if p.packaged], ask)


def computed(session: Session) -> Answer:
    """The names and run requirements of projects that do not state them in pyproject.toml."""
    chosen = session.plan.settings.toolchain.extras

    def ask(jobs: list[Job]) -> Answer:
        always: list[str] = []
        extras: dict[str, dict[str, list[str]]] = {}
        for job in jobs:
            metadata = hooks.metadata(job)
            by_extra = requirements.by_extra(metadata.get("requires_dist", ()))
            always += by_extra.pop("", [])
            offered = map(canonicalize_name, metadata.get("provides_extra", ()))
            extras[canonicalize_name(metadata["name"])] = {extra: [] for extra in offered} | by_extra
        requirements.check_extras(session.plan, (extra for own in extras.values() for extra in own))
        return Answer(requirements=requirements.with_extras(always, extras, chosen), names=tuple(extras))

    projects = [project for project in session.plan.projects if project.has_dynamic_requirements]
    return _remembered(session, "computed-requirements", projects, ask)


def _remembered(session: Session, name: str, projects: list[Project], ask: Callable[[list[Job]], Answer]) -> Answer:
    plan, environment = session.plan, session.environment
    files = [
        file
        for project in projects
        for file in sorted((*project.folder.iterdir(), *project.folder.glob("requirements/*")))
        if file.parent != project.folder or any(fnmatch.fnmatch(file.name, glob) for glob in _DECIDING_FILES)
    ]
    settings = plan.settings.model_dump(include={"toolchain", "build", "env"})
    question = value_digest([settings, [(file, file_digest(file)) for file in files]])
    answer = records.load(Answer, environment.record(name))
    if answer is None or answer.question != question:
        variables = activation.env_for(plan, environment, building=True)
        if projects:
            session.progress.start("lock", "asking the build back end what it needs")
        jobs = [Job(plan, project, environment, variables, session.progress) for project in projects]
        answer = ask(jobs).model_copy(update={"question": question})
        records.save(answer, environment.record(name))
    return answer

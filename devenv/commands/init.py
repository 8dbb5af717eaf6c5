"""`devenv init`: files that are written once, and are the user's from then on."""

import os

from devenv import ownership
from devenv.build import run
from devenv.config.detection import Evidence
from devenv.config.layers import SETTINGS_FILE, read_settings
from devenv.config.workspace import LOCK_FILE
from devenv.errors import DevenvError, UsageError, suggest
from devenv.files import display_path, write_atomic
from devenv.render import ci, devcontainer, image, starter
from devenv.render import stage as rendering
from devenv.runtimes.choice import Session


def initialise(session: Session, service: str | None) -> None:
    existing = read_settings(session.root)
    if not existing and (session.root / SETTINGS_FILE).is_symlink():
        raise ownership.in_the_way(session.root / SETTINGS_FILE)
    if service:
        _write_workflow(session, service)
    elif existing:
        raise UsageError(f"{existing.path} already holds the settings", hint="edit that file")
    if existing:
        return
    try:
        systems = run.systems(session.plan)
    except DevenvError as error:
        session.progress.warn(error.message)
        systems = []
    evidence = Evidence(session.root, session.plan.settings)
    required = evidence.requirements - {project.name for project in session.plan.projects}
    vendored = [folder.as_posix() for name, folder in evidence.vendored.items() if name in required]
    for folder in vendored:
        session.progress.note(f"{folder} is a requirement of the project's, and will be built in place of its wheel")
    write_atomic(session.root / SETTINGS_FILE, starter.settings_file(session.plan, systems, vendored))
    session.progress.done(
        "init", f"wrote {display_path(session.root / SETTINGS_FILE, session.cwd)}; next, run `devenv up`"
    )


def _write_workflow(session: Session, service: str) -> None:
    plan = session.plan
    if service not in ci.WORKFLOWS:
        raise UsageError(f"--ci: there is no service `{service}`", hint=suggest(service, ci.WORKFLOWS))
    path = ci.WORKFLOWS[service]
    if included := service == "gitlab" and os.path.lexists(plan.root / path):
        path = ci.GITLAB_INCLUDE
    if os.path.lexists(plan.root / path):
        raise UsageError(f"{plan.root / path} already exists", hint="edit it, or remove it to get a new one")
    if not (plan.settings.container.devcontainer and devcontainer.is_ours(plan)):
        raise UsageError(
            f"the workflow installs devenv from {image.folder(plan)}, which devenv may not write",
            hint="remove `container.devcontainer = false`, or move your own files out of that folder",
        )
    rendering.render(session)
    write_atomic(plan.root / path, ci.workflow(plan, service))
    session.progress.done("ci", f"wrote {path}; commit it with {LOCK_FILE} and {image.folder(plan)}")
    if included:
        session.progress.note(f"add `include: {path}` to {ci.WORKFLOWS[service]}")

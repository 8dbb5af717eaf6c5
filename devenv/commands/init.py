"""`devenv init`: writes the settings and a CI workflow, which are the user's from then on."""

import os
from pathlib import Path

from devenv import ownership
from devenv.build import run
from devenv.config.detection import Evidence
from devenv.config.layers import SETTINGS_FILE, read_settings
from devenv.config.plan import Plan
from devenv.config.runtimes import EnvironmentKind
from devenv.config.workspace import LOCK_FILE
from devenv.errors import DevenvError, UsageError, suggest
from devenv.files import display_path, write_atomic
from devenv.progress import Progress
from devenv.render import ci, devcontainer, image, starter
from devenv.render import stage as render_stage
from devenv.state.git import Checkout


def init(plan: Plan, kind: EnvironmentKind, progress: Progress, *, cwd: Path, service: str | None) -> None:
    """Write the settings unless there are some, and a workflow if a CI `service` is named."""
    existing = read_settings(plan.root)
    if not existing and (plan.root / SETTINGS_FILE).is_symlink():
        raise ownership.in_the_way(plan.root / SETTINGS_FILE)
    if service:
        _write_workflow(plan, kind, service, progress)
    elif existing:
        raise UsageError(f"{existing.path} already holds the settings", hint="edit that file")
    if not existing:
        _write_settings(plan, cwd, progress)


def _write_settings(plan: Plan, cwd: Path, progress: Progress) -> None:
    try:
        systems = run.systems(plan)
    except DevenvError as error:
        progress.warn(error.message)
        systems = []
    evidence = Evidence(plan.root, plan.settings)
    required = evidence.requirements - {project.name for project in plan.projects}
    vendored = [folder.as_posix() for name, folder in evidence.vendored.items() if name in required]
    for folder in vendored:
        progress.note(f"{folder} is a requirement of the project's, and will be built in place of its wheel")
    path = plan.root / SETTINGS_FILE
    write_atomic(path, starter.settings_file(plan, systems, vendored))
    progress.done("init", f"wrote {display_path(path, cwd)}; next, run `devenv up`")


def _write_workflow(plan: Plan, kind: EnvironmentKind, service: str, progress: Progress) -> None:
    if service not in ci.WORKFLOWS:
        raise UsageError(f"--ci: there is no service `{service}`", hint=suggest(service, ci.WORKFLOWS))
    # A service looks for workflows only at the top of the checkout.
    checkout = Checkout.of(plan.root)
    prefix = checkout.prefix if checkout else ""
    top = Path(os.path.normpath(plan.root / ("../" * prefix.count("/"))))
    path = ci.WORKFLOWS[service]
    # GitLab reads one file, so a project that has it must include another from it.
    needs_include = service == "gitlab" and os.path.lexists(top / path)
    if needs_include:
        path = ci.GITLAB_INCLUDE
    if os.path.lexists(top / path):
        raise UsageError(f"{top / path} already exists", hint="edit it, or remove it to get a new one")
    if not (plan.settings.container.devcontainer and devcontainer.is_ours(plan)):
        raise UsageError(
            f"the workflow installs devenv from {image.folder(plan)}, which devenv may not write",
            hint="remove `container.devcontainer = false`, or move your own files out of that folder",
        )
    render_stage.render(plan, kind, progress)
    write_atomic(top / path, ci.workflow(plan, service, prefix))
    progress.done(
        "ci", f"wrote {display_path(top / path, plan.root)}; commit it with {LOCK_FILE} and {image.folder(plan)}"
    )
    if needs_include:
        progress.note(f"add `include: {path}` to {ci.WORKFLOWS[service]}")

"""`devenv render`: writes the editors' files and the dev container's, or lists those that are out of date."""

from collections.abc import Callable

from devenv.config.plan import Plan
from devenv.config.runtimes import EnvironmentKind
from devenv.errors import Status
from devenv.files import display_path
from devenv.progress import Progress
from devenv.render import stage as render_stage


def render(
    plan: Plan, kind: EnvironmentKind, progress: Progress, *, check: bool, show: Callable[[str], None]
) -> Status:
    """Write the files, or with `check` only `show` the path of each that would change."""
    if not check:
        render_stage.render(plan, kind, progress)
        return Status.OK
    changes = render_stage.pending(plan, kind)
    if not changes:
        progress.done("editor", "up to date")
        return Status.OK
    for path in changes:
        show(display_path(path, plan.root))
    progress.warn("these files are out of date; run `devenv render`")
    return Status.CHECK_FAILED

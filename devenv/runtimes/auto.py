"""Works out which runtime `auto` means for a workspace on this machine."""

import sys
from pathlib import Path
from typing import NamedTuple

from devenv.config.plan import Plan
from devenv.config.runtimes import CONTAINER, LOCAL
from devenv.errors import ProvisionError
from devenv.state import current
from devenv.toolchain import environments


class Detected(NamedTuple):
    """A runtime's name, and why it was chosen."""

    runtime: str
    reason: str


def detect(root: Path, plan: Plan | None) -> Detected:
    """`container` if an engine can do the job, and otherwise `local`. With no plan, any engine that answers can."""
    from devenv.runtimes.container import engine, suitability

    if _works_in_container(root):
        return Detected(CONTAINER.runtime, "this workspace has a container environment")
    try:
        client = engine.connect()
    except ProvisionError as error:
        return Detected(LOCAL.runtime, error.message)
    try:
        # Elsewhere there is no `local` to fall back to, and the container runtime reports the problem.
        if plan and sys.platform == "linux":
            suitability.require(client, plan)
    except ProvisionError as error:
        fix = error.hint.removesuffix(f", {engine.OTHERWISE}")
        return Detected(LOCAL.runtime, f"{error.message} (for `--runtime container`, {fix})")
    return Detected(CONTAINER.runtime, "a container engine answers")


def _works_in_container(root: Path) -> bool:
    """Whether the workspace has a container environment, and the user has not since moved to another runtime."""
    last = current.recorded(root)
    if last and last.runtime not in (None, CONTAINER.runtime):
        return False
    return any(environment.kind is CONTAINER for environment in environments.made(root))

"""What `devenv dap` and `devenv trace` need of a workspace: the environment, the glue rules, and causes."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

from devenv.build import freshness
from devenv.build.provenance import BuildState
from devenv.config.debuggers import DEBUGGERS
from devenv.config.location import ResolvedLocation
from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.launch.types import MixedEntry, as_usage_errors
from devenv.mixed import index
from devenv.mixed.breakpoints import Breakpoint
from devenv.mixed.glue import Glue
from devenv.runtimes.choice import Session
from devenv.target.values import Stop
from devenv.verify.launcher import Launcher

_LARGE = 50_000_000


def glue(session: Session) -> Glue:
    toolchain = session.environment.toolchain
    folders = (str(toolchain.resolve()),) if toolchain.exists() else ()
    return Glue(session.plan.settings.stepping, folders, str(session.root))


def prepare_step_in(session: Session) -> None:
    """A large library's functions take seconds to list, which the first Step In should not have to wait for."""
    record = freshness.recorded(session)
    for path in record.provenance.artifacts if record else ():
        if path.exists() and path.stat().st_size > _LARGE:
            session.progress.start("index", f"listing the functions of {path.name}")
            index.functions(path, glue(session))


def under_gdb(session: Session, command: list[str], feature: str, debugger: str | None = None) -> Launch:
    """`feature` names what is to run, for an error."""
    if debugger and not (debugger in DEBUGGERS and DEBUGGERS[debugger].speaks_mi):
        usable = (name for name, row in DEBUGGERS.items() if row.can_host_mixed)
        raise UsageError(f"`debugger` cannot be {debugger}", hint=f"choose from {', '.join(usable)}")
    launcher = Launcher(session)
    # Entries of a CUDA profile name gdb, and it may be absent.
    asked = None if debugger == "gdb" and DEBUGGERS[launcher.native].is_single_process else debugger
    return launcher.for_command(command, launcher.non_stop_gdb(feature, asked))


class Workspace:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.glue = glue(session)
        self.has_terminals = session.place != "container"

    def launch(self, arguments: dict[str, Any]) -> Launch:
        with as_usage_errors("the launch request"):
            keys = MixedEntry.model_validate({"name": "launch", **arguments})
            command = keys.command()
        cwd = self.session.root / keys.cwd
        if keys.program and not (cwd / keys.program).exists():
            raise UsageError(f"there is no program {cwd / keys.program}", hint="mend `program`")
        launch = under_gdb(dataclasses.replace(self.session, cwd=cwd), command, "the mixed debugger", keys.debugger)
        variables = {**launch.env, **keys.from_file(self.session.root), **keys.env}
        # The editor's PATH is the host's, and the environment's own programs come first in any case.
        if keys.env.get("PATH") and self.session.place == "container":
            variables["PATH"] = launch.env["PATH"]
        return dataclasses.replace(launch, env={name: value for name, value in variables.items() if value is not None})

    @functools.cached_property
    def _standing(self) -> BuildState:
        return freshness.standing(self.session)

    def warning(self) -> str | None:
        return freshness.warning(self.session)

    def why_unbound(self, launch: Launch, point: Breakpoint, loaded: list[Path], *, has_ended: bool) -> str | None:
        from devenv.verify import editor_breakpoints

        if point.is_kernels:
            return None
        location = ResolvedLocation(point.file, point.line, point.function)
        causes = editor_breakpoints.explain_unbound(
            location, launch, self.session.root, self._standing, loaded, has_ended=has_ended
        )
        return "\n".join(f"{cause.code}: {cause.detail}. Fix: {cause.fix}" for cause in causes) or None

    def counts(self, launch: Launch, point: Breakpoint, stop: Stop) -> bool:
        from devenv.verify import editor_breakpoints

        location = ResolvedLocation(point.file, point.line, point.function)
        return editor_breakpoints.accepts_stop(location, launch, self.session.root, self._standing, stop)

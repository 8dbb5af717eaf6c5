"""`devenv dap`: gives the debug adapter a workspace, and serves it."""

import dataclasses
import functools
from pathlib import Path
from typing import Any, BinaryIO

from devenv.build import freshness
from devenv.build.provenance import BuildState
from devenv.config import rust
from devenv.config.debuggers import DEBUGGERS, Debugger
from devenv.config.location import ResolvedLocation
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import UsageError
from devenv.launch import job
from devenv.launch.entry import Launch
from devenv.launch.types import MixedEntry, as_usage_errors
from devenv.log import suppress
from devenv.mixed import index
from devenv.mixed.breakpoints import Breakpoint
from devenv.mixed.glue import glue_of
from devenv.progress import Progress
from devenv.target.values import Stop
from devenv.verify.launcher import Launcher

_LARGE_BINARY_BYTES = 50_000_000


def serve(
    plan: Plan, environment: Environment, progress: Progress, requests: BinaryIO, replies: BinaryIO, rank: int | None
) -> None:
    """Serve one client until it disconnects. `rank` is for a launch request that names none."""
    from devenv.dap.server import Server

    Server(AdapterWorkspace(plan, environment, progress, rank), requests, replies).serve()


def index_large_binaries(plan: Plan, environment: Environment, progress: Progress) -> None:
    """List the functions of large binaries now. That takes seconds, which the first Step In should not wait for."""
    record = freshness.recorded(environment)
    if record is None:
        return
    for path in record.provenance.artifacts:
        if path.exists() and path.stat().st_size > _LARGE_BINARY_BYTES:
            progress.start("index", f"listing the functions of {path.name}")
            index.functions(path, glue_of(plan, environment))


def _gdb_named(name: str | None, launcher: Launcher) -> Debugger:
    """The gdb for the key `debugger` of a launch request."""
    if not name:
        return launcher.gdb
    asked = DEBUGGERS.get(name)
    if asked is None or not asked.speaks_mi:
        usable = (debugger.name for debugger in DEBUGGERS.values() if debugger.speaks_mi)
        raise UsageError(f"`debugger` cannot be {name}", hint=f"choose from {', '.join(usable)}")
    # The host-only entries of a CUDA profile name gdb, and it may be absent.
    return launcher.host_gdb if launcher.gdb.has_gpu_focus and not asked.is_vendors else asked


class AdapterWorkspace:
    """The workspace as the DAP server needs it: launches, the glue rules, and why a breakpoint is not bound."""

    def __init__(self, plan: Plan, environment: Environment, progress: Progress, rank: int | None = None) -> None:
        self._rank = rank
        self._plan = plan
        self._environment = environment
        self._progress = progress
        self.glue = glue_of(plan, environment)
        # An editor on the host cannot open a terminal in the container.
        self.has_terminals = not environment.kind.is_forwarded

    @property
    def has_rust(self) -> bool:
        # A project that cannot be read may still be debugged.
        with suppress(UsageError):
            return any(map(rust.is_used, self._plan.projects))
        return False

    def launch(self, arguments: dict[str, Any]) -> Launch:
        """The launch that the arguments of a `launch` request describe."""
        root = self._plan.root
        with as_usage_errors("the launch request"):
            entry = MixedEntry.model_validate({"name": "launch", **arguments})
            command = entry.command()
        cwd = root / entry.cwd
        if entry.program and not (cwd / entry.program).exists():
            raise UsageError(f"there is no program {cwd / entry.program}", hint="fix `program`")
        launcher = Launcher(self._plan, self._environment, self._progress)
        launch = launcher.for_command(command, cwd, _gdb_named(entry.debugger, launcher))
        env = {**launch.env, **entry.from_file(root), **entry.env}
        # The editor's PATH is the host's, and the environment's own programs come first in any case.
        if entry.env.get("PATH") and self._environment.kind.is_forwarded:
            env["PATH"] = launch.env["PATH"]
        launch = dataclasses.replace(launch, env={name: value for name, value in env.items() if value is not None})
        rank = arguments.get("rank", self._rank)
        return launch if rank is None else job.for_rank(launch, rank)

    def debugger_only(self, name: str) -> Launch:
        launcher = Launcher(self._plan, self._environment, self._progress)
        return launcher.for_no_program(self._plan.root, _gdb_named(name, launcher) if name else launcher.host_gdb)

    @functools.cached_property
    def _build_state(self) -> BuildState:
        return freshness.build_state(self._plan, self._environment)

    def warning(self) -> str | None:
        """What to tell the user if the build is out of date."""
        return freshness.warning(self._plan, self._environment)

    def why_unbound(self, launch: Launch, point: Breakpoint, loaded: list[Path], *, has_ended: bool) -> str | None:
        """The causes, with their fixes, of a breakpoint that no loaded binary has code for."""
        from devenv.verify import editor_breakpoints

        if point.is_in_kernel:
            return None
        location = ResolvedLocation(point.file, point.line, point.function)
        causes = editor_breakpoints.explain_unbound(
            location, launch, self._plan.root, self._build_state, loaded, has_ended=has_ended
        )
        return "\n".join(f"{cause.code}: {cause.detail}. Fix: {cause.fix}" for cause in causes) or None

    def accepts_stop(self, launch: Launch, point: Breakpoint, stop: Stop) -> bool:
        """Whether a stop is on the side, host or device, that the breakpoint is for."""
        from devenv.verify import editor_breakpoints

        location = ResolvedLocation(point.file, point.line, point.function)
        return editor_breakpoints.accepts_stop(location, launch, self._plan.root, self._build_state, stop)

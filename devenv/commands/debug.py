"""`devenv debug`: opens a debugger's prompt in the terminal."""

import typing
from collections.abc import Sequence
from pathlib import Path

from devenv import ranks
from devenv.build import freshness
from devenv.config.debuggers import DEBUGGERS, MIXED, Debugger
from devenv.config.location import Location, ResolvedLocation
from devenv.config.model import NativeDebugger
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError, UsageError, suggest
from devenv.launch import job
from devenv.process import Command
from devenv.progress import Progress
from devenv.target import terminal
from devenv.target.errors import DebuggerError
from devenv.verify import kernel_search
from devenv.verify.launcher import Launcher
from devenv.verify.planning import default_debugger


def is_mixed(debugger: str | None) -> bool:
    """Whether this name is that of devenv's own debugger, which runs in this process."""
    return debugger in DEBUGGERS and DEBUGGERS[debugger].steps_across_languages


def at_mixed_prompt(
    plan: Plan,
    environment: Environment,
    progress: Progress,
    *,
    cwd: Path,
    words: Sequence[str] | None,
    target: str | None,
    breakpoints: Sequence[str],
    rank: int | None,
) -> int:
    """Debug `words`, or else a target, in both languages. Returns the exit status."""
    from devenv.commands.dap import AdapterWorkspace
    from devenv.prompt.terminal import debug

    locations = _locations(breakpoints, cwd, plan.root)
    launcher = Launcher(plan, environment, progress)
    gdb = launcher.gdb
    if words:
        launch = launcher.for_command(words, cwd, gdb)
    else:
        launch = launcher.for_target(plan.target_name(target, "--target"), gdb)
    if rank is not None:
        launch = job.for_rank(launch, rank)
        progress.note(ranks.TIMEOUT_ADVICE)
    if warning := freshness.warning(plan, environment):
        progress.warn(warning)
    try:
        return debug(launch, AdapterWorkspace(plan, environment, progress), plan.root, locations)
    except DebuggerError as error:
        raise ProvisionError(str(error), hint="run `devenv doctor`") from None


def at_existing(
    plan: Plan,
    environment: Environment,
    progress: Progress,
    *,
    cwd: Path,
    pid: int | None,
    core: Path | None,
    breakpoints: Sequence[str],
) -> None:
    """Debug a running process, or else a core file, in both languages."""
    from devenv.commands.dap import AdapterWorkspace
    from devenv.mixed.program import Existing
    from devenv.prompt.terminal import debug_existing

    workspace = AdapterWorkspace(plan, environment, progress)
    locations = _locations(breakpoints, cwd, plan.root)
    if warning := workspace.warning():
        progress.warn(warning)
    try:
        debug_existing(Existing(pid or 0, core), workspace.debugger_only(""), workspace, plan.root, locations)
    except DebuggerError as error:
        raise ProvisionError(str(error), hint="run `devenv doctor`") from None


def prepare(
    plan: Plan,
    environment: Environment,
    progress: Progress,
    *,
    cwd: Path,
    words: Sequence[str] | None,
    target: str | None,
    breakpoints: Sequence[str],
    debugger: str | None,
) -> Command:
    """The debugger that devenv is to become. It runs `words`, or else a target."""
    locations = _locations(breakpoints, cwd, plan.root)
    launcher = Launcher(plan, environment, progress)
    chosen = _named_debugger(debugger) if debugger else _debugger_for(locations, launcher.native)
    if chosen.is_python_only:
        progress.note(f"This is pdb. `--debugger {MIXED.name}` also steps into native code.")
    if words:
        target = None
        launch = launcher.for_command(words, cwd, chosen)
    else:
        target = plan.target_name(target, "--target")
        launch = launcher.for_target(target, chosen)
    if chosen.needs_kernel_object:
        file = locations[0].file if locations else None
        launch = kernel_search.with_object(launcher, launch, file, target, plan.settings.debug.timeout)
    args = terminal.command(launch, locations)
    if warning := freshness.warning(plan, environment):
        progress.warn(warning)
    return Command(args, launch.cwd, launch.env)


def _locations(breakpoints: Sequence[str], cwd: Path, root: Path) -> list[ResolvedLocation]:
    try:
        return [Location.parse(text).resolve(cwd, root) for text in breakpoints]
    except ValueError as error:
        raise UsageError(f"--break: {error}", hint="see `devenv debug --help`") from None


def _named_debugger(name: str) -> Debugger:
    names = typing.get_args(NativeDebugger)
    if name not in names:
        raise UsageError(f"--debugger cannot be `{name}`", hint=suggest(name, (*names, MIXED.name)))
    return DEBUGGERS[name]


def _debugger_for(locations: Sequence[ResolvedLocation], native: Debugger) -> Debugger:
    chosen = default_debugger(locations, native)
    if any(location.file and default_debugger([location], native) is not chosen for location in locations):
        raise UsageError(
            "neither pdb nor a native debugger stops both in Python and in native code",
            hint=f"add `--debugger {MIXED.name}`",
        )
    return chosen

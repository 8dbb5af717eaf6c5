"""Turns a check into a trial: chooses its debugger and its launch, and refuses what cannot work."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from devenv.build.provenance import BuildState
from devenv.config.debuggers import DEBUGGERS, DEBUGPY, MIXED, Debugger
from devenv.config.location import Location, ResolvedLocation
from devenv.config.model import Check
from devenv.errors import UsageError
from devenv.launch import job
from devenv.launch.entry import Launch
from devenv.target import cython
from devenv.vendors import source
from devenv.verify.launcher import Launcher
from devenv.verify.trial import Trial
from devenv.verify.user_entries import EntryChoice


@dataclass(frozen=True)
class Overrides:
    """Flags that apply to every check."""

    debugger: str | None = None
    timeout: float | None = None
    follow_children: bool = False
    # The name of an entry of launch.json.
    launch: str | None = None
    device: bool | None = None
    # Each expression with a value that it must have. One may come twice, which a check's own table cannot say.
    expectations: tuple[tuple[str, str], ...] = ()
    rank: int | None = None
    # More environment variables for the program.
    env: Mapping[str, str] = field(default_factory=dict)
    # The file that is open in the editor, for the entry's `${file}`.
    open_file: Path | None = None


def default_debugger(locations: Sequence[ResolvedLocation], native: Debugger) -> Debugger:
    """debugpy for a line of Python, and otherwise `native`. What Cython, numba or Triton compiles is native."""
    for location in locations:
        if (
            (file := _python_file(location))
            and cython.is_interpreted(file)
            and not source.kernel_at(file, location.line)
        ):
            return DEBUGPY
    return native


def _python_file(location: ResolvedLocation) -> Path | None:
    if location.file and location.file.suffix == ".py":
        return location.file
    return None


@dataclass(frozen=True)
class TrialPlanner:
    """Makes the trials of one `verify`."""

    launcher: Launcher
    build_state: BuildState
    overrides: Overrides
    # The folder that the checks' file names are relative to, and the one in which a check's command runs.
    base: Path
    cwd: Path

    def trial(self, check: Check, command: Sequence[str] | None) -> Trial:
        """The trial of a check, which runs `command` in place of a target if there is one."""
        launcher, overrides, plan = self.launcher, self.overrides, self.launcher.plan
        location = self._resolve(check.at)
        check = self._with_overrides(check)
        kernel = source.kernel_at(location.file, location.line) if location.file else None
        default = default_debugger([location], launcher.native)
        # Meson and CMake keep a module that Cython compiled away from its source.
        if any(location.file in artifact.sources for artifact in self.build_state.artifacts.values() if artifact.entry):
            default = launcher.native
        # debugpy cannot be kept to one rank.
        debugger = self._debugger(
            check, location, MIXED if overrides.rank is not None and default is DEBUGPY else default
        )
        target = None
        if not command and (check.target or not overrides.launch):
            target = plan.target_name(check.target, "--target")
        timeout = overrides.timeout or check.timeout or plan.settings.debug.timeout

        def program_under(debugger: Debugger) -> Launch:
            if command:
                return launcher.for_command(command, self.cwd, debugger)
            return launcher.for_target(target or "", debugger)

        def launch_under(debugger: Debugger) -> Launch:
            if not overrides.launch:
                return program_under(debugger)
            given = functools.partial(program_under, DEBUGPY) if command or target else None
            choice = EntryChoice(overrides.launch, overrides.open_file or _python_file(location), given)
            return choice.launch(launcher, timeout, is_python=debugger.is_python_only)

        launch = launch_under(debugger)
        if kernel and kernel.is_simulated(launch.env) and not check.debugger:
            launch = launch_under(DEBUGPY)
        if overrides.rank is not None:
            launch = job.for_rank(launch, overrides.rank)
        if launch.tool.needs_kernel_object and (check.device or (kernel and check.device is None)):
            # Slow to import, and only one debugger needs it.
            from devenv.verify import kernel_search

            launch = kernel_search.with_object(launcher, launch, location.file, target, timeout)
        self._require_launch_fits(check, location, launch, is_python=default.is_python_only)
        after_step = check.then_next or check.step_in
        return Trial(
            check=check,
            location=location,
            next_location=self._resolve(after_step) if after_step else None,
            launch=launcher.with_own_adapter(dataclasses.replace(launch, env={**launch.env, **overrides.env})),
            timeout=timeout,
            root=plan.root,
            build_state=self.build_state,
            vendor=plan.settings.debug.vendor,
            more_expectations=overrides.expectations,
        )

    def _resolve(self, text: str) -> ResolvedLocation:
        return Location.parse(text).resolve(self.base, self.launcher.plan.root)

    def _with_overrides(self, check: Check) -> Check:
        if self.overrides.follow_children:
            check = check.model_copy(update={"follow_children": True})
        if check.device is None:
            check = check.model_copy(update={"device": self.overrides.device})
        return check

    def _debugger(self, check: Check, location: ResolvedLocation, default: Debugger) -> Debugger:
        """The debugger of `--debugger` if it can stop at this location, or else the check's own, or the default."""
        own = DEBUGGERS[check.debugger] if check.debugger else None
        if check.step_in:
            if own and not own.steps_across_languages:
                message = f"only the debugger `{MIXED.name}` can check `step_in`, and not {own.name}"
                raise UsageError(message, hint="leave `debugger` out")
            if check.then_next:
                raise UsageError("a check cannot have both `step_in` and `then_next`", hint="make it two checks")
            return MIXED
        if self.overrides.debugger:
            asked = DEBUGGERS[self.overrides.debugger]
            if not location.file or asked.steps_across_languages or asked.is_python_only == default.is_python_only:
                return asked
        return own or default

    def _require_launch_fits(
        self, check: Check, location: ResolvedLocation, launch: Launch, *, is_python: bool
    ) -> None:
        """Raise if the launch's debugger cannot do what the check asks. `is_python` is said of the location."""
        if launch.tool.is_python_only:
            self._require_python_check(check, location)
        elif self.overrides.launch and is_python and not launch.tool.stops_in_python:
            message = f"`{launch.name}` runs {launch.debugger}, which cannot stop in {check.at}"
            raise UsageError(message, hint="name a debugpy entry")
        if check.follow_children and (launch.attachment or launch.pipe):
            message = f"devenv cannot follow children after an attach or through a pipe, as in `{launch.name}`"
            raise UsageError(message, hint="run `devenv verify --break LOCATION --follow-children -- COMMAND`")
        if check.step_in and not launch.tool.steps_across_languages:
            message = f"`{launch.name}` cannot step from one language into the other"
            raise UsageError(message, hint="name an entry of type devenv")

    def _require_python_check(self, check: Check, location: ResolvedLocation) -> None:
        if location.file and not _python_file(location):
            hint = "leave the choice of debugger to devenv"
            if self.overrides.launch:
                hint = "name an entry of a native debugger"
            raise UsageError(f"debugpy cannot stop in {location.file.name}", hint=hint)
        try:
            compile((check.condition or "True").strip(), "condition", "eval")
        except SyntaxError as error:
            raise UsageError(f"the condition `{check.condition}` is not Python: {error.msg}", hint="fix it") from None

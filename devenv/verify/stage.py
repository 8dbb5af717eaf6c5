"""The verify stage: chooses the checks, and runs each through its launch entry."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from devenv import records
from devenv.build import freshness
from devenv.build.provenance import BuildState
from devenv.config.debuggers import DEBUGGERS
from devenv.config.location import Location, ResolvedLocation
from devenv.config.model import Check
from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.runtimes.choice import Session
from devenv.vendors import source
from devenv.verify import batch, discover, judge
from devenv.verify import kernel_search as kernels
from devenv.verify.causes import cuda, source_match
from devenv.verify.launcher import Launcher
from devenv.verify.report import Report, Result

# A check, and the command that it runs in place of a target.
Asked = tuple[Check, Sequence[str] | None]


@dataclass(frozen=True)
class Overrides:
    """Flags that apply to every check."""

    debugger: str | None = None
    timeout: float | None = None
    follow_children: bool = False
    launch: str | None = None
    device: bool | None = None
    # Each expression with a value that it must have. One may come twice, which a check's own table cannot say.
    expectations: tuple[tuple[str, str], ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


def default_debugger(places: Sequence[ResolvedLocation], native: str = "gdb") -> str:
    """A line of Python that numba or Triton compiles is native code."""
    python = (place for place in places if place.file and place.file.suffix == ".py")
    return "debugpy" if any(place.file and not source.kernel_at(place.file, place.line) for place in python) else native


def configured(session: Session) -> list[Asked]:
    """The settings' checks, or else those that devenv finds. Empty if no native line can be found to check."""
    if checks := session.plan.settings.checks:
        return [(check, None) for check in checks]
    launcher = Launcher(session)
    record = None if launcher.is_bare else freshness.recorded(session)
    if record is None:
        return []
    session.progress.start("verify", "looking for lines to check")
    debugger = (str(session.environment.bin / (launcher.native if DEBUGGERS[launcher.native].speaks_mi else "gdb")),)
    native: list[Asked] = list(discover.native_checks(session.plan, record.provenance.artifacts, debugger))
    return [*native, (discover.python_check(session.plan, record.packages), None)] if native else []


def prove(
    session: Session,
    asked: Sequence[Asked],
    overrides: Overrides,
    show: Callable[[Result], None],
    *,
    base: Path,
) -> Report:
    """`base` is the folder that the checks' file names are relative to."""
    launcher = Launcher(session)
    provenance = freshness.standing(session)
    trials = [_trial(launcher, provenance, check, command, overrides, base) for check, command in asked]
    results = []
    hits: dict[int, Result] = {}
    tried: list[Launch] = []
    for index, trial in enumerate(trials):
        session.progress.start("verify", f"{trial.at} under {trial.launch.debugger}")
        if trial.launch not in tried and batch.can_share(trial):
            tried.append(trial.launch)
            hits |= batch.hits(trials[index:])
        results.append(hits.get(id(trial)) or judge.run(trial))
        show(results[-1])
    return Report(profile=session.plan.profile, runtime=session.runtime, checks=results)


def _trial(
    launcher: Launcher,
    provenance: BuildState,
    check: Check,
    command: Sequence[str] | None,
    overrides: Overrides,
    base: Path,
) -> judge.Trial:
    session = launcher.session
    place = Location.parse(check.at).resolve(base, session.root)
    check = check.model_copy(update={"follow_children": check.follow_children or overrides.follow_children})
    check = check.model_copy(update={"device": overrides.device}) if check.device is None else check
    natural = default_debugger([place], launcher.native)
    kernel = source.kernel_at(place.file, place.line) if place.file else None
    debugger = check.debugger or natural
    suits = (
        overrides.debugger == "mixed" or not place.file or (overrides.debugger == "debugpy") == (natural == "debugpy")
    )
    debugger = overrides.debugger if overrides.debugger and suits else debugger
    if check.step_in and check.debugger not in (None, "mixed"):
        raise UsageError(
            f"only the debugger `mixed` can check `step_in`, and not {check.debugger}", hint="leave `debugger` out"
        )
    if check.step_in and check.then_next:
        raise UsageError("a check cannot have both `step_in` and `then_next`", hint="make it two checks")
    debugger = "mixed" if check.step_in else debugger
    target = None if command or overrides.launch else session.plan.target_name(check.target, "--target")
    timeout = overrides.timeout or check.timeout or session.plan.settings.debug.timeout

    def launch_under(debugger: str) -> Launch:
        if overrides.launch:
            return launcher.named(overrides.launch, place.file if place.file and place.file.suffix == ".py" else None)
        return launcher.for_command(command, debugger) if command else launcher.for_target(target or "", debugger)

    launch = launch_under(debugger)
    if kernel and kernel.is_simulated(launch.env) and not check.debugger:
        launch = launch_under("debugpy")
    if launch.debugger == "mixed" or (check.follow_children and launch.tool.is_single_process):
        feature = "the mixed debugger" if launch.debugger == "mixed" else "`--follow-children`"
        if _is_for_cuda(launcher, check, kernel, launch) or _names_a_kernel(launcher, provenance, check, place):
            raise _not_in_kernels(feature, launch)
        if launch.debugger == "mixed":
            launcher.non_stop_gdb(feature, launch.options.get("debugger") if overrides.launch else None)
        else:
            is_asked_for = overrides.launch or launch.debugger in (check.debugger, overrides.debugger)
            launch = launch_under(launcher.non_stop_gdb(feature, launch.debugger if is_asked_for else None))
    if launch.debugger == "msdebug" and (check.device or (kernel and check.device is None)):
        launch = kernels.with_object(session, launch, place.file, target, timeout)
    if launch.debugger == "debugpy":
        _refuse_for_python(check, place, overrides.launch)
    elif overrides.launch and natural == "debugpy" and launch.debugger != "mixed":
        raise UsageError(
            f"`{launch.name}` runs {launch.debugger}, which cannot stop in {check.at}", hint="name a debugpy entry"
        )
    if check.step_in and launch.debugger != "mixed":
        raise UsageError(
            f"`{launch.name}` cannot step from one language into the other", hint="name an entry of type devenv"
        )
    return judge.Trial(
        check=check,
        location=place,
        next_location=Location.parse(after).resolve(base, session.root)
        if (after := check.then_next or check.step_in)
        else None,
        launch=launcher.with_adapter(replace(launch, env={**launch.env, **overrides.variables})),
        timeout=timeout,
        root=session.root,
        build_state=provenance,
        vendor=session.plan.settings.debug.vendor,
        more_expectations=overrides.expectations,
    )


def _is_for_cuda(launcher: Launcher, check: Check, kernel: source.Kernel | None, launch: Launch) -> bool:
    """Whether the check is known, before it runs, to need a stop on an NVIDIA GPU."""
    if kernel and kernel.vendor and check.device is not False:
        return kernel.vendor == "nvidia" and not kernel.is_simulated(launch.env)
    return bool(check.device) and (launch.tool.is_single_process or DEBUGGERS[launcher.native].is_single_process)


def _names_a_kernel(launcher: Launcher, provenance: BuildState, check: Check, place: ResolvedLocation) -> bool:
    if not place.function or check.device is False or not DEBUGGERS[launcher.native].is_single_process:
        return False
    return cuda.is_kernel_name(place.function, provenance.artifacts or source_match.binaries_in(launcher.session.root))


def _not_in_kernels(feature: str, launch: Launch) -> UsageError:
    hint = "give the command of the process that launches the kernel, without `--follow-children`"
    if launch.debugger == "mixed":
        hint = "pass `--debugger cuda-gdb`, and step with `--then-next`"
    return UsageError(f"{feature} cannot stop in a CUDA kernel, since it cannot run under cuda-gdb", hint=hint)


def _refuse_for_python(check: Check, place: ResolvedLocation, entry: str | None) -> None:
    if place.file and place.file.suffix != ".py":
        hint = "name an entry of a native debugger" if entry else "leave the choice of debugger to devenv"
        raise UsageError(f"debugpy cannot stop in {place.file.name}", hint=hint)
    try:
        compile((check.condition or "True").strip(), "condition", "eval")
    except SyntaxError as error:
        raise UsageError(f"the condition `{check.condition}` is not Python: {error.msg}", hint="mend it") from None


def remember(session: Session, report: Report) -> None:
    records.save(report, session.environment.record("proof"))


def last_proof(session: Session) -> Report | None:
    return records.load(Report, session.environment.record("proof"))

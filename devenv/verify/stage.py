"""The verify stage: chooses the checks, runs each through its launch entry, and keeps the last proof."""

from collections.abc import Callable, Sequence
from pathlib import Path

from devenv import records
from devenv.build import freshness, import_script
from devenv.build.import_script import Imports
from devenv.config.debuggers import GDB
from devenv.config.model import Check
from devenv.config.workspace import Environment
from devenv.launch.entry import Launch
from devenv.progress import Progress
from devenv.verify import batch, discover, judge, library_checks
from devenv.verify.launcher import Launcher
from devenv.verify.planning import Overrides, TrialPlanner
from devenv.verify.report import Failure, Report, Result
from devenv.verify.trial import Trial

NO_CHECK_HINT = "add a target and `[[checks]]` to devenv.toml, or run `devenv verify --break FILE:LINE -- COMMAND`"

# A check, and the command that it runs in place of a target.
CheckWithCommand = tuple[Check, Sequence[str] | None]


def default_checks(launcher: Launcher, progress: Progress, imports: Imports | None = None) -> list[CheckWithCommand]:
    """The settings' checks, or else those that devenv finds. Empty if no native line can be found to check.

    `imports` is the result of the import script, if that has been run.
    """
    plan, environment = launcher.plan, launcher.environment
    if plan.settings.checks:
        return [(check, None) for check in plan.settings.checks]
    if launcher.has_no_env:
        return []
    build = freshness.recorded(environment)
    if build is None:
        return []
    progress.start("verify", "looking for lines to check")
    gdb = launcher.native if launcher.native.speaks_mi else GDB
    debugger = (str(environment.bin / gdb.name),)
    optional = (imports or import_script.run(plan, environment, build)).optional
    for missing in dict.fromkeys(optional.values()):
        modules = ", ".join(module for module in optional if optional[module] == missing)
        progress.note(f"passed over {modules}, which cannot be imported without {missing}")
    artifacts = {path: each for path, each in build.provenance.artifacts.items() if each.module not in optional}
    packages = {name: path for name, path in build.packages.items() if name not in optional}
    native: list[CheckWithCommand] = list(discover.native_checks(plan, artifacts, debugger))
    native += library_checks.find(plan, environment, artifacts, packages, debugger)
    if not native:
        return []
    return [*native, (discover.python_check(plan, packages), None)]


def prove(
    launcher: Launcher,
    checks: Sequence[CheckWithCommand],
    overrides: Overrides,
    show: Callable[[Result], None],
    *,
    base: Path,
    cwd: Path,
) -> Report:
    """Run the checks, and `show` each result as it comes.

    Their file names are relative to `base`, and their commands run in `cwd`.
    """
    plan, environment = launcher.plan, launcher.environment
    planner = TrialPlanner(launcher, freshness.build_state(plan, environment), overrides, base, cwd)
    trials = [planner.trial(check, command) for check, command in checks]
    results = _run(trials, show, launcher.progress)
    failed_jobs = (result for result in results if result.job_failure)
    errors = (
        Failure(message=each.job_failure, excerpt=each.output, hint="run it with `devenv stack`")
        for each in failed_jobs
    )
    return Report(profile=plan.profile, runtime=environment.kind.runtime, checks=results, error=next(errors, None))


def _run(trials: Sequence[Trial], show: Callable[[Result], None], progress: Progress) -> list[Result]:
    """Trials of one launch first share a run of it. One that does not hit there gets a run of its own."""
    results = []
    hits: dict[int, Result] = {}
    batched: list[Launch] = []
    for index, trial in enumerate(trials):
        progress.start("verify", f"{trial.at} under {trial.launch.debugger}")
        if trial.launch not in batched and not trial.launch.is_in_job and batch.can_share(trial):
            batched.append(trial.launch)
            hits |= batch.hits(trials[index:])
        result = hits.get(id(trial)) or judge.run(trial)
        show(result)
        results.append(result)
    return results


def save_proof(environment: Environment, report: Report) -> None:
    records.save(report, environment.record("proof"))


def last_proof(environment: Environment) -> Report | None:
    return records.load(Report, environment.record("proof"))

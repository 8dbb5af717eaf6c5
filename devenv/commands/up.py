"""`devenv up`: provisions, builds, renders and verifies."""

from collections.abc import Callable, Sequence
from pathlib import Path

from devenv.build import freshness, import_script
from devenv.build.dependencies import selection
from devenv.build.dependencies import stage as dependencies
from devenv.commands import dap
from devenv.commands.build import build_and_restore_tools
from devenv.config import runtimes
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import DevenvError, Status
from devenv.fastpath import program_reads
from devenv.fastpath.record import ProofOutput
from devenv.files import display_path
from devenv.progress import Progress
from devenv.render import extension
from devenv.render import stage as render_stage
from devenv.runtimes.provisioning import provision
from devenv.state import current, folder, footprint, tools
from devenv.state.replay_records import ProofInputs
from devenv.toolchain.lock_policy import LockPolicy
from devenv.verify import discover
from devenv.verify import stage as verify_stage
from devenv.verify.launcher import Launcher
from devenv.verify.planning import Overrides
from devenv.verify.report import Report, Result


class NothingProven(DevenvError):
    status = Status.UNPROVEN


def announce(plan: Plan, environment: Environment, reason: str, progress: Progress) -> None:
    """Say which profile and runtime were chosen, and for what `reason`. It comes before any container starts."""
    if environment.kind.is_forwarded and runtimes.in_image():
        # The host's devenv has said it.
        return
    since = f", since {reason}" if reason else ""
    progress.done("plan", f"profile {plan.profile}, runtime {environment.kind.runtime}{since}")
    if plan.choice:
        progress.note(plan.choice)
    if plan.settings.warning:
        progress.warn(plan.settings.warning)
    # A file that cannot be edited is better found before a long build.
    render_stage.pending(plan, environment.kind)


def up(
    plan: Plan,
    environment: Environment,
    policy: LockPolicy,
    progress: Progress,
    *,
    cwd: Path,
    verify: bool,
    show: Callable[[Result], None],
    replay_output: Callable[[Report], ProofOutput],
    added_dependencies: Sequence[str] = (),
    dropped_dependencies: Sequence[str] = (),
) -> Report:
    """Run every stage. `replay_output` gives what the next `up` is to print, if nothing has changed by then.

    The last two are the requirements to build in debug from now on, and those no longer to.
    """
    with folder.exclusive(plan.root, progress):
        from_flags = selection.after_flags(plan, added_dependencies, dropped_dependencies)
        in_debug = selection.in_settings(plan) | from_flags
        dependencies.require_lock(plan, environment, in_debug)
        plan = provision(plan, environment, policy, progress)
        current.make_current(environment, plan.profile)
        dependencies.sync(plan, environment, in_debug, progress)
        # Only now, so that a name which cannot be built does not fail every later command.
        selection.remember(plan.root, from_flags)
        build_and_restore_tools(plan, environment, progress)
        dap.index_large_binaries(plan, environment, progress)
        render_stage.render(plan, environment.kind, progress)
        extension.offer(plan, environment, cwd, progress)
        if not verify:
            return Report(profile=plan.profile, runtime=environment.kind.runtime)
        return _prove(plan, environment, progress, cwd, show, replay_output)


def prepare_editor_for_remotes(
    plan: Plan, environment: Environment, progress: Progress, *, cwd: Path, private: bool | None
) -> None:
    """After an `up` on a remote: write what an editor here needs for that remote's entries. Nothing is built."""
    if private is not None:
        footprint.set_private(plan, environment, progress, private=private)
    with footprint.watched(plan, environment, progress), folder.exclusive(plan.root, progress):
        tools.write_for_remotes(plan, environment)
        render_stage.render(plan, environment.kind, progress)
        extension.offer(plan, environment, cwd, progress)


def _report_no_checks(plan: Plan, progress: Progress) -> None:
    """Warn that nothing is proven. That is an error in a project that has native sources."""
    problem = "nothing is proven: the build made no extension module or program"
    if source := discover.native_source(plan):
        raise NothingProven(
            f"{problem}, though the project has {display_path(source, plan.root)}",
            hint=f"if its native code is opt-in, turn it on under `[build.env]`; or {verify_stage.NO_CHECK_HINT}",
        )
    progress.warn(f"{problem}; {verify_stage.NO_CHECK_HINT}")


def _prove(
    plan: Plan,
    environment: Environment,
    progress: Progress,
    cwd: Path,
    show: Callable[[Result], None],
    replay_output: Callable[[Report], ProofOutput],
) -> Report:
    """Run the checks, and leave a record for the fast path if all of them hit."""
    with program_reads.watch(environment.site_packages) as reads:
        # The machine's own tools can change unseen, so a proof with those is never replayed.
        inputs = ProofInputs(plan, environment) if environment.kind.uses_lock else None
        imports = import_script.run(plan, environment, freshness.recorded(environment))
        if imports.failure:
            progress.warn(f"the project's modules do not all import: {imports.failure}")
        launcher = Launcher(plan, environment, progress)
        checks = verify_stage.default_checks(launcher, progress, imports)
        if not checks:
            _report_no_checks(plan, progress)
        overrides = Overrides(env=reads.env if inputs else {})
        report = verify_stage.prove(launcher, checks, overrides, show, base=plan.root, cwd=cwd)
        if checks:
            verify_stage.save_proof(environment, report)
        if inputs and report.ok and not imports.failure:
            loaded = (path for check in report.checks for path in check.used)
            read = reads.paths(loaded, plan.root, environment.toolchain)
            if read is not None:
                inputs.record_if_unchanged(read, replay_output(report))
        return report

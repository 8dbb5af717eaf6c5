"""`devenv stack`: the stacks of a running process, of a core file, or of a command when it crashes or hangs."""

import dataclasses
import functools
import uuid
from collections.abc import Sequence
from pathlib import Path

from devenv.binaries import wheels
from devenv.binaries.elf import Binary
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError, UsageError
from devenv.files import display_path
from devenv.inputs.paths import is_users
from devenv.launch import job
from devenv.launch.entry import Launch
from devenv.mixed.glue import glue_of
from devenv.progress import Progress
from devenv.stacks import dumps, jobs
from devenv.stacks.reading import ReadOptions
from devenv.stacks.report import StackReport
from devenv.target import ptrace
from devenv.target.errors import DebuggerError, FailureKind
from devenv.toolchain import debuggers
from devenv.verify.launcher import Launcher


def _host_gdb(plan: Plan, environment: Environment, cwd: Path, progress: Progress) -> Launch:
    launcher = Launcher(plan, environment, progress)
    return launcher.for_no_program(cwd, launcher.host_gdb)


def of_process(
    plan: Plan,
    environment: Environment,
    pid: int,
    cwd: Path,
    progress: Progress,
    *,
    with_locals: bool,
    rank: int | None,
) -> StackReport:
    """The stacks of a process, or of every rank if it is a job's launcher."""
    ptrace.require_process(pid)
    reports = jobs.of_srun(pid, _same_choices(plan, environment, with_locals=with_locals))
    reports = reports or _of_each(plan, environment, jobs.ranks_under(pid), cwd, progress, with_locals=with_locals)
    if reports:
        report = jobs.with_missing_ranks_named(
            jobs.merged(StackReport("attached", f"the job of process {pid}"), reports)
        )
    else:
        (report,) = _of_each(plan, environment, [pid], cwd, progress, with_locals=with_locals)
    if rank is None:
        return report
    threads = [thread for thread in report.threads if thread.task and thread.task.rank == rank]
    if not threads:
        raise UsageError(f"process {pid} has no rank {rank} here", hint="leave out `--rank` to see them all")
    return dataclasses.replace(report, threads=threads)


def of_slurm_step(
    plan: Plan, environment: Environment, step: str, folder: Path, progress: Progress, *, with_locals: bool
) -> None:
    """Save the stacks of a step's ranks on this node, for the devenv that has asked for them."""
    reports = _of_each(plan, environment, jobs.ranks_of_step(step), plan.root, progress, with_locals=with_locals)
    jobs.save(jobs.merged(StackReport("attached", ""), reports), folder / f"{uuid.uuid4().hex}.json")


def _same_choices(plan: Plan, environment: Environment, *, with_locals: bool) -> list[str]:
    return ["--profile", plan.profile, "--runtime", environment.kind.runtime, *["--locals"] * with_locals]


def _of_each(
    plan: Plan, environment: Environment, pids: Sequence[int], cwd: Path, progress: Progress, *, with_locals: bool
) -> list[StackReport]:
    if not pids:
        return []
    options, gdb = ReadOptions(glue_of(plan, environment), with_locals), _host_gdb(plan, environment, cwd, progress)
    return [dumps.of_process(pid, gdb, options) for pid in pids]


def of_core(
    plan: Plan, environment: Environment, file: Path, cwd: Path, progress: Progress, *, with_locals: bool
) -> StackReport:
    options = ReadOptions(glue_of(plan, environment), with_locals)
    return _with_advice(dumps.of_core(file, _host_gdb(plan, environment, cwd, progress), options), plan.root)


def of_command(
    plan: Plan,
    environment: Environment,
    words: Sequence[str],
    cwd: Path,
    progress: Progress,
    *,
    timeout: float | None,
    with_locals: bool,
    under_compute_sanitizer: bool,
    rank: int | None,
) -> StackReport:
    # Slow to import, and a running process is read without them.
    from devenv.build import freshness
    from devenv.stacks import compute_sanitizer, watching

    launcher = Launcher(plan, environment, progress)
    launch = launcher.for_command(words, cwd, launcher.gdb)
    if rank is not None:
        launch = job.for_rank(launch, rank)
    glue = glue_of(plan, environment)
    if warning := freshness.warning(plan, environment):
        progress.warn(warning)
    if under_compute_sanitizer:
        tool = debuggers.find(compute_sanitizer.NAME, plan, environment)
        if tool is None:
            hint = "add `cuda-sanitizer-api` to `toolchain.conda` and run `devenv up`, or put CUDA's `bin` on PATH"
            raise UsageError(f"{compute_sanitizer.NAME} is not installed", hint=hint)
        return compute_sanitizer.run(tool, launch, glue, timeout)
    on_nodes = functools.partial(jobs.of_srun, arguments=_same_choices(plan, environment, with_locals=with_locals))
    try:
        report = watching.run(launch, ReadOptions(glue, with_locals), timeout, progress.warn, on_nodes)
        return _with_advice(report, plan.root)
    except DebuggerError as error:
        is_missing = error.kind is FailureKind.NOT_INSTALLED
        hint = "install gdb, or run `devenv up`, which brings one" if is_missing else "run `devenv doctor`"
        raise ProvisionError(str(error), hint=hint) from None


def _with_advice(report: StackReport, root: Path) -> StackReport:
    """Say how to get source lines, if the crash is in a binary that has none."""
    frames = (frame for thread in report.threads if thread.is_at_fault for frame in thread.frames)
    for frame in frames:
        if frame.is_users or frame.language == "python":
            break
        if frame.library is None or not frame.library.exists():
            continue
        name = display_path(frame.library, root)
        if package := wheels.distribution_of(frame.library):
            advice = f"{frame.library.name} is from a wheel, with no source here; {wheels.debug_build_advice(package)}"
        elif is_users(frame.library, root) and not Binary(frame.library).debug_file:
            advice = f"{name} has no debug information; `devenv up` builds a project with it"
        else:
            continue
        return dataclasses.replace(report, warnings=[*report.warnings, advice])
    return report

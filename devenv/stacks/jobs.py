"""Gathers the stacks of all ranks of a job into one report. Between machines they go through the shared cache."""

import dataclasses
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import psutil
from pydantic import TypeAdapter

from devenv import process, ranks
from devenv.config.workspace import cache_folder
from devenv.errors import ProvisionError
from devenv.files import value_digest, write_atomic
from devenv.launch.tools import DEVENV
from devenv.log import suppress
from devenv.stacks.report import StackReport, in_order
from devenv.target import procfs

# The ranks' timeouts pass at about the same time, and reading the stacks may take this long.
_SECONDS_FOR_OTHER_RANKS = 60
_POLL_SECONDS = 0.1
_SECONDS_FOR_SLURM = 300
_STEP = re.compile(r"StepId=(?P<job>\d+)\.(?P<step>\d+) .* NodeList=(?P<nodes>\S+) .*Nodes=(?P<count>\d+) ")


def merged(first: StackReport, others: Iterable[StackReport]) -> StackReport:
    reports = [first, *others]
    threads = in_order([thread for report in reports for thread in report.threads])
    warnings = list(dict.fromkeys(warning for report in reports for warning in report.warnings))
    return dataclasses.replace(first, threads=threads, warnings=warnings)


def with_missing_ranks_named(report: StackReport) -> StackReport:
    tasks = {thread.task for thread in report.threads if thread.task}
    missing = sorted(set(range(max((task.size for task in tasks), default=0))) - {task.rank for task in tasks})
    if not missing:
        return report
    warning = f"these ranks have ended, or are on another machine: {', '.join(map(str, missing))}"
    return dataclasses.replace(report, warnings=[*report.warnings, warning])


def _outermost_ranks(candidates: Sequence[psutil.Process]) -> list[int]:
    """One process for each rank: its oldest Python, or else its oldest. Younger ones are its workers."""
    chosen: dict[int, int] = {}
    by_age = []
    for each in candidates:
        with suppress(psutil.Error):
            is_python = any("python" in binary.name for binary in procfs.binaries(each.pid))
            by_age.append((not is_python, each.create_time(), each.pid, procfs.task(each.pid)))
    tasks = [(pid, task) for _, _, pid, task in sorted(by_age) if task]
    # Under `srun torchrun`, the launcher on each node has Slurm's rank, and its children have the job's.
    size = max((task.size for _, task in tasks), default=0)
    for pid, task in tasks:
        if task.size == size and (task.rank not in chosen or _is_launcher(chosen[task.rank])):
            chosen[task.rank] = pid
    return [chosen[rank] for rank in sorted(chosen)]


def _is_launcher(pid: int) -> bool:
    with suppress(psutil.Error):
        return ranks.launcher_in(psutil.Process(pid).cmdline()) is not None
    return False


def ranks_under(launcher: int) -> list[int]:
    """The ranks among a process's descendants. Its own rank, which they may inherit, does not count."""
    own = procfs.task(launcher)
    with suppress(psutil.Error):
        descendants = psutil.Process(launcher).children(recursive=True)
        return _outermost_ranks([each for each in descendants if procfs.task(each.pid) != own])
    return []


def ranks_of_step(step: str) -> list[int]:
    """The ranks on this node of a Slurm step, such as `12.0`."""

    def is_in_step(pid: int) -> bool:
        env = procfs.environment(pid)
        return f"{env.get('SLURM_JOB_ID')}.{env.get('SLURM_STEP_ID')}" == step

    return _outermost_ranks([each for each in psutil.process_iter() if is_in_step(each.pid)])


def _folder(identity: object) -> Path:
    """The stacks may hold the program's values, so only the user can read it."""
    folder = cache_folder() / "jobs" / value_digest(identity)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def save(report: StackReport, file: Path) -> None:
    write_atomic(file, TypeAdapter(StackReport).dump_json(report))


def _load(folder: Path) -> dict[str, StackReport]:
    return {file.stem: TypeAdapter(StackReport).validate_json(file.read_bytes()) for file in folder.glob("[!.]*.json")}


def of_srun(pid: int, arguments: Sequence[str]) -> list[StackReport]:
    """If this process is an srun: what `devenv stack`, with these arguments, finds on each node of its step."""
    program = procfs.link(pid, "exe")
    if program is None or program.name != ranks.SRUN:
        return []
    steps = process.ask(process.Command((program.with_name("scontrol"), "--oneliner", "show", "step"))).output
    host = os.uname().nodename.partition(".")[0]
    own = (line for line in steps.splitlines() if re.search(rf"SrunHost:Pid={re.escape(host)}[^ :]*:{pid}\b", line))
    step = next(filter(None, map(_STEP.match, own)), None)
    if step is None:
        return []
    folder = _folder([step["job"], step["step"], host, os.getpid()])
    where = (f"--jobid={step['job']}", f"--nodelist={step['nodes']}", f"--nodes={step['count']}")
    sharing = ("--overlap", f"--ntasks={step['count']}", "--ntasks-per-node=1", "--mpi=none")
    asked = ("stack", *arguments, "--slurm-step", f"{step['job']}.{step['step']}", "--reports", str(folder))
    try:
        answer = process.ask(process.Command((program, *where, *sharing, *DEVENV, *asked)), timeout=_SECONDS_FOR_SLURM)
        reports = list(_load(folder).values())
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if not reports:
        hint = "devenv and its cache must be on a file system that the nodes share"
        raise ProvisionError(f"no node of job {step['job']} has answered", excerpt=answer.tail(), hint=hint)
    return reports


def _wait(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _SECONDS_FOR_OTHER_RANKS
    while not is_done() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def gathered(report: StackReport, task: ranks.Task) -> StackReport | None:
    """Where each rank runs under a `stack` of its own: the lowest one that has timed out gets all their stacks.

    The others that have timed out get None, once it has them. mpirun ends the job as soon as any rank fails.
    """
    folder = _folder(ranks.job_identity())
    save(report, folder / f"{task.rank}.json")

    def is_complete() -> bool:
        return len(list(folder.glob("[!.]*.json"))) >= task.size

    if report.reason != "timeout":
        if is_complete() and all(each.reason != "timeout" for each in _load(folder).values()):
            shutil.rmtree(folder, ignore_errors=True)
        return report
    _wait(lambda: is_complete() or not folder.exists())
    with suppress(FileNotFoundError):
        hung = {int(rank): each for rank, each in _load(folder).items() if each.reason == "timeout"}
        if hung and min(hung) == task.rank:
            return merged(hung.pop(task.rank), hung.values())
    _wait(lambda: not folder.exists())
    return None


def release_other_ranks() -> None:
    """Let them end, now that the gathered report has been printed."""
    shutil.rmtree(_folder(ranks.job_identity()), ignore_errors=True)

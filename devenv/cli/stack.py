"""The arguments and output of `stack`, and of `processes`, which finds a process for it."""

import dataclasses
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from devenv import ranks
from devenv.cli.invocation import Invocation, invocation_of
from devenv.cli.options import (
    CommandWords,
    CoreOption,
    JsonFlag,
    PidOption,
    ProfileOption,
    RankOption,
    RemoteOption,
    RuntimeOption,
)
from devenv.cli.programs import exit_if_another_rank
from devenv.cli.results import print_json
from devenv.errors import Status, UsageError
from devenv.verify.report import Failure, Report

if TYPE_CHECKING:
    from devenv.stacks.report import StackReport

_LONGEST_TIMEOUT = 1e9


def stack(
    context: typer.Context,
    command: CommandWords = None,
    pid: PidOption = None,
    core: CoreOption = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Take the command for hung after this long.")
    ] = None,
    with_locals: Annotated[bool, typer.Option("--locals", help="Print each frame's variables.")] = False,
    compute_sanitizer: Annotated[
        bool, typer.Option("--compute-sanitizer", help="Check the command's CUDA kernels for memory errors.")
    ] = False,
    rank: RankOption = None,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
    as_json: JsonFlag = False,
    # How one devenv asks another, on a node of a job.
    slurm_step: Annotated[str, typer.Option(hidden=True)] = "",
    reports: Annotated[Path, typer.Option(hidden=True)] = Path(),
) -> Status:
    """Print every thread's Python and native stack: of a process, a core file, or a command that crashes or hangs."""
    from devenv.commands import stack as stacks

    if [pid is not None, core is not None, bool(command), bool(slurm_step)].count(True) != 1:
        hint = "give one of `--pid N`, `--core FILE` and `-- COMMAND`"
        raise UsageError("`stack` reads one process, core file or command", hint=hint)
    if not command and (timeout is not None or compute_sanitizer):
        flag = "--compute-sanitizer" if compute_sanitizer else "--timeout"
        raise UsageError(f"{flag} is only for a command", hint="leave it out, or give `-- COMMAND`")
    if timeout is not None and not 0 < timeout < _LONGEST_TIMEOUT:
        raise UsageError(f"--timeout cannot be {timeout:g}", hint="give a number of seconds above 0")
    if rank is not None and (core or compute_sanitizer):
        raise UsageError(f"--rank does not go with {'--core' if core else '--compute-sanitizer'}", hint="leave it out")
    invocation = invocation_of(context)
    invocation.ci_heading = "stack"
    invocation.exit_if_remote(remote, rank=rank, runs_program=bool(command))
    plan, environment = invocation.choose_without_up(profile, runtime, pid)
    invocation.exit_if_forwarded(plan, environment, reads_input=bool(command))
    cwd, terminal = Path.cwd(), invocation.terminal
    if slurm_step:
        stacks.of_slurm_step(plan, environment, slurm_step, reports, terminal, with_locals=with_locals)
        return Status.OK
    if pid is not None:
        report = stacks.of_process(plan, environment, pid, cwd, terminal, with_locals=with_locals, rank=rank)
    elif core is not None:
        report = stacks.of_core(plan, environment, core, cwd, terminal, with_locals=with_locals)
    else:
        exit_if_another_rank(invocation, plan, environment, rank, command, None)
        report = stacks.of_command(
            plan,
            environment,
            command or (),
            cwd,
            terminal,
            timeout=timeout,
            with_locals=with_locals,
            under_compute_sanitizer=compute_sanitizer,
            rank=rank,
        )
    if command and rank is None and (task := ranks.own_task()):
        _show_with_other_ranks(report, task, invocation, plan.root)
    else:
        _show(report, invocation, plan.root)
    return Status.CHECK_FAILED if report.has_failed else Status.OK


def processes(
    context: typer.Context,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the running Pythons and Jupyter kernels, with their ids for `--pid`."""
    from devenv.commands.processes import processes

    invocation = invocation_of(context)
    invocation.exit_if_remote(remote)
    invocation.exit_if_forwarded(*invocation.choose_without_up(profile, runtime))
    found = processes()
    if as_json:
        print_json({"version": 1, "processes": list(map(dataclasses.asdict, found))})
        return
    _print_lines(f"{each.pid:>8}  {' '.join(each.command.split())}" for each in found)


def _print_lines(lines: Iterable[str]) -> None:
    """The reader may be `head`, which does not take them all."""
    try:
        typer.echo("".join(f"{line}\n" for line in lines), nl=False)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_with_other_ranks(report: "StackReport", task: ranks.Task, invocation: Invocation, root: Path) -> None:
    from devenv.stacks import jobs

    if whole := jobs.gathered(report, task):
        _show(whole, invocation, root)
        if whole.reason == "timeout":
            jobs.release_other_ranks()


def _show(report: "StackReport", invocation: Invocation, root: Path) -> None:
    from devenv.stacks import text

    if report.output.strip():
        typer.echo(f"\n{report.output.rstrip()}\n", err=True)
    if invocation.json:
        print_json(text.as_json(report, root))
    else:
        _print_lines(text.lines(report, Path.cwd()))
    for warning in report.warnings:
        invocation.terminal.warn(warning)
    if report.has_failed:
        invocation.send_to_ci(Report(error=Failure(message=text.headline(report), excerpt=text.excerpt(report, root))))

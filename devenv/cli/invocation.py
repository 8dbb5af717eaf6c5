"""One run of the command line: its global options, forwarding it to another devenv, and where its report goes."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from devenv.cli import failures, results
from devenv.cli.terminal import Terminal
from devenv.errors import UsageError
from devenv.fastpath.digests import RELAY_VARIABLE
from devenv.files import write_atomic
from devenv.log import suppress
from devenv.verify.report import Report, Result

if TYPE_CHECKING:
    from devenv.config.plan import Plan
    from devenv.config.workspace import Environment
    from devenv.runtimes.choice import Choice
    from devenv.runtimes.remote.client import Outcome
    from devenv.toolchain.lock_policy import LockPolicy


@dataclass
class Invocation:
    """The state of one run of the command line. Only `cli` sees it."""

    # The command's name and arguments.
    args: list[str]
    json: bool
    verbose: bool = False
    # `--remote` is among the arguments, and did not come from its environment variable.
    names_remote: bool = False
    junit: Path | None = None
    # The heading of a CI step's summary, where it is not about breakpoints.
    ci_heading: str = ""
    terminal: Terminal = field(default_factory=Terminal)
    print_result: Callable[[Result], None] = results.show_result
    # Where the host's devenv wants the report, when it has forwarded this command.
    relay: str | None = field(default_factory=lambda: os.environ.pop(RELAY_VARIABLE, None))
    # Kept for the report of a failure.
    _choice: "Choice | None" = None

    def choose(self, profile: str | None, runtime: str | None, *, auto: str | None = None) -> "Choice":
        """The plan and the environment for these flags. `auto` is the runtime to use if nothing names one."""
        from devenv.runtimes.choice import choose

        self._choice = choose(Path.cwd(), profile, runtime, self.terminal, auto=auto)
        return self._choice

    def choose_without_up(
        self, profile: str | None, runtime: str | None, pid: int | None = None
    ) -> tuple["Plan", "Environment"]:
        """Like `choose`, but with the tools on PATH where `up` has made no environment and no flag names one.

        They also replace a container's if `pid` is one of this machine's processes, which a container cannot see.
        """
        from devenv.config.runtimes import SYSTEM
        from devenv.target import ptrace
        from devenv.toolchain import venv_records

        plan, environment, _ = self.choose(profile, runtime, auto=SYSTEM.runtime)
        is_missing = environment.kind.uses_lock and venv_records.recorded(environment) is None
        if not runtime and (is_missing or (environment.is_elsewhere and pid and ptrace.is_visible(pid))):
            plan, environment, _ = self.choose(profile, SYSTEM.runtime)
        return plan, environment

    def run_on_remote(self, name: str, *, rank: int | None = None, runs_program: bool = True) -> "Outcome":
        """Have a remote's devenv run this command."""
        from devenv.commands import remote

        args = remote.without_option(self.args, "--remote") if self.names_remote else self.args
        job = remote.job_of(args, rank=rank, runs_program=runs_program, verbose=self.verbose)
        if args[0] == "dap":
            os._exit(remote.serve_editor(name, job))
        outcome = remote.run(name, job)
        if outcome.report:
            self._write_for_ci(Report.model_validate_json(outcome.report))
        return outcome

    def exit_if_remote(self, name: str | None, *, rank: int | None = None, runs_program: bool = True) -> None:
        if name:
            raise typer.Exit(self.run_on_remote(name, rank=rank, runs_program=runs_program).status)

    def exit_if_forwarded(
        self,
        plan: "Plan",
        environment: "Environment",
        *,
        lock_policy: "LockPolicy | None" = None,
        reads_input: bool = False,
    ) -> None:
        """Let the runtime have another devenv run this command, and then exit with its status."""
        from devenv.runtimes.protocol import CommandLine
        from devenv.runtimes.table import runtime_of

        command = CommandLine(self.args, Path.cwd(), lock_policy, reads_input, self.verbose)
        forwarded = runtime_of(environment).forward(plan, environment, command, self.terminal)
        if forwarded is None:
            return
        if forwarded.report:
            self._write_for_ci(forwarded.report)
        raise typer.Exit(forwarded.status)

    def show(self, result: Result) -> None:
        """Print one check's result as soon as it is known."""
        self.terminal.stop()
        if not self.json:
            self.print_result(result)

    def publish(self, report: Report) -> None:
        """Print the report, and write it to the files that were asked for."""
        self.send_to_ci(report)
        if self.json:
            results.print_json(report)
        elif report.checks:
            results.show_summary(report)

    def send_to_ci(self, report: Report) -> None:
        """Write the report for JUnit and GitHub, or have the host's devenv do that."""
        if self.relay:
            write_atomic(Path(self.relay), report.model_dump_json())
        else:
            self._write_for_ci(report)

    def fail(self, error: BaseException) -> int:
        """Report the error that ended the command, and return the exit status."""
        status, failure = failures.classify(error)
        self.terminal.error(failure)
        report = Report(error=failure)
        if self._choice:
            plan, environment, _ = self._choice
            report = Report(profile=plan.profile, runtime=environment.kind.runtime, error=failure)
        with suppress(UsageError, OSError):
            self.publish(report)
            return status
        # A file could not be written, and the report must still be printed.
        self.relay = None
        self.publish(report)
        return status

    def _write_for_ci(self, report: Report) -> None:
        """Write the forms of the report that belong on the host: JUnit's and GitHub's."""
        if self.junit:
            # Forgotten first, so that the report of a failure to write it is not sent there too.
            path, self.junit = self.junit, None
            _write_junit(report, path)
        if os.environ.get("GITHUB_ACTIONS") == "true" and (report.checks or report.error):
            _tell_github(report, self._choice.plan.root if self._choice else Path.cwd(), self.ci_heading)


def invocation_of(context: typer.Context) -> Invocation:
    invocation: Invocation = context.obj
    source = context.get_parameter_source("remote")
    invocation.names_remote = source is not None and source.name == "COMMANDLINE"
    return invocation


def _write_junit(report: Report, path: Path) -> None:
    from devenv.verify import junit

    try:
        write_atomic(path, junit.as_junit(report), follow_links=True)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}", hint="give --junit another path") from None


def _tell_github(report: Report, root: Path, heading: str) -> None:
    from devenv.verify import github

    for line in github.annotations(report, root, Path(os.environ.get("GITHUB_WORKSPACE") or root)):
        print(line, file=sys.stderr)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with suppress(OSError), open(path, "a") as summary:
            summary.write(github.summary(report, heading))

"""What the commands share: their common options, and the one way in which they end."""

import contextlib
import errno
import io
import json
import os
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import BaseModel

from devenv.cli import results
from devenv.cli.terminal import Terminal
from devenv.errors import DevenvError, Status, UsageError
from devenv.files import write_atomic
from devenv.verify.report import Failure, Report, Result

if TYPE_CHECKING:
    from devenv.runtimes.choice import Session
    from devenv.runtimes.local import Locking

Profile = Annotated[str | None, typer.Option(metavar="NAME", help="A built-in profile, or a path to a YAML file.")]
Runtime = Annotated[str | None, typer.Option(metavar="NAME", help="auto, container, local or system.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report as JUnit XML.")]
Locked = Annotated[bool, typer.Option("--locked", help="Fail if the lock is out of date, and do not change it.")]
Target = Annotated[str | None, typer.Option(metavar="NAME", help="Run this target in place of a command.")]
Words = Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND]", show_default=False)]

# After the command's first word, options belong to it.
TAKES_A_COMMAND = {"allow_interspersed_args": False}
_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass
class Invocation:
    terminal: Terminal = field(default_factory=Terminal)
    json: bool = False
    junit: Path | None = None
    opened: "Session | None" = None
    args: list[str] = field(default_factory=list)
    # Where the host's devenv wants the report, when it has forwarded this command.
    relay: str | None = field(default_factory=lambda: os.environ.pop("DEVENV_DEBUG_RELAY", None))

    def session(
        self, profile: str | None, runtime: str | None, *, probe: bool = True, as_is: bool = False
    ) -> "Session":
        from devenv.runtimes.choice import open_session

        self.opened = open_session(Path.cwd(), profile, runtime, self.terminal, probe=probe, as_is=as_is)
        return self.opened

    def enter(self, session: "Session", locking: "Locking | None" = None, *, with_input: bool = False) -> "Session":
        """Returns only if the command's work is to be done here. Otherwise the container's devenv does it."""
        if not session.is_hosting:
            return session
        from devenv.runtimes.container import runtime as hosting

        if locking:
            hosting.provision_host(session, locking)
        status, report = hosting.hand_over(session, self.args, provisioned=bool(locking), with_input=with_input)
        if report:
            self._file(report)
        raise typer.Exit(status)

    def show(self, result: Result) -> None:
        self.terminal.stop()
        if not self.json:
            results.show_result(result)

    def publish(self, report: Report) -> None:
        if self.relay:
            write_atomic(Path(self.relay), report.model_dump_json())
        else:
            self._file(report)
        if self.json:
            print_json(report)
        elif report.checks:
            results.show_summary(report)

    def _file(self, report: Report) -> None:
        """The forms of the report that go to the host's own files."""
        from devenv.verify import github

        if self.junit:
            from devenv.verify import junit

            path, self.junit = self.junit, None
            try:
                write_atomic(path, junit.as_junit(report), follow_links=True)
            except OSError as error:
                raise UsageError(f"cannot write {path}: {error.strerror}", hint="give --junit another path") from None
        if os.environ.get("GITHUB_ACTIONS") == "true" and (report.checks or report.error):
            root = self.opened.root if self.opened else Path.cwd()
            for line in github.annotations(report, root, Path(os.environ.get("GITHUB_WORKSPACE") or root)):
                print(line, file=sys.stderr)
            with contextlib.suppress(KeyError, OSError), open(os.environ["GITHUB_STEP_SUMMARY"], "a") as summary:
                summary.write(github.summary(report))

    def fail(self, error: BaseException) -> int:
        status, failure = _classify(error)
        self.terminal.error(failure)
        profile, runtime = (self.opened.plan.profile, self.opened.runtime) if self.opened else (None, None)
        report = Report(profile=profile, runtime=runtime, error=failure)
        try:
            self.publish(report)
        except (UsageError, OSError):
            self.relay = None
            self.publish(report)
        return status


def print_json(value: BaseModel | dict[str, object]) -> None:
    content = value.model_dump() if isinstance(value, BaseModel) else value
    sys.stdout.write(json.dumps(content, indent=2, default=str) + "\n")


def replay(report: Report) -> dict[str, str]:
    """What an `up` with nothing to do prints."""
    with contextlib.redirect_stdout(io.StringIO()) as text:
        for check in report.checks:
            results.show_result(check)
        results.show_summary(report)
    with contextlib.redirect_stdout(io.StringIO()) as as_json:
        print_json(report)
    stages = {
        "plan": f"profile {report.profile}, runtime {report.runtime}",
        **dict.fromkeys(("lock", "build", "editor"), "up to date"),
        "verify": "nothing has changed since this proof; `devenv verify` runs it again",
    }
    lines = "".join(f"✓ {stage:<10}{result}\n" for stage, result in stages.items())
    return {"stages": lines, "text": text.getvalue(), "json": as_json.getvalue()}


def _classify(error: BaseException) -> tuple[int, Failure]:
    if isinstance(error, DevenvError):
        log = str(error.log) if error.log else None
        is_full = any(os.strerror(number) in error.message + error.excerpt for number in _FULL)
        hint = "free some disk space, then run the command again" if is_full else error.hint
        return error.status, Failure(message=error.message, hint=hint, excerpt=error.excerpt, log=log)
    if isinstance(error, KeyboardInterrupt | typer.Abort):
        return Status.INTERRUPTED, Failure(message="interrupted")
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        hint = f"see `{context.command_path if context else 'devenv'} --help`"
        return Status.USAGE, Failure(message=error.format_message(), hint=hint)
    if isinstance(error, OSError) and error.errno:
        hint = "free some disk space" if error.errno in _FULL else "check that path, its owner and its mode"
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
        return Status.PROVISIONING, Failure(message=message, hint=f"{hint}, then run the command again")
    trace = "".join(traceback.format_exception(error))
    return Status.BUG, Failure(
        message="this is a bug in devenv", excerpt=trace, hint="please report it, with the above"
    )

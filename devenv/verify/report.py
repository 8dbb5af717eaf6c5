"""The report of a run of checks. The models' fields are the keys of `--json`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from devenv.errors import Status

Verdict = Literal["hit", "moved", "wrong-value", "stale", "missed", "unproven"]


class Cause(BaseModel, frozen=True, defer_build=True):
    """One reason why a check did not hit. `code` is stable and meant for programs; the two texts are for people."""

    code: str
    detail: str
    fix: str


class Position(BaseModel, frozen=True, defer_build=True):
    """A stack frame, with its file as messages show it."""

    file: str | None
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.function} at {self.file}:{self.line}" if self.file else self.function


class Result(BaseModel, frozen=True, defer_build=True):
    """The verdict of one check, with its evidence."""

    at: str
    debugger: str
    verdict: Verdict
    seconds: float = 0
    stop: Position | None = None
    device: dict[str, str] | None = None
    after_step: Position | None = None
    simulator: str | None = None
    values: dict[str, str] = {}
    causes: list[Cause] = []
    launch: str | None = None
    source: str | None = None
    stack: list[Position] = []
    locals: dict[str, str] = {}
    output: str = ""
    # With `--rank`: why the job did not end well after the stop. No part of the report, whose `error` says it.
    job_failure: str = Field(default="", exclude=True)
    # The program, the files that it had loaded, and those that its command named. No part of the report.
    used: list[Path] = Field(default=[], exclude=True)

    @property
    def failed(self) -> bool:
        """Whether the check was tried and did not hit."""
        return self.verdict not in ("hit", "unproven")

    @property
    def explanation(self) -> str:
        """The causes and their fixes, as plain text."""
        return "\n".join(f"{cause.code}: {cause.detail}\nfix: {cause.fix}" for cause in self.causes)


class Failure(BaseModel, frozen=True, defer_build=True):
    """The error that ended the command before its checks had finished."""

    message: str
    hint: str = ""
    excerpt: str = ""
    log: str | None = None


class Report(BaseModel, frozen=True, defer_build=True):
    """The results of all the checks that one command ran."""

    version: int = 1
    profile: str | None = None
    runtime: str | None = None
    checks: list[Result] = []
    error: Failure | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return bool(self.checks) and not self.error and all(check.verdict == "hit" for check in self.checks)

    def status(self, *, allow_unproven: bool) -> Status:
        """The command's exit status."""
        if any(check.failed or check.job_failure for check in self.checks):
            return Status.CHECK_FAILED
        if self.ok or allow_unproven:
            return Status.OK
        return Status.UNPROVEN

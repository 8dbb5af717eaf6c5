"""The report, whose fields are the keys of `--json`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from devenv.errors import Status

Verdict = Literal["hit", "moved", "wrong-value", "stale", "missed", "unproven"]


class Cause(BaseModel, frozen=True):
    code: str
    detail: str
    fix: str


class Position(BaseModel, frozen=True):
    file: str | None
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.function} at {self.file}:{self.line}" if self.file else self.function


class Result(BaseModel, frozen=True):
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
    # The program, the files that it had loaded, and those that its command named. No part of the report.
    used: list[Path] = Field(default=[], exclude=True)

    @property
    def failed(self) -> bool:
        return self.verdict not in ("hit", "unproven")

    @property
    def explanation(self) -> str:
        return "\n".join(f"{cause.code}: {cause.detail}\nfix: {cause.fix}" for cause in self.causes)


class Failure(BaseModel, frozen=True):
    """Why the command ended before its checks did."""

    message: str
    hint: str = ""
    excerpt: str = ""
    log: str | None = None


class Report(BaseModel, frozen=True):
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
        if any(check.failed for check in self.checks):
            return Status.CHECK_FAILED
        return Status.OK if self.ok or allow_unproven else Status.UNPROVEN

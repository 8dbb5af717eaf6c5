"""The stacks of a program at one moment, and why they were taken."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from devenv.ranks import Task

Reason = Literal["signal", "sanitizer", "gpu-fault", "timeout", "attached", "core", "exited"]
Language = Literal["python", "native", "gpu"]
_FAILURES = ("signal", "sanitizer", "gpu-fault", "timeout")


@dataclass(frozen=True)
class ReportedFrame:
    """A frame. `file` is empty where there is no debug information, and `locals` is None unless they were asked for."""

    language: Language
    function: str
    file: str = ""
    line: int = 0
    library: Path | None = None
    # The code is the user's own, and its source is here.
    is_users: bool = False
    locals: Mapping[str, str] | None = None
    # Its file has changed, so the line may be another now.
    is_edited: bool = False


@dataclass(frozen=True)
class ReportedThread:
    """A thread, with its frames from the innermost. `id` is the system's, or 0 on a GPU."""

    id: int
    pid: int
    name: str
    frames: Sequence[ReportedFrame]
    is_at_fault: bool = False
    holds_gil: bool = False
    waits_for_gil: bool = False
    # The id of the thread that has locked the mutex which this one waits for.
    waits_for_mutex_of: int | None = None
    # Its outer frames were too many, or could not be found.
    is_incomplete: bool = False
    task: Task | None = None


@dataclass(frozen=True)
class StackReport:
    """`warnings` say what could not be read. `output` is what the program printed where nobody would have seen it."""

    reason: Reason
    detail: str
    threads: Sequence[ReportedThread] = ()
    warnings: Sequence[str] = field(default_factory=list)
    output: str = ""

    @property
    def has_failed(self) -> bool:
        return self.reason in _FAILURES


def in_order(threads: Sequence[ReportedThread]) -> list[ReportedThread]:
    """The thread at fault comes first, or else the one that holds the GIL. A job's ranks come in their order."""
    leading = [each.pid for each in threads if each.is_at_fault]
    if not any(each.task for each in threads):
        leading += (each.pid for each in threads if each.holds_gil)

    def position(each: ReportedThread) -> tuple[float, ...]:
        rank = each.task.rank if each.task else math.inf
        return each.pid not in leading[:1], rank, each.pid, not each.is_at_fault, not each.holds_gil, each.id

    return sorted(threads, key=position)


def signal_detail(name: str, address: int | None) -> str:
    return name if address is None else f"{name} at {address:#x}"

"""Writes a report of stacks for a person, and as JSON."""

import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from devenv.config.location import source_lines
from devenv.files import display_path
from devenv.log import suppress
from devenv.stacks.report import ReportedFrame, ReportedThread, StackReport
from devenv.target.mappings import DELETED

_HEADLINES = {
    "signal": "Crashed: {}",
    "sanitizer": "{}",
    "gpu-fault": "GPU fault: {}",
    "timeout": "Stopped: {}",
    "attached": "The stacks of {}",
    "core": "Core file: {}",
    "exited": "The program exited with {}",
}
_LANGUAGES = {"python": "Python", "native": "native", "gpu": "GPU"}
_INDENT = " " * len("  Python  ")
_LONGEST_VALUE = 200
_IDS_LISTED = 8
_FRAMES_IN_EXCERPT = 30
# A recursion of up to this many functions is shown once.
_LONGEST_CYCLE = 8
_FEWEST_REPEATS = 4


def headline(report: StackReport) -> str:
    if report.reason == "signal" and not report.threads:
        return f"Ended by {report.detail}"
    return _HEADLINES[report.reason].format(report.detail)


def lines(report: StackReport, folder: Path) -> Iterator[str]:
    """Paths are given from `folder`. Threads with the same stack are shown once."""
    yield headline(report)
    has_several_processes = len({thread.pid for thread in report.threads}) > 1
    for group in _groups(report.threads):
        yield ""
        yield _heading(group, with_process=has_several_processes or group[0].is_at_fault)
        yield from _stack(group[0].frames, folder)
        if group[0].is_incomplete:
            yield f"{_INDENT}(some frames are missing, so a count may be too low)"


def excerpt(report: StackReport, root: Path) -> str:
    """The line of the user's that is most likely to blame, as `FILE:LINE`, and then its thread's stack.

    Values are left out, since a CI service keeps this.
    """
    for thread in report.threads:
        if own := next(
            (frame for frame in thread.frames if frame.is_users and Path(frame.file).is_relative_to(root)), None
        ):
            frames = [dataclasses.replace(frame, locals=None) for frame in thread.frames[:_FRAMES_IN_EXCERPT]]
            return "\n".join((f"{display_path(own.file, root)}:{own.line}", *_stack(frames, root)))
    return ""


def _groups(threads: Sequence[ReportedThread]) -> list[list[ReportedThread]]:
    groups: dict[str, list[ReportedThread]] = {}
    for thread in threads:
        groups.setdefault(repr((_state(thread), thread.frames, thread.task is None)), []).append(thread)
    if len({thread.task for thread in threads if thread.task}) < 2:
        return list(groups.values())
    # In a job, the stack that the fewest ranks have is the one to look at. Helper threads come after the main ones.

    def oddness(group: list[ReportedThread]) -> tuple[int, ...]:
        first = group[0]
        return not first.is_at_fault, first.task is None, first.id != first.pid, len({each.task for each in group})

    return sorted(groups.values(), key=oddness)


def _state(thread: ReportedThread) -> list[str]:
    facts = {
        "is at fault": thread.is_at_fault,
        "holds the GIL": thread.holds_gil,
        "waits for the GIL": thread.waits_for_gil,
        f"waits for a mutex that thread {thread.waits_for_mutex_of} holds": thread.waits_for_mutex_of,
    }
    return [fact for fact, holds in facts.items() if holds]


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers[:_IDS_LISTED])) + (", ..." if numbers[_IDS_LISTED:] else "")


def _heading(group: Sequence[ReportedThread], *, with_process: bool) -> str:
    first, pids = group[0], list(dict.fromkeys(thread.pid for thread in group))
    if len(group) > 1:
        text = f"{len(group)} threads ({_listed([thread.id for thread in group])})"
    elif first.id:
        text = f"Thread {first.id}" + (f" ({first.name})" if first.name else "")
    else:
        text = first.name
    if in_job := sorted({thread.task.rank for thread in group if thread.task}):
        text += f" of rank{'s' if in_job[1:] else ''} {_listed(in_job)}"
    elif with_process and pids not in ([first.id], [0]):
        text += f" of process{'es' if pids[1:] else ''} {_listed(pids)}"
    state = " and ".join(_state(first))
    return f"{text}{', each of which' if state and len(group) > 1 else ''} {state}".rstrip()


def _cycle_at(places: Sequence[object], start: int) -> tuple[int, int]:
    """The length of the run of frames that repeats from `start` on, and how often it comes."""
    for length in range(1, _LONGEST_CYCLE + 1):
        cycle, times = places[start : start + length], 1
        while places[start + times * length : start + (times + 1) * length] == cycle:
            times += 1
        if times >= _FEWEST_REPEATS:
            return length, times
    return 1, 1


def _stack(frames: Sequence[ReportedFrame], folder: Path) -> Iterator[str]:
    places = [(frame.function, frame.file, frame.line) for frame in frames]
    index = 0
    while index < len(frames):
        length, times = _cycle_at(places, index)
        for frame in frames[index : index + length]:
            yield from _frame(frame, folder)
        if times > 1:
            yield f"{_INDENT}({'this frame comes' if length == 1 else f'these {length} frames come'} {times} times)"
        index += length * times


def _frame(frame: ReportedFrame, folder: Path) -> Iterator[str]:
    source = _source_line(frame)
    if frame.file:
        where = f"{display_path(frame.file, folder)}:{frame.line}"
    else:
        where = f"in {frame.library.name.removesuffix(DELETED)}" if frame.library else ""
    yield f"  {_LANGUAGES[frame.language]:<8}{frame.function}  {where}".rstrip()
    if source:
        yield f"{_INDENT}    {source}"
    for name, value in (frame.locals or {}).items():
        yield f"{_INDENT}      {name} = {value[:_LONGEST_VALUE]}{'...' if value[_LONGEST_VALUE:] else ''}"


def _source_line(frame: ReportedFrame) -> str:
    if frame.line > 0 and not frame.is_edited and os.path.isfile(frame.file):
        with suppress(OSError, IndexError):
            return _lines_of(frame.file)[frame.line - 1].strip()
    return ""


@functools.cache
def _lines_of(file: str) -> list[str]:
    return source_lines(Path(file))


def as_json(report: StackReport, root: Path) -> dict[str, object]:
    """Paths are given from the workspace's `root`."""
    return {
        "version": 1,
        "reason": report.reason,
        "detail": report.detail,
        "threads": [_thread_as_json(thread, root) for thread in report.threads],
        "warnings": list(report.warnings),
    }


def _thread_as_json(thread: ReportedThread, root: Path) -> dict[str, object]:
    return {
        "id": thread.id,
        "pid": thread.pid,
        "rank": thread.task.rank if thread.task else None,
        "name": thread.name,
        "at_fault": thread.is_at_fault,
        "holds_gil": thread.holds_gil,
        "waits_for_gil": thread.waits_for_gil,
        "waits_for_mutex_of": thread.waits_for_mutex_of,
        "frames": [_frame_as_json(frame, root) for frame in thread.frames],
    }


def _frame_as_json(frame: ReportedFrame, root: Path) -> dict[str, object]:
    fields: dict[str, object] = {
        "language": frame.language,
        "function": frame.function,
        "file": display_path(frame.file, root) if frame.file else None,
        "line": frame.line or None,
    }
    if frame.library:
        fields["library"] = display_path(frame.library, root)
    if frame.locals is not None:
        fields["locals"] = dict(frame.locals)
    return fields

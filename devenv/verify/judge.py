"""Runs one check, and turns what the debugger saw into a verdict."""

import dataclasses
import os
import re
import shutil
import time
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.config.location import ResolvedLocation, as_regex, source_lines
from devenv.files import display_path
from devenv.launch.entry import Launch
from devenv.target.values import Frame, Stop, Value
from devenv.verify import causes as why
from devenv.verify import check_loop, device, staleness
from devenv.verify.causes import builds, cuda, running
from devenv.verify.namesakes import Namesakes
from devenv.verify.observation import Observation, Request
from devenv.verify.report import Cause, Position, Result, Verdict
from devenv.verify.trial import Trial

__all__ = ["Trial", "request", "result", "run"]


def run(trial: Trial) -> Result:
    started = time.monotonic()
    on_device = device.DeviceCheck(trial)
    if refusal := running.refused_program(trial):
        debugger, name = trial.launch.debugger, trial.launch.name
        return Result(at=trial.at, debugger=debugger, verdict="missed", causes=[refusal], launch=name)
    seen = check_loop.observe(trial.launch, request(on_device))
    return result(on_device, seen, time.monotonic() - started)


def request(on_device: device.DeviceCheck) -> Request:
    """What a driver is asked, with the rules for which stops count."""
    trial = on_device.trial
    return dataclasses.replace(trial.request, accept=on_device.accept, is_elsewhere=Namesakes(trial).is_namesake)


def result(on_device: device.DeviceCheck, seen: Observation, seconds: float) -> Result:
    trial = on_device.trial
    verdict, causes = (on_device.explain(seen) if seen.stop is None else None) or _judge(trial, seen)
    stop = seen.stop or Stop([])
    stack = [_position(frame, trial.root) for frame in stop.stack]
    return Result(
        at=trial.at,
        debugger=trial.launch.debugger,
        verdict=verdict,
        seconds=round(seconds, 2),
        stop=stack[0] if stack else None,
        device=device.evidence(seen.stop) if seen.stop else None,
        after_step=_position(stop.after_step, trial.root) if stop.after_step else None,
        simulator=on_device.simulator,
        values={expression: value.text for expression, value in stop.values.items()},
        causes=causes,
        launch=trial.launch.name,
        source=_source(stop.stack[0]) if stack else None,
        stack=stack,
        locals=stop.locals,
        output=seen.output,
        used=[*seen.loaded, *_named_files(trial.launch)],
    )


def _named_files(launch: Launch) -> list[Path]:
    program = shutil.which(launch.program, path=launch.env.get("PATH")) or launch.program
    words = (program, *launch.args, str(launch.options.get("program", "")))
    return [(launch.cwd / word).resolve() for word in words if "\0" not in word and os.path.isfile(launch.cwd / word)]


def _judge(trial: Trial, seen: Observation) -> tuple[Verdict, list[Cause]]:
    stop = seen.stop
    if stop is None and seen.failure:
        return "unproven", [why.of_failure(trial, seen)]
    file = stop.stack[0].file if stop else None
    is_on_gpu = stop is not None and (device.evidence(stop) or {}).get("vendor") == "nvidia"
    if stop and file is None and is_on_gpu:
        return "missed", [cuda.without_lines(stop)]
    if stop is None or file is None:
        return "missed", why.of_miss(trial, seen)
    # A step into native code is as much a claim about today's source as a stop there.
    if trial.check.step_in and stop.after_step and stop.after_step.file:
        stepped = stop.after_step.file
        holders = (path for path in seen.loaded if stepped.suffix != ".py" and Binary(path).mentions(stepped.name))
        if stale := [cause for holder in holders for cause in staleness.of_binary(trial, holder, stepped)]:
            return "stale", stale
    # Device code is loaded from memory, and is as old as the library that carried it.
    carriers = (path for path in seen.loaded if file.suffix != ".py" and Binary(path).mentions(file.name))
    if is_on_gpu:
        carriers = (path for path in seen.loaded if file.is_file() and cuda.DeviceLines(trial, file).is_in(path))
    binary = stop.binary if stop.binary and stop.binary.is_file() and not is_on_gpu else next(carriers, None)
    if stale := staleness.of_program(trial, seen.loaded, binary, file):
        return "stale", stale
    verdict, causes = _at_stop(trial, stop, file)
    if verdict == "hit" or stop.binary is None or is_on_gpu:
        return verdict, causes
    in_build = list(builds.hiding_values(trial, Binary(stop.binary), file))
    # A line that is only a comment has no code at any level of optimisation.
    is_plain = causes[0].code == "no-code-at-line" and _is_blank(trial.place)
    return verdict, [*causes, *in_build] if is_plain else [*in_build, *causes]


def _at_stop(trial: Trial, stop: Stop, file: Path) -> tuple[Verdict, list[Cause]]:
    if trial.place.file and not _is_at(stop.stack[0], trial.place):
        there = f"{trial.shown(file)}:{stop.stack[0].line}"
        detail = f"{trial.at} has no code, and the debugger stopped at {there}"
        return "moved", [Cause(code="no-code-at-line", detail=detail, fix=f"pass `--break {there}`")]
    if trial.next_place and not (stop.after_step and _is_at(stop.after_step, trial.next_place)):
        landed = _position(stop.after_step, trial.root) if stop.after_step else "the program's end"
        step, key = ("Step In", "step_in") if trial.check.step_in else ("one `next`", "then_next")
        detail = f"{step} led to {landed}, not to {trial.check.step_in or trial.check.then_next}"
        return "moved", [Cause(code="step-elsewhere", detail=detail, fix=f"mend the check's `{key}`")]
    unread = Value("<the debugger gave no answer>", readable=False)
    faults = [_wrong(name, want, stop.values.get(name, unread)) for name, want in trial.expectations]
    causes = [fault for fault in faults if fault]
    return "wrong-value" if causes else "hit", causes


def _is_blank(place: ResolvedLocation) -> bool:
    text = _source(Frame("", place.file, place.line)) or ""
    return re.match(r"\s*($|//|/\*|\* |#)", text) is not None


def _wrong(expression: str, expected: str, value: Value) -> Cause | None:
    if not value.readable:
        detail = f"`{expression}` cannot be read: {value.text}"
        return Cause(code="value-unreadable", detail=detail, fix="name a variable that is in scope at that line")
    pattern = as_regex(expected)
    if re.search(pattern, value.text) if pattern else value.text == expected:
        return None
    detail = f"`{expression}` is {value.text}, not {expected}"
    return Cause(
        code="value-differs",
        detail=detail,
        fix="mend the code or the check; a stop comes before its line",
    )


def _is_at(frame: Frame, place: ResolvedLocation) -> bool:
    if place.file:
        return (frame.file, frame.line) == (place.file, place.line)
    return re.search(rf"(^|[:. ]){re.escape(place.function)}($|[(<])", frame.function) is not None


def _position(frame: Frame, root: Path) -> Position:
    return Position(
        file=display_path(frame.file, root) if frame.file else None, line=frame.line, function=frame.function
    )


def _source(frame: Frame) -> str | None:
    lines = source_lines(frame.file) if frame.file and frame.file.is_file() else []
    return lines[frame.line - 1] if 0 < frame.line <= len(lines) else None

"""Runs one check, and turns what the debugger observed into a verdict."""

import dataclasses
import difflib
import os
import re
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.config.location import ResolvedLocation, as_regex, source_lines
from devenv.launch.entry import Launch
from devenv.target.values import Frame, Stop, Value
from devenv.verify import causes, check_loop, staleness
from devenv.verify.causes import builds, debugger_warnings, jit, running
from devenv.verify.causes import device as device_causes
from devenv.verify.causes.diagnosis import NO_CODE_AT_LINE, Outcome
from devenv.verify.device import DeviceCheck, evidence
from devenv.verify.name_clash import NameClash
from devenv.verify.observation import Observation, Request
from devenv.verify.report import Cause, Position, Result
from devenv.verify.trial import Trial

__all__ = ["Trial", "request", "result", "run"]

_NO_ANSWER = Value("<the debugger gave no answer>", readable=False)
_BLANK_OR_COMMENT = re.compile(r"\s*($|//|/\*|\* |#)")


def run(trial: Trial) -> Result:
    """Runs a check in a run of the program that is its own."""
    started = time.monotonic()
    launch = trial.launch
    if refusal := running.program_not_binary(trial):
        return Result(at=trial.at, debugger=launch.debugger, verdict="unproven", causes=[refusal], launch=launch.name)
    device = DeviceCheck(trial)
    observation = check_loop.observe(launch, request(trial, device))
    return result(trial, device, observation, time.monotonic() - started)


def request(trial: Trial, device: DeviceCheck) -> Request:
    """What to ask of a driver, with the rules for which stops count."""
    return dataclasses.replace(trial.request, accept=device.accept, is_elsewhere=NameClash(trial).is_in_other_library)


def result(trial: Trial, device: DeviceCheck, observation: Observation, seconds: float) -> Result:
    """Judges an observation, and makes the check's entry in the report."""
    if observation.stop:
        outcome = _judge_stop(trial, device, observation, observation.stop)
    else:
        outcome = _judge_no_stop(trial, device, observation)
    stop = observation.stop or Stop(stack=[])
    stack = [_position(trial, frame) for frame in stop.stack]
    return Result(
        at=trial.at,
        debugger=trial.launch.debugger,
        verdict=outcome.verdict,
        seconds=round(seconds, 2),
        stop=stack[0] if stack else None,
        device=evidence(stop),
        after_step=_position(trial, stop.after_step) if stop.after_step else None,
        simulator=device.simulator,
        values={expression: value.text for expression, value in stop.values.items()},
        causes=outcome.causes,
        launch=trial.launch.name,
        source=_source_line(stop.stack[0].file, stop.stack[0].line) if stack else None,
        stack=stack,
        locals=stop.locals,
        output=observation.output,
        job_failure=_job_failure(observation) if trial.launch.is_in_job and observation.stop else "",
        used=[*observation.loaded, *_files_in_command(trial.launch)],
    )


def _job_failure(observation: Observation) -> str:
    if observation.signal:
        return f"after the stop, the job was killed by {observation.signal}"
    if observation.exit_status is None:
        return "after the stop, the job did not end within `--timeout`"
    return f"after the stop, the job ended with status {observation.exit_status}" if observation.exit_status else ""


def _files_in_command(launch: Launch) -> list[Path]:
    """The program, and each of its arguments that names a file."""
    program = shutil.which(launch.program, path=launch.env.get("PATH")) or launch.program
    words = (program, *launch.args, str(launch.options.get("program", "")))
    return [(launch.cwd / word).resolve() for word in words if "\0" not in word and os.path.isfile(launch.cwd / word)]


def _judge_no_stop(trial: Trial, device: DeviceCheck, observation: Observation) -> Outcome:
    if outcome := device_causes.explain(trial, device, observation):
        return outcome
    if observation.failure:
        return Outcome("unproven", [causes.explain_failure(trial.launch, observation)])
    return Outcome("missed", causes.explain_miss(trial, observation))


def _judge_stop(trial: Trial, device: DeviceCheck, observation: Observation, stop: Stop) -> Outcome:
    """A stop is a hit if it has a source line, in current code, at the right location and with the right values."""
    accelerator = device.accelerator_at(stop)
    file = stop.stack[0].file
    if file is None:
        if accelerator and (no_lines := accelerator.explain_stop_without_lines(stop)):
            return Outcome("missed", [no_lines])
        return Outcome("missed", causes.explain_miss(trial, observation))

    if stale := _check_step_target(trial, stop, observation.loaded):
        return Outcome("stale", stale)
    if accelerator:
        binary = accelerator.binary_at(stop, file, observation.loaded)
    else:
        binary = staleness.binary_at(stop, file, observation.loaded)
    if stale := staleness.check_program(trial, observation.loaded, binary, file):
        return Outcome("stale", stale)

    outcome = _compare_with_check(trial, stop, file)
    if outcome.verdict == "wrong-value" and (optimized := jit.explain_optimized(trial, stop)):
        return Outcome(outcome.verdict, [optimized, *outcome.causes])
    if outcome.verdict == "hit" or stop.binary is None or (accelerator and accelerator.has_separate_debug_info):
        return outcome
    build_problems = list(builds.check_debug_info(trial, Binary(stop.binary), file))
    shown = [(stop.values.get(name, _NO_ANSWER).text, expected) for name, expected in trial.expectations]
    wrong = [text for text, expected in shown if not _matches(text, expected)]
    if declined := debugger_warnings.explain_declined_printer(trial, observation.warnings, stop, wrong):
        build_problems.append(declined)
    # A line that is only a comment has no code at any level of optimisation, so the build is not the first suspect.
    if outcome.causes[0].code == NO_CODE_AT_LINE and _is_blank_or_comment(trial.location):
        return Outcome(outcome.verdict, [*outcome.causes, *build_problems])
    return Outcome(outcome.verdict, [*build_problems, *outcome.causes])


def _check_step_target(trial: Trial, stop: Stop, loaded: Sequence[Path]) -> list[Cause]:
    """Checks that Step In led into current code. Such a step is as much a claim about today's source as a stop."""
    if not trial.check.step_in or stop.after_step is None or stop.after_step.file is None:
        return []
    file = stop.after_step.file
    binaries = staleness.binaries_naming(file, loaded)
    return [cause for binary in binaries for cause in staleness.check_binary(trial, binary, file)]


def _compare_with_check(trial: Trial, stop: Stop, file: Path) -> Outcome:
    """Compares the stop's location, its step and its values with those that the check asks for."""
    top = stop.stack[0]
    if trial.location.file and not _is_at(top, trial.location):
        actual = f"{trial.display_path(file)}:{top.line}"
        detail = f"{trial.at} has no code, and the debugger stopped at {actual}"
        return Outcome("moved", [Cause(code=NO_CODE_AT_LINE, detail=detail, fix=f"pass `--break {actual}`")])
    if trial.next_location and not (stop.after_step and _is_at(stop.after_step, trial.next_location)):
        return Outcome("moved", [_explain_wrong_step(trial, stop.after_step)])
    wrong_values = []
    for expression, expected in trial.expectations:
        if cause := _check_value(expression, expected, stop):
            wrong_values.append(cause)
    if wrong_values:
        return Outcome("wrong-value", wrong_values)
    return Outcome("hit", [])


def _explain_wrong_step(trial: Trial, after_step: Frame | None) -> Cause:
    actual = str(_position(trial, after_step)) if after_step else "the program's end"
    if trial.check.step_in:
        detail, key = f"Step In led to {actual}, not to {trial.check.step_in}", "step_in"
    else:
        detail, key = f"one `next` led to {actual}, not to {trial.check.then_next}", "then_next"
    fix = f"fix the check's {key}"
    if after_step and after_step.file:
        fix = f"if that is right, make the check's {key} `{trial.display_path(after_step.file)}:{after_step.line}`"
    return Cause(code="step-elsewhere", detail=detail, fix=fix)


def _check_value(expression: str, expected: str, stop: Stop) -> Cause | None:
    value = stop.values.get(expression, _NO_ANSWER)
    if not value.readable:
        detail = f"`{expression}` cannot be read: {value.text}"
        fix = "name a variable that is in scope at that line"
        if similar := difflib.get_close_matches(expression, stop.locals.keys() - {expression}, n=1):
            fix += f", such as `{similar[0]}`"
        return Cause(code="value-unreadable", detail=detail, fix=fix)
    if _matches(value.text, expected):
        return None
    detail = f"`{expression}` is {value.text}, not {expected}"
    return Cause(code="value-differs", detail=detail, fix="fix the code or the check; a stop comes before its line")


def _matches(text: str, expected: str) -> bool:
    if pattern := as_regex(expected):
        return re.search(pattern, text) is not None
    return text == expected


def _is_at(frame: Frame, location: ResolvedLocation) -> bool:
    if location.file:
        return (frame.file, frame.line) == (location.file, location.line)
    # A frame's name may have a scope or a return type before it, and parameters or template arguments after it.
    return re.search(rf"(^|[:. ]){re.escape(location.function)}($|[(<])", frame.function) is not None


def _is_blank_or_comment(location: ResolvedLocation) -> bool:
    return _BLANK_OR_COMMENT.match(_source_line(location.file, location.line) or "") is not None


def _position(trial: Trial, frame: Frame) -> Position:
    file = trial.display_path(frame.file) if frame.file else None
    return Position(file=file, line=frame.line, function=frame.function)


def _source_line(file: Path | None, line: int) -> str | None:
    if file is None or not file.is_file():
        return None
    lines = source_lines(file)
    return lines[line - 1] if 0 < line <= len(lines) else None

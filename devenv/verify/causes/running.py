"""Causes that lie in how the program ran: it did not start, it hung, it failed, or it left the work to a child."""

import dataclasses
import re
import shlex
import time
from pathlib import Path

from devenv.binaries.elf import is_elf
from devenv.launch.entry import Launch
from devenv.launch.names import PREFIX
from devenv.progress import count
from devenv.target import startup
from devenv.target.values import DeviceFault, Frame
from devenv.verify import check_loop
from devenv.verify.causes.diagnosis import FUNCTION_NAME_LIMIT, is_users_entry
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

# The keys of a Python launch entry that say what to run, each with the interpreter's option for it.
_PYTHON_ENTRY_KEYS = {"program": (), "module": ("-m",), "code": ("-c",)}
_ERROR_LINE_LIMIT = 200
_SUGGESTED_TIMEOUT_FACTOR = 4
# What pytest-xdist prints when it starts its workers, with and without `-q`.
_XDIST_WORKERS = re.compile(r"bringing up nodes\.\.\.|created: \d+/\d+ workers?")


def program_not_binary(trial: Trial) -> Cause | None:
    """The cause for an editor's entry whose `program` is a script, under a debugger that loads only binaries.

    An editor gives `program` to the debugger as it is.
    """
    launch = trial.launch
    if not launch.is_in_editor or not launch.tool.loads_only_binaries or not launch.cwd.is_dir():
        return None
    if launch.attachment or launch.pipe:
        return None
    program = Path(startup.find_program(launch.program, launch))
    if is_elf(program):
        return None
    name = trial.display_path(program)
    detail = f"the entry's `program`, {name}, is a script, and {launch.debugger} refuses to load one"
    if launch.name.startswith(PREFIX):
        fix = "run `devenv render`"
    else:
        fix = 'make `program` the script\'s interpreter or "/usr/bin/env", and put the script first in `args`'
    return Cause(code="program-not-binary", detail=detail, fix=fix)


def explain_early_end(trial: Trial, observation: Observation) -> list[Cause]:
    """What cut the run short: a GPU fault, the timeout or the program's failure. Empty if it ended normally."""
    if observation.device_fault:
        return [_explain_device_fault(trial, observation.device_fault)]
    if observation.timed_out:
        return [_explain_timeout(trial, observation.last_stack)]
    if observation.signal:
        detail = f"the program was killed by {observation.signal}"
    elif observation.exit_status:
        detail = f"the program exited with status {observation.exit_status}"
    else:
        return []
    if error := _last_error_line(observation.output):
        detail += f": {error}"
    command = _command_line(trial.launch)
    if observation.signal:
        return [
            Cause(code="program-failed", detail=detail, fix=f"`devenv stack -- {command}` shows where; fix that first")
        ]
    if trial.is_managed:
        command = f"devenv run -- {command}"
    return [Cause(code="program-failed", detail=detail, fix=f"run `{command}`, and fix that first")]


def _explain_device_fault(trial: Trial, fault: DeviceFault) -> Cause:
    detail = f"a kernel faulted first: {fault.description}"
    if fault.frame.function:
        detail += f" in `{fault.frame.function[:FUNCTION_NAME_LIMIT]}`"
    if fault.frame.file:
        detail += f" at {trial.display_path(fault.frame.file)}:{fault.frame.line}"
    return Cause(code="kernel-fault", detail=detail, fix="fix that first; `devenv debug`, then `run`, stops at it")


def _explain_timeout(trial: Trial, stack: list[Frame]) -> Cause:
    timeout = trial.timeout
    detail = f"the program was still running after {timeout:g} s"
    # A name in angle brackets stands for a frame that has no function.
    functions = [frame.function for frame in stack if frame.function and not frame.function.startswith("<")]
    if functions:
        detail += f", and was in `{functions[0]}`"
    fix = f"if it is only slow, pass `--timeout {timeout * _SUGGESTED_TIMEOUT_FACTOR:g}`"
    fix += f"; if it hangs, `devenv stack --timeout {timeout:g} -- {_command_line(trial.launch)}` shows where"
    return Cause(code="timeout", detail=detail, fix=fix)


def _last_error_line(output: str) -> str:
    """The last line that is not indented. What is indented after an error's line only adds to it."""
    for line in reversed(output.strip().splitlines()):
        if line and not line[0].isspace():
            return line.strip()[:_ERROR_LINE_LIMIT]
    return ""


def plain_command(launch: Launch) -> list[str]:
    """The command that runs a launch entry's program without a debugger."""
    words = [launch.program]
    if launch.tool.stops_in_python:
        for key, option in _PYTHON_ENTRY_KEYS.items():
            if key in launch.options:
                words += [*option, launch.options[key]]
    return [*words, *launch.args]


def _command_line(launch: Launch) -> str:
    """The launch entry's command, as a user would type it in the entry's folder."""
    launch = launch.program_launch
    program, *args = (word.removeprefix(f"{launch.cwd}/") for word in plain_command(launch))
    if program == "/usr/bin/env":
        return shlex.join(args)
    if program.endswith(".devenv-state/bin/python"):
        program = "python"
    elif "/" in launch.program and "/" not in program and program != "python":
        program = f"./{program}"
    return shlex.join((program, *args))


def rerun_with_children(trial: Trial, observation: Observation) -> Cause | None:
    """Runs the program again with its children followed, and returns a cause if it stops in one.

    That there were children proves nothing by itself. If it does not stop, the files that the children loaded are
    added to `observation`.
    """
    debugger = trial.launch.tool
    if trial.launch.attachment or trial.launch.pipe:
        return None
    if trial.check.follow_children or (debugger.is_python_only and trial.launch.debugs_python_children):
        return None
    request = dataclasses.replace(trial.request, follow_children=True, expressions=(), step=False)
    started = time.monotonic()
    rerun = check_loop.observe(trial.launch, request)
    if rerun.stop is None:
        observation.loaded += [file for file in rerun.loaded if file not in observation.loaded]
        return None
    detail = (
        f"{trial.at} runs in a child process, which the debugger does not follow."
        f" With children followed, it stopped there after {time.monotonic() - started:.1f} s"
    )
    return Cause(code="child-process", detail=detail, fix=_child_advice(trial, observation, rerun))


def _child_advice(trial: Trial, observation: Observation, rerun: Observation) -> str:
    debugger = trial.launch.tool
    if _XDIST_WORKERS.search(observation.output + rerun.output):
        return (
            "give pytest `-n0`, so that pytest-xdist runs the tests in the process itself; or pass `--follow-children`"
        )
    if debugger.stops_in_python or (debugger.follow_children_setting and observation.children == 1):
        in_editor = f"use `{debugger.follow_children_setting}`"
    elif debugger.speaks_mi:
        # The debugger's own setting follows the first child alone.
        in_editor = 'use an entry of the type `"devenv"`, which follows every child'
    else:
        in_editor = "give the entry the child's own command"
    return f"pass `--follow-children`; in an editor, {in_editor}"


def explain_unfollowed_children(trial: Trial, children: int) -> list[Cause]:
    """The cause for a program that started children, under a debugger that cannot follow them all."""
    debugger = trial.launch.tool
    if debugger.follows_every_child or not children:
        return []
    detail = f"the program started at least {count(children, 'child')}, and {debugger.name} can follow only the first"
    options = "--debugger gdb" if trial.check.follow_children else "--debugger gdb --follow-children"
    fix = f"pass `{options}`"
    if is_users_entry(trial.launch):
        fix += f", with `-- {_command_line(trial.launch)}` in place of `--launch`"
    return [Cause(code="child-process", detail=detail, fix=fix)]

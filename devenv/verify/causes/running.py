"""Causes in how the program ran: it hung, it failed, or it left the work to a child."""

import dataclasses
import shlex
import shutil
import time
from pathlib import Path

from devenv.binaries.elf import is_elf
from devenv.launch.entry import GDB_FAMILY, ONE_PROCESS_ONLY
from devenv.launch.make import PREFIX
from devenv.progress import count
from devenv.target import startup
from devenv.verify import check_loop
from devenv.verify.drivers import debugpy
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial


def command(trial: Trial) -> str:
    launch = trial.launch
    options = launch.options if launch.debugger in ("debugpy", "mixed") else {}
    switches = {"program": (), "module": ("-m",), "code": ("-c",)}
    subject = [word for key, switch in switches.items() if key in options for word in (*switch, options[key])]
    words = [word.removeprefix(f"{launch.cwd}/") for word in (launch.program, *subject, *launch.args)]
    words[0] = "python" if words[0].endswith(".devenv-state/bin/python") else words[0]
    words[0] = f"./{words[0]}" if "/" in launch.program and "/" not in words[0] and words[0] != "python" else words[0]
    return ("devenv run -- " if trial.is_managed else "") + shlex.join(words[words[0] == "/usr/bin/env" :])


def refused_program(trial: Trial) -> Cause | None:
    """An editor gives an entry's `program` to the debugger as it is, and gdb and lldb load only binaries."""
    launch = trial.launch
    if not launch.is_in_editor or launch.debugger not in (*GDB_FAMILY, "lldb") or not launch.cwd.is_dir():
        return None
    program = Path(startup.find_program(launch.program, launch))
    if is_elf(program):
        return None
    detail = f"the entry's `program`, {trial.shown(program)}, is a script, and {launch.debugger} refuses to load one"
    fix = 'make `program` "/usr/bin/env", and put the script first in `args`'
    if launch.name.startswith(PREFIX):
        fix = "run `devenv render`"
    return Cause(code="program-not-binary", detail=detail, fix=fix)


def ending(trial: Trial, seen: Observation) -> list[Cause]:
    if fault := seen.device_fault:
        frame = fault.frame
        where = f" at {trial.shown(frame.file)}:{frame.line}" if frame.file else ""
        inside = f" in `{frame.function[:80]}`" if frame.function else ""
        detail = f"a kernel faulted first: {fault.description}{inside}{where}"
        return [
            Cause(code="kernel-fault", detail=detail, fix="fix that first; `devenv debug`, then `run`, stops at it")
        ]
    if seen.timed_out:
        waits = next((f", and was in `{frame.function}`" for frame in seen.last_stack if frame.function[0] != "<"), "")
        detail = f"the program was still running after {trial.timeout:g} s{waits}"
        return [Cause(code="timeout", detail=detail, fix=f"if it is only slow, pass `--timeout {trial.timeout * 4:g}`")]
    if seen.signal or seen.exit_status:
        how = f"was killed by {seen.signal}" if seen.signal else f"exited with status {seen.exit_status}"
        # What is indented after an error's line only adds to it.
        unindented = [line for line in seen.output.strip().splitlines() if line[:1].strip()]
        last = "".join(f": {line.strip()[:200]}" for line in unindented[-1:])
        fix = f"run `{command(trial)}`, and mend that first"
        return [Cause(code="program-failed", detail=f"the program {how}{last}", fix=fix)]
    return []


def in_a_child(trial: Trial, seen: Observation) -> list[Cause]:
    """That there were children proves nothing, so the program runs once more with them followed."""
    is_python = trial.launch.debugger == "debugpy"
    if trial.check.follow_children or (is_python and debugpy.follows_children(trial.launch)):
        return []
    launch = trial.launch
    if launch.debugger in ONE_PROCESS_ONLY:
        gdb = shutil.which("gdb", path=launch.env.get("PATH"))
        if gdb is None:
            return []
        # The entry's set-up commands may be ones that only its own debugger knows.
        setup = tuple(dataclasses.replace(step, may_fail=True) for step in launch.setup)
        launch = dataclasses.replace(launch, debugger="gdb", debugger_command=(gdb,), setup=setup)
    request = dataclasses.replace(trial.request, follow_children=True, expressions=(), step=False)
    started = time.monotonic()
    again = check_loop.observe(launch, request)
    if again.stop is None:
        seen.loaded += [file for file in again.loaded if file not in seen.loaded]
        return []
    detail = (
        f"{trial.at} runs in a child process, which the debugger does not follow."
        f" With children followed, it stopped there after {time.monotonic() - started:.1f} s"
    )
    if trial.launch.debugger in ONE_PROCESS_ONLY:
        fix = "pass `--debugger gdb --follow-children`; in an editor, use the `Python + native` entry"
        return [Cause(code="child-process", detail=detail, fix=fix)]
    setting = {"debugpy": '"subProcess": true', "lldb": "settings set target.process.follow-fork-mode child"}
    in_editor = setting.get(trial.launch.debugger, "set follow-fork-mode child")
    return [
        Cause(code="child-process", detail=detail, fix=f"pass `--follow-children`; in an editor, use `{in_editor}`")
    ]


def child_not_followed(trial: Trial, seen: Observation) -> list[Cause]:
    if trial.launch.debugger != "lldb" or not seen.children:
        return []
    detail = f"the program started at least {count(seen.children, 'child')}, and lldb can follow only the first"
    return [Cause(code="child-process", detail=detail, fix="pass `--debugger gdb --follow-children`")]

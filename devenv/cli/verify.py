"""The arguments of `verify`."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from devenv.cli.invocation import invocation_of
from devenv.cli.options import (
    CommandWords,
    DebuggerOption,
    JsonFlag,
    JunitOption,
    ProfileOption,
    RankOption,
    RemoteOption,
    RuntimeOption,
    TargetOption,
)
from devenv.cli.programs import exit_if_another_rank
from devenv.config.location import FORMS
from devenv.config.model import Check
from devenv.config.runtimes import SYSTEM
from devenv.config.validation import explain
from devenv.errors import Status, UsageError

# The flags whose names are not those of the check's keys.
_FLAGS = {"at": "--break", "then_next": "--then-next", "step_in": "--step-in"}


def verify(
    context: typer.Context,
    command: CommandWords = None,
    locations: Annotated[list[str] | None, typer.Option("--break", metavar="LOCATION", help=f"{FORMS}.")] = None,
    expect: Annotated[list[str] | None, typer.Option(metavar="EXPR=VALUE", help="A value, or /REGEX/.")] = None,
    show: Annotated[list[str] | None, typer.Option("--print", metavar="EXPR", help="Show a value.")] = None,
    conditions: Annotated[
        list[str] | None, typer.Option("--condition", metavar="EXPR", help="Stop only when this is true.")
    ] = None,
    then_nexts: Annotated[
        list[str] | None, typer.Option("--then-next", metavar="LOCATION", help="Where one `next` must land.")
    ] = None,
    step_ins: Annotated[
        list[str] | None, typer.Option("--step-in", metavar="LOCATION", help="Where Step In must land.")
    ] = None,
    target: TargetOption = None,
    debugger: DebuggerOption = None,
    launch: Annotated[str | None, typer.Option(metavar="NAME", help="Run this entry of launch.json.")] = None,
    open_file: Annotated[
        Path | None, typer.Option("--file", metavar="PATH", help="The open file, for the entry's ${file}.")
    ] = None,
    follow_children: Annotated[bool, typer.Option("--follow-children", help="Stop in child processes too.")] = False,
    device: Annotated[bool | None, typer.Option("--device/--host", help="Count only a stop on that side.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="The limit for each check.")] = None,
    allow_unproven: Annotated[bool, typer.Option("--allow-unproven", help="Pass what cannot be tried.")] = False,
    rank: RankOption = None,
    profile: ProfileOption = None,
    runtime: RuntimeOption = None,
    remote: RemoteOption = None,
    as_json: JsonFlag = False,
    junit: JunitOption = None,
) -> Status:
    """Prove that breakpoints hit: the configured ones, or the one given. It never builds."""
    from devenv.commands.verify import verify
    from devenv.launch import names, read
    from devenv.verify.planning import Overrides

    invocation = invocation_of(context)
    invocation.junit = junit
    at, condition = _once("--break", locations), _once("--condition", conditions)
    then_next, step_in = _once("--then-next", then_nexts), _once("--step-in", step_ins)
    if at is None and any((command, expect, show, condition, then_next, step_in, target, launch, rank is not None)):
        raise UsageError("there is no --break to say where to stop", hint="add `--break FILE:LINE`")
    if command and target:
        raise UsageError("both a command and --target are given", hint="keep one")
    if open_file and not launch:
        raise UsageError("--file is given without --launch", hint="add `--launch NAME`, or leave --file out")
    if open_file and not open_file.is_file():
        raise UsageError(f"--file: there is no file {open_file}", hint="give its path from the current folder")
    for other, value in (("--debugger", debugger), ("--rank", rank is not None)):
        if launch and value:
            hint = "the entry says what runs, and under which debugger"
            raise UsageError(f"both --launch and {other} are given", hint=hint)
    expectations = tuple(map(_expectation, expect or ()))
    # A check's table holds only the last value of an expression, so each is validated alone too.
    for expression, expected in expectations:
        _check(at="main", expect={expression: expected})
    check = _check(
        at=at or "main",
        expect=dict(expectations),
        print=show or (),
        condition=condition,
        then_next=then_next,
        step_in=step_in,
        target=target,
        debugger=debugger,
        device=device,
        timeout=timeout,
    )
    invocation.exit_if_remote(remote, rank=rank)
    plan, environment, reason = invocation.choose(profile, runtime, auto=SYSTEM.runtime if at else None)
    if reason and not environment.kind.uses_lock and not launch:
        invocation.terminal.done("plan", f"runtime {environment.kind.runtime}, since {reason}")
    # An editor runs an entry of the user's where the editor is.
    if not launch or launch.startswith(names.PREFIX) or names.full_name(read.entries(plan.root).get(launch)):
        invocation.exit_if_forwarded(plan, environment)
    exit_if_another_rank(invocation, plan, environment, rank, command, target)
    given = (check, command) if at else None
    open_file = Path(os.path.abspath(open_file)) if open_file else None
    overrides = Overrides(debugger, timeout, follow_children, launch, device, expectations, rank, open_file=open_file)
    report = verify(plan, environment, given, overrides, invocation.terminal, cwd=Path.cwd(), show=invocation.show)
    if report.error:
        invocation.terminal.error(report.error)
    invocation.publish(report)
    return report.status(allow_unproven=allow_unproven)


def _once(flag: str, values: list[str] | None) -> str | None:
    """The value of a flag that may come once. Taking the last of several would prove less than was asked."""
    if values and len(set(values)) > 1:
        hint = "run `verify` once for each, or list them as `[[checks]]` in devenv.toml"
        raise UsageError(f"{flag} is given {len(values)} times, and a check has one", hint=hint)
    return values[0] if values else None


def _expectation(text: str) -> tuple[str, str]:
    """Split at the first `=` that is not part of a comparison."""
    parts = re.split(r"(?<![=!<>])=(?!=)", text, maxsplit=1)
    if len(parts) != 2 or not parts[0].strip():
        raise UsageError(f"--expect: `{text}` is not EXPR=VALUE", hint="write it as in `--expect total=43`")
    return parts[0].strip(), parts[1].strip()


def _check(**keys: object) -> Check:
    """A check with these keys. An error names the flag that is wrong."""
    try:
        return Check.model_validate(keys)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        problem, hint = explain(first, "see `devenv verify --help`")
        raise UsageError(f"{_FLAGS.get(key, f'--{key}')} {problem}", hint=hint) from None

"""`devenv verify`."""

import re
from typing import Annotated

import typer
from pydantic import ValidationError

from devenv.cli.context import Invocation, Json, Junit, Profile, Runtime, Target, Words
from devenv.config.location import FORMS
from devenv.config.model import Check
from devenv.config.validation import explain
from devenv.errors import Status, UsageError

_FLAGS = {"at": "--break", "then_next": "--then-next", "step_in": "--step-in"}


def verify(
    context: typer.Context,
    command: Words = None,
    places: Annotated[list[str] | None, typer.Option("--break", metavar="LOCATION", help=f"{FORMS}.")] = None,
    expect: Annotated[list[str] | None, typer.Option(metavar="EXPR=VALUE", help="A value, or /REGEX/.")] = None,
    show: Annotated[list[str] | None, typer.Option("--print", metavar="EXPR", help="Show a value.")] = None,
    conditions: Annotated[
        list[str] | None, typer.Option("--condition", metavar="EXPR", help="Stop only when this is true.")
    ] = None,
    nexts: Annotated[
        list[str] | None, typer.Option("--then-next", metavar="LOCATION", help="Where one `next` must land.")
    ] = None,
    steps_in: Annotated[
        list[str] | None, typer.Option("--step-in", metavar="LOCATION", help="Where Step In must land.")
    ] = None,
    target: Target = None,
    debugger: Annotated[str | None, typer.Option(metavar="NAME", help="Such as gdb, lldb or debugpy.")] = None,
    launch: Annotated[str | None, typer.Option(metavar="NAME", help="Run this entry of launch.json.")] = None,
    follow_children: Annotated[bool, typer.Option("--follow-children", help="Stop in child processes too.")] = False,
    device: Annotated[bool | None, typer.Option("--device/--host", help="Count only a stop on that side.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="The limit for each check.")] = None,
    allow_unproven: Annotated[bool, typer.Option("--allow-unproven", help="Pass what cannot be tried.")] = False,
    profile: Profile = None,
    runtime: Runtime = None,
    as_json: Json = False,
    junit: Junit = None,
) -> Status:
    """Prove that breakpoints hit: the configured ones, or the one given. It never builds."""
    from devenv.commands.up import NO_CHECK_HINT
    from devenv.launch.make import PREFIX
    from devenv.verify import stage as proving

    invocation: Invocation = context.obj
    invocation.junit = junit
    at, condition = _once("--break", places), _once("--condition", conditions)
    then_next, step_in = _once("--then-next", nexts), _once("--step-in", steps_in)
    if at is None and any((command, expect, show, condition, then_next, step_in, target, launch)):
        raise UsageError("there is no --break to say where to stop", hint="add `--break FILE:LINE`")
    if command and target:
        raise UsageError("both a command and --target are given", hint="keep one")
    if launch and (other := "a command" if command else "--target" if target else debugger and "--debugger"):
        raise UsageError(
            f"both --launch and {other} are given", hint="the entry says what runs, and under which debugger"
        )
    expectations = tuple(map(_expectation, expect or ()))
    for expression, value in expectations:
        _check(at="main", expect={expression: value})
    given = _check(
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
    session = invocation.session(profile, runtime, as_is=bool(at))
    if session.reason and session.runtime == "system" and not launch:
        session.progress.done("plan", f"runtime system, since {session.reason}")
    # An editor runs an entry of the user's where the editor is.
    if not launch or launch.startswith(PREFIX):
        invocation.enter(session)
    checks = [(given, command)] if at else proving.configured(session)
    if not checks:
        raise UsageError("there is no check to run", hint=NO_CHECK_HINT)
    overrides = proving.Overrides(debugger, timeout, follow_children, launch, device, expectations)
    report = proving.prove(session, checks, overrides, invocation.show, base=session.cwd if at else session.root)
    invocation.publish(report)
    return report.status(allow_unproven=allow_unproven)


def _once(flag: str, values: list[str] | None) -> str | None:
    """Taking the last of several would report a proof of less than was asked."""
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
    try:
        return Check.model_validate(keys)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0])
        problem, hint = explain(fault)
        hint = "see `devenv verify --help`" if "docs/" in hint else hint
        raise UsageError(f"{_FLAGS.get(key, f'--{key}')} {problem}", hint=hint) from None

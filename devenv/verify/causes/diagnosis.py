"""The types and causes that the modules of this package share."""

import json
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from devenv.binaries.elf import Binary
from devenv.launch.entry import Launch
from devenv.launch.names import PREFIX
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.report import Cause, Verdict

# The codes of the causes that other code picks out.
NEVER_LOADED = "never-loaded"
SHADOWED_LIBRARY = "shadowed-library"
SOURCE_PATH_MISMATCH = "source-path-mismatch"
NO_CODE_AT_LINE = "no-code-at-line"

# How much of a function's name a message shows. That of a C++ template can fill a screen.
FUNCTION_NAME_LIMIT = 80


class Outcome(NamedTuple):
    """A check's verdict, with its causes. The most likely cause comes first."""

    verdict: Verdict
    causes: list[Cause]


class Diagnosis(NamedTuple):
    """The causes of a miss, in two groups that a report ranks differently."""

    # Errors in the build or the launch entry. With one of these, the breakpoint cannot hit whatever the program does.
    setup_errors: list[Cause]
    # The program did not load the code, or did not reach it. A crash, a timeout or a child process may be the reason.
    not_executed: list[Cause]
    # The binary with the code that did not run, if it is known.
    binary: Binary | None = None

    @classmethod
    def bad_setup(cls, *causes: Cause) -> "Diagnosis":
        return cls(setup_errors=list(causes), not_executed=[])

    @classmethod
    def did_not_run(cls, *causes: Cause, binary: Binary | None = None) -> "Diagnosis":
        return cls(setup_errors=[], not_executed=list(causes), binary=binary)


def not_reached(context: BreakpointContext, fact: str) -> Cause:
    """The cause for a location that the program never got to. `fact` says how far it did get."""
    detail = f"{fact}, but {context.at} was not reached"
    if context.condition:
        detail += f" with `{context.condition}` true"
        fix = f"run the check without its condition, and with `--print {shlex.quote(context.condition)}`"
    else:
        fix = "`--break` on an earlier line, or give a command that gets there"
    return Cause(code="not-reached", detail=detail, fix=fix)


def is_users_entry(launch: Launch) -> bool:
    """Whether the user wrote the launch entry, so that a fix goes there and not in the settings."""
    return launch.is_in_editor and not launch.name.startswith(PREFIX)


def set_env_advice(launch: Launch, env: Mapping[str, str], *, are_lists: bool = False) -> str:
    """The advice to give the program these environment variables. A list keeps the entries that it has."""
    launch, values = launch.program_launch, dict(env)
    if are_lists:
        values = {name: ":".join(filter(None, (value, launch.env.get(name)))) for name, value in env.items()}
    assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())
    if is_users_entry(launch):
        return f"set `{assignments}` in the launch entry's environment"
    if launch.is_in_editor:
        return f"set `{assignments}` in the target's `env` in devenv.toml, and run `devenv render`"
    if "LD_PRELOAD" in env:
        # devenv and the debugger must not get it.
        return f"put `{assignments}` after an `env` at the start of the command"
    return f"run it with `{assignments}`"


def debugger_command_advice(launch: Launch, command: str) -> str:
    """The advice to have the debugger run a command before the program starts."""
    if is_users_entry(launch):
        return f"add `{command}` to the launch entry's set-up commands"
    advice = f"add `debug.{launch.tool.commands_setting} = [{json.dumps(command)}]` to devenv.toml"
    return f"{advice}, and run `devenv render`" if launch.is_in_editor else advice

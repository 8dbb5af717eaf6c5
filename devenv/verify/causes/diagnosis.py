"""The types and causes that the modules of this package share."""

from typing import NamedTuple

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

    @classmethod
    def bad_setup(cls, *causes: Cause) -> "Diagnosis":
        return cls(setup_errors=list(causes), not_executed=[])

    @classmethod
    def did_not_run(cls, *causes: Cause) -> "Diagnosis":
        return cls(setup_errors=[], not_executed=list(causes))


def not_reached(context: BreakpointContext, fact: str) -> Cause:
    """The cause for a location that the program never got to. `fact` says how far it did get."""
    detail = f"{fact}, but {context.at} was not reached"
    if context.condition:
        detail += f" with `{context.condition}` true"
        fix = "run the check without its condition, and `--print` it"
    else:
        fix = "`--break` on an earlier line, or give a command that gets there"
    return Cause(code="not-reached", detail=detail, fix=fix)

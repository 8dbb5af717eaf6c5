"""A check that is ready to run."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.build.provenance import BuildState
from devenv.config.location import ResolvedLocation
from devenv.config.model import Check
from devenv.launch.entry import Launch
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.observation import Request

# A cast, one of Python's own names, or a member may need a type that only the interpreter's debug information has.
_SIGNS_OF_INTERPRETER_TYPES = ("(", "Py", "->")


@dataclass(frozen=True)
class Trial(BreakpointContext):
    """A check with its locations resolved and its launch entry read."""

    check: Check
    location: ResolvedLocation
    # Where the step after the stop must lead, if the check takes one.
    next_location: ResolvedLocation | None
    launch: Launch
    timeout: float
    root: Path
    build_state: BuildState
    # The setting `debug.vendor`.
    vendor: str | None = None
    # From the command line, where one expression may come twice.
    more_expectations: tuple[tuple[str, str], ...] = ()

    @property
    def condition(self) -> str | None:
        return self.check.condition

    @property
    def wants_device(self) -> bool | None:
        return self.check.device

    @property
    def default_vendor(self) -> str | None:
        return self.vendor

    @property
    def expectations(self) -> list[tuple[str, str]]:
        """Each expression with a value that it must have."""
        return list(dict.fromkeys((*self.check.expect.items(), *self.more_expectations)))

    @property
    def request(self) -> Request:
        """What to ask of a driver. It accepts every stop; `judge.request` adds the rules for which ones count."""
        return Request(
            file=self.location.file,
            line=self.location.line,
            function=self.location.function,
            timeout=self.timeout,
            condition=self.check.condition,
            expressions=tuple(dict.fromkeys((*self.check.expect, *self.check.print))),
            step=self.next_location is not None,
            step_into=bool(self.check.step_in),
            follow_children=self.check.follow_children,
            skip_python_symbols=self._can_skip_python_symbols,
        )

    @functools.cached_property
    def _can_skip_python_symbols(self) -> bool:
        """Whether the check can do without the interpreter's own debug information."""
        if self.location.file is None or self.next_location:
            return False
        expressions = (*self.check.expect, *self.check.print, self.check.condition or "")
        if any(sign in expression for expression in expressions for sign in _SIGNS_OF_INTERPRETER_TYPES):
            return False
        program = shutil.which(self.launch.program, path=self.launch.env.get("PATH"))
        return program is None or not _mentions(Path(program).resolve(), self.location.file.name)


@functools.cache
def _mentions(program: Path, file_name: str) -> bool:
    return Binary(program).mentions(file_name)

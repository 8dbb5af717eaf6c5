"""Parses a command line that runs Python: a script, a module or `-c` code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

SubjectKind = Literal["program", "module", "code"]

_INTERPRETER = re.compile(r"python[\d.]*[td]?")
_OPTIONS_WITH_A_VALUE = ("-W", "-X", "--check-hash-based-pycs")
# `-c` or `-m`. Flags may come before it in the same word, and its value after it, as in `-umpytest`.
_CODE_OR_MODULE = re.compile(r"-(?P<flags>[bBdEiIOPqsSuvx]*)(?P<option>[cm])(?P<value>.*)", re.DOTALL)
_OPTIONS: dict[SubjectKind, tuple[str, ...]] = {"program": (), "module": ("-m",), "code": ("-c",)}


@dataclass(frozen=True)
class PythonCommand:
    """The parts of a Python command line."""

    # None stands for the environment's own.
    interpreter: str | None
    flags: tuple[str, ...]
    kind: SubjectKind
    # The script's path, the module's name or the code.
    subject: str
    args: tuple[str, ...]

    @property
    def arguments(self) -> tuple[str, ...]:
        """Every word after the interpreter."""
        return (*self.flags, *_OPTIONS[self.kind], self.subject, *self.args)


def as_python(command: Sequence[str]) -> PythonCommand | None:
    """The command's parts, or None if it names no Python script, module or code."""
    first, *rest = command
    if first == "pytest":
        return PythonCommand(None, (), "module", "pytest", tuple(rest))
    if first.endswith(".py"):
        return PythonCommand(None, (), "program", first, tuple(rest))
    if first in ("python", "python3"):
        return _parse_arguments(None, rest)
    if _INTERPRETER.fullmatch(PurePath(first).name):
        return _parse_arguments(first, rest)
    return None


def _parse_arguments(interpreter: str | None, arguments: Sequence[str]) -> PythonCommand | None:
    rest = list(arguments)
    flags: list[str] = []
    # After a lone dash, Python reads its program from standard input.
    while rest and rest[0] != "-":
        word = rest.pop(0)
        if not word.startswith("-"):
            return PythonCommand(interpreter, tuple(flags), "program", word, tuple(rest))
        if match := _CODE_OR_MODULE.fullmatch(word):
            if not match["value"] and not rest:
                return None
            if match["flags"]:
                flags.append(f"-{match['flags']}")
            kind: SubjectKind = "code" if match["option"] == "c" else "module"
            subject = match["value"] or rest.pop(0)
            return PythonCommand(interpreter, tuple(flags), kind, subject, tuple(rest))
        flags.append(word)
        if word in _OPTIONS_WITH_A_VALUE and rest:
            flags.append(rest.pop(0))
    return None

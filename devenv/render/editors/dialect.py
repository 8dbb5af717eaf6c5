"""Translates text with `${...}` variables into another editor's syntax."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.config.variables import expand
from devenv.errors import UsageError

# No setting holds a NUL, so it can mark both ends of each variable that `expand` finds.
_MARK = "\0"
_ENV = "env:"
# What a dialect calls each of VS Code's variables.
_MEANINGS = {
    "workspaceFolder": "root",
    "workspaceRoot": "root",
    "cwd": "root",
    "workspaceFolderBasename": "basename",
    "userHome": f"{_ENV}HOME",
    "file": "file",
}


class Inexpressible(Exception):
    """The editor has no syntax for this text. The entry is left out, so that it never runs with other text."""


@dataclass(frozen=True)
class Dialect:
    """One editor's syntax for text. Calling it translates a text, or raises `Inexpressible`."""

    # Quotes plain text.
    literal: Callable[[str], str]
    # The expressions for those of `root`, `basename` and `file` that the editor has.
    variables: Mapping[str, str]
    # The expression that reads one of the editor's environment variables, if it can.
    getenv: Callable[[str], str] | None = None
    # Concatenates two or more expressions.
    join: Callable[[list[str]], str] = "".join

    def __call__(self, text: str) -> str:
        expressions = []
        # Plain text and variables alternate.
        for index, piece in enumerate(_mark_variables(text).split(_MARK)):
            if index % 2:
                expressions.append(self._variable(piece))
            elif piece:
                expressions.append(self.literal(piece))
        if not expressions:
            return self.literal("")
        if len(expressions) == 1:
            return expressions[0]
        return self.join(expressions)

    def _variable(self, name: str) -> str:
        if name.startswith(_ENV) and self.getenv:
            return self.getenv(name.removeprefix(_ENV))
        if name not in self.variables:
            raise Inexpressible(name)
        return self.variables[name]


class _MarkedEnviron(dict[str, str]):
    """An environment in which every variable's value is its own marked name."""

    def get(self, name: str, default: object = None, /) -> str:
        return f"{_MARK}{_ENV}{name}{_MARK}"


def _mark_variables(text: str) -> str:
    marked = {name: f"{_MARK}{meaning}{_MARK}" for name, meaning in _MEANINGS.items()}
    try:
        return expand(text, Path(), _MarkedEnviron(), marked)
    except UsageError as error:
        raise Inexpressible(error.message) from None

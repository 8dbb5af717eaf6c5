"""Errors that state a fact and the next step, and the exit statuses."""

import difflib
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path


class Status(IntEnum):
    """devenv's exit statuses."""

    OK = 0
    CHECK_FAILED = 1
    USAGE = 2
    PROVISIONING = 3
    UNPROVEN = 4
    BUG = 70
    INTERRUPTED = 130


class DevenvError(Exception):
    """An error that the user can fix. `hint` is the next step, `excerpt` quotes a tool, and `log` holds the rest."""

    status: int = Status.PROVISIONING

    def __init__(self, message: str, *, hint: str = "", excerpt: str = "", log: Path | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.excerpt = excerpt
        self.log = log


class UsageError(DevenvError):
    """Wrong arguments, settings or files of the user's."""

    status = Status.USAGE


class ProvisionError(DevenvError):
    """The environment could not be made."""


class BuildError(DevenvError):
    """The project did not build."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the nearest valid choice, or all of them when none is near."""
    names = sorted(choices)
    if near := difflib.get_close_matches(word, names, n=1):
        return f"did you mean `{near[0]}`?"
    if names:
        return f"choose from: {', '.join(names)}"
    return "there is none to choose from"

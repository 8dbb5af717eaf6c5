"""The ways in which a debugger fails."""

import enum


class FailureKind(enum.Enum):
    """A failure that has a fix of its own."""

    NOT_INSTALLED = enum.auto()
    SETUP_COMMAND = enum.auto()
    CANNOT_DISABLE_ASLR = enum.auto()


class DebuggerError(Exception):
    """The debugger has refused a command, or cannot go on."""

    def __init__(self, message: str, kind: FailureKind | None = None) -> None:
        super().__init__(message)
        self.kind = kind


class DebuggerGone(DebuggerError):
    """The debugger has ended."""

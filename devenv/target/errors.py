"""The ways in which a debugger fails."""

import enum


class FailureKind(enum.Enum):
    """A failure that has a fix of its own."""

    NOT_INSTALLED = enum.auto()
    SETUP_COMMAND = enum.auto()
    CANNOT_DISABLE_ASLR = enum.auto()


class DebuggerError(Exception):
    """A debugger could not do what it was asked."""

    def __init__(self, message: str, kind: FailureKind | None = None) -> None:
        super().__init__(message)
        self.kind = kind


class CommandRefused(DebuggerError):
    """The debugger answered a command with an error, and can take further commands."""


class DebuggerTimeout(DebuggerError):
    """The debugger did not answer a command before its deadline."""


class DebuggerGone(DebuggerError):
    """The debugger has ended, or could not be started."""

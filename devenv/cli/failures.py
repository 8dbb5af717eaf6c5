"""Turns an exception into an exit status and what to tell the user."""

import errno
import os
import traceback

import typer

from devenv import crashlog
from devenv.errors import DevenvError, ProvisionError, Status
from devenv.verify.report import Failure

# The system's own words, which are all that another tool's output has to show a full disk.
_FULL_DISK = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def classify(error: BaseException) -> tuple[int, Failure]:
    """The exit status and the failure. For a bug, it also writes the crash log."""
    if isinstance(error, OSError) and error.errno:
        error = _from_system(error)
    if isinstance(error, DevenvError):
        return error.status, _failure(error)
    if isinstance(error, KeyboardInterrupt | typer.Abort):
        return Status.INTERRUPTED, Failure(message="interrupted")
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "devenv"
        return Status.USAGE, Failure(message=error.format_message(), hint=f"see `{command} --help`")
    return Status.BUG, _bug(error)


def _from_system(error: OSError) -> ProvisionError:
    message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror)
    return ProvisionError(message, hint="check that path, its owner and its mode, then run the command again")


def _failure(error: DevenvError) -> Failure:
    hint = error.hint
    if any(words in error.message or words in error.excerpt for words in _FULL_DISK):
        hint = "free some disk space, then run the command again"
    return Failure(message=error.message, hint=hint, excerpt=error.excerpt, log=str(error.log) if error.log else None)


def _bug(error: BaseException) -> Failure:
    message, trace = "this is a bug in devenv", "".join(traceback.format_exception(error))
    if log := crashlog.write(error):
        return Failure(message=message, excerpt=trace, log=str(log), hint="please report it, with that log")
    return Failure(message=message, excerpt=trace, hint="please report it, with the above")

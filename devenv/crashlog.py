"""Writes the log of a bug in devenv: versions, the traceback, and the latest log records."""

import logging
import os
import platform
import sys
import tempfile
import time
import traceback
from collections import deque
from pathlib import Path

from devenv import __version__
from devenv.log import suppress

_KEPT_RECORDS = 200
_FORMAT = logging.Formatter("%(asctime)s %(threadName)s %(name)s: %(message)s")


class _RecentRecords(logging.Handler):
    """Keeps the latest log records in memory, as text."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=_KEPT_RECORDS)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.lines.append(_FORMAT.format(record))
        except Exception:
            self.handleError(record)


_recent = _RecentRecords()


def keep_records() -> None:
    """Start keeping devenv's log records, at every level, for `write`."""
    logger = logging.getLogger("devenv")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(_recent)


def write(error: BaseException) -> Path | None:
    """Write a crash log, and return its path. None if it cannot be written.

    It is a new file in the temporary folder, which only this user can read, so it replaces nothing.
    """
    with suppress(OSError):
        descriptor, name = tempfile.mkstemp(prefix="devenv-crash-", suffix=".log")
        with os.fdopen(descriptor, "w", encoding="utf-8", errors="backslashreplace") as stream:
            stream.write(_text(error))
        return Path(name)
    return None


def _text(error: BaseException) -> str:
    """The log's content. It leaves out devenv's arguments and environment variables, which may hold secrets."""
    lines = [
        f"devenv: {__version__}",
        f"Python: {platform.python_version()} ({sys.executable})",
        f"platform: {platform.platform()}",
        f"time: {time.strftime('%Y-%m-%d %H:%M:%S %z')}",
        "",
        "".join(traceback.format_exception(error)),
        "Latest log records:",
        *_recent.lines.copy(),
    ]
    return "\n".join(lines) + "\n"

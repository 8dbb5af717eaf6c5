"""A file lock, which lets one devenv at a time work in a shared folder."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from devenv import ownership
from devenv.progress import Progress


@contextlib.contextmanager
def hold(path: Path, waiting: str, progress: Progress) -> Iterator[None]:
    """Hold the lock at `path`, showing the message `waiting` if another process has it.

    The system frees the lock when its holder dies, so none is ever left behind.
    """
    import filelock

    # Taking the lock empties the file.
    if os.path.lexists(path) and not ownership.is_lock_file(path):
        raise ownership.in_the_way(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    mutex = filelock.FileLock(path)
    try:
        mutex.acquire(timeout=0)
    except filelock.Timeout:
        progress.note(waiting)
        mutex.acquire()
    try:
        yield
    finally:
        mutex.release()

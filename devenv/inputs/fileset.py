"""Snapshots of files, and which of those files have changed since."""

import time
from collections.abc import Mapping

from devenv.files import file_digest
from devenv.inputs.stamps import has_changed_since, stamp

# Each path, as it was written, with its stamp and the hash of its content. A file that was absent has an empty hash.
# An empty stamp is never trusted, so the file is read again.
FileSet = dict[str, tuple[str, str]]
# In place of a hash: the content is unknown, or was changing, so the file counts as changed.
UNKNOWN = "unknown"
# In place of a hash: the file was not read, and only its stamp counts.
UNREAD = "unread"
# A file can be written twice in one tick of its file system's clock, and keep its stamp.
_COARSEST_TICK_NS = 2 * 10**9


def snapshot(path: str, earlier: Mapping[str, tuple[str, str]] | None = None) -> tuple[str, str]:
    """A file's stamp and hash now. An `earlier` snapshot saves reading a file that has not changed."""
    new_stamp = stamp(path)
    if new_stamp and earlier and path in earlier:
        old_stamp, old_digest = earlier[path]
        if old_stamp == new_stamp and old_digest not in (UNKNOWN, UNREAD):
            return old_stamp, old_digest
    if has_changed_since(path, time.time_ns() - _COARSEST_TICK_NS):
        return "", file_digest(path)
    return new_stamp, file_digest(path)


def changed(files: Mapping[str, tuple[str, str]]) -> list[str]:
    """The files that differ from their snapshots, or that cannot be shown not to."""
    return [path for path, (old_stamp, old_digest) in files.items() if _has_changed(path, old_stamp, old_digest)]


def _has_changed(path: str, old_stamp: str, old_digest: str) -> bool:
    if old_digest == UNKNOWN:
        return True
    if old_stamp and stamp(path) == old_stamp:
        return False
    return old_digest == UNREAD or file_digest(path) != old_digest

"""A set of files as they once were, and which of them differ now."""

import time
from collections.abc import Mapping

from devenv.files import file_digest
from devenv.inputs.stamps import has_changed_since, stamp

# Each path, as it was written, with its stamp and the hash of its content. A file that was absent has an empty hash.
FileSet = dict[str, tuple[str, str]]
# In place of a hash: the content is unknown, or was changing, so the file counts as changed.
UNKNOWN = "unknown"
# In place of a hash: the file was not read, and only its stamp counts.
UNREAD = "unread"
# A file can be written twice in one tick of its file system's clock, and keep its stamp.
_COARSEST_TICK = 2 * 10**9


def snapshot(path: str, earlier: Mapping[str, tuple[str, str]] | None = None) -> tuple[str, str]:
    """A file's stamp and hash now. `earlier` saves reading one that has not changed."""
    now, old = stamp(path), (earlier or {}).get(path)
    if old and now and old[0] == now and old[1] not in (UNKNOWN, UNREAD):
        return old
    is_recent = has_changed_since(path, time.time_ns() - _COARSEST_TICK)
    return "" if is_recent else now, file_digest(path)


def changed(files: Mapping[str, tuple[str, str]]) -> list[str]:
    found = []
    for path, (old_stamp, digest) in files.items():
        if digest != UNKNOWN and old_stamp and stamp(path) == old_stamp:
            continue
        if digest in (UNKNOWN, UNREAD) or file_digest(path) != digest:
            found.append(path)
    return found

"""File stamps: a summary of a file's metadata that shows, without reading the file, that it has not changed."""

import os

from devenv.inputs.paths import STATE


def stamp(path: "str | os.PathLike[str]") -> str:
    """A file's stamp, which is empty if the file is absent. It follows links, so it changes with a link's target.

    It has the change time, which cannot be set back as the modification time can. Installed files do without that:
    they are hard links into the cache, whose change time moves whenever another workspace links them.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    change_time = 0 if f"/{STATE}/" in os.fspath(path) else status.st_ctime_ns
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}:{change_time}"


def has_changed_since(path: "str | os.PathLike[str]", time_ns: int) -> bool:
    """Whether a file exists, and was changed at or after this time."""
    current = stamp(path)
    if not current:
        return False
    modification_time, _size, _inode, change_time = map(int, current.split(":"))
    return (change_time or modification_time) >= time_ns

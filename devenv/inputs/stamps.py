"""A file's stamp: what tells, without reading it, that it has not changed."""

import os

from devenv.inputs.paths import STATE


def stamp(path: "str | os.PathLike[str]") -> str:
    """Empty for a file that is absent. It follows links, so it changes with what a link leads to.

    It has the change time, which cannot be set back as the modification time can. Installed files do without that:
    they are hard links into the cache, whose change time moves whenever another workspace links them.
    """
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    changed = 0 if f"/{STATE}/" in os.fspath(path) else status.st_ctime_ns
    return f"{status.st_mtime_ns}:{status.st_size}:{status.st_ino}:{changed}"


def has_changed_since(path: "str | os.PathLike[str]", time: int) -> bool:
    """`time` is in nanoseconds. A file that is absent has not."""
    found = stamp(path)
    if not found:
        return False
    modified, _, _, changed = map(int, found.split(":"))
    return (changed or modified) >= time

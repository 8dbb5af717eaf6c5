"""Written by devenv. During `devenv up`, lists the files and folders that a checked program reads.

`up` shows its last proof only while all of those are unchanged.
"""

from __future__ import annotations

import contextlib
import os
import sys

# Importing `typing` would slow the start of every checked program.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LISTING = os.environ["DEVENV_DEBUG_READS"]
listed = {LISTING}


def add(name: object) -> None:
    """Append a path to the listing once. Anything else, such as a file descriptor, is ignored."""
    if not isinstance(name, (str, bytes, os.PathLike)):
        return
    with contextlib.suppress(OSError):
        path = os.path.join(os.getcwd(), os.fsdecode(name))
        if path not in listed:
            listed.add(path)
            # Opened each time, since a program may close descriptors that it does not know.
            with open(LISTING, "ab", buffering=0) as stream:
                stream.write(os.fsencode(path) + b"\0")


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec":
        add(getattr(arguments[0], "co_filename", None))
    elif event == "open":
        path, flags = arguments[0], arguments[2]
        if flags & os.O_ACCMODE == os.O_RDONLY:
            add(path)
    elif event in ("os.listdir", "os.scandir"):
        add(arguments[0])
    elif event == "import":
        search_path = arguments[2] or ()
        for folder in search_path:
            add(folder)


sys.addaudithook(audit)

"""Written by devenv. During `devenv up`, lists the files and folders that a checked program reads.

`up` shows its last proof only while all of those are unchanged.
"""

import contextlib
import os
import sys

LISTING = os.environ["DEVENV_DEBUG_READS"]
noted = {LISTING}


def add(name: object) -> None:
    if not isinstance(name, (str, bytes, os.PathLike)):
        return
    with contextlib.suppress(OSError):
        path = os.path.join(os.getcwd(), os.fsdecode(name))
        if path not in noted:
            noted.add(path)
            # Opened each time, since a program may close descriptors that it does not know.
            with open(LISTING, "ab", buffering=0) as stream:
                stream.write(os.fsencode(path) + b"\0")


def note(event: str, arguments: tuple) -> None:
    if event == "exec":
        add(getattr(arguments[0], "co_filename", None))
    elif event == "open":
        if arguments[2] & os.O_ACCMODE == os.O_RDONLY:
            add(arguments[0])
    elif event in ("os.listdir", "os.scandir"):
        add(arguments[0])
    elif event == "import":
        for folder in arguments[2] or ():
            add(folder)


sys.addaudithook(note)

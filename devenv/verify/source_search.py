"""Searches a workspace's own files, for a limited time: a folder with no project in it may be a whole home folder."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from devenv.inputs.paths import is_users

SECONDS_TO_SEARCH = 0.7


def project_files(root: Path) -> Iterator[Path]:
    """Unlike a build's walk, it enters build folders."""
    deadline = time.monotonic() + SECONDS_TO_SEARCH
    for folder, folders, files in os.walk(root):
        if time.monotonic() > deadline:
            return
        is_environment = folder != str(root) and "bin" in folders and ("pyvenv.cfg" in files or "conda-meta" in folders)
        own = (name for name in folders if name[0] != "." and is_users(os.path.join(folder, name), root))
        folders[:] = [] if is_environment else sorted(own)
        yield from (Path(folder, name) for name in sorted(files))

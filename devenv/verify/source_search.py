"""Lists a workspace's own files, for a limited time: a folder with no project in it may be a whole home folder."""

import logging
import os
import time
from collections.abc import Iterator
from pathlib import Path

from devenv.inputs.paths import is_users

SECONDS_TO_SEARCH = 0.7


def project_files(root: Path) -> Iterator[Path]:
    """The files under `root`, including those in build folders. Hidden folders and environments are skipped."""
    deadline = time.monotonic() + SECONDS_TO_SEARCH
    for folder, subfolders, files in os.walk(root):
        if time.monotonic() > deadline:
            logging.getLogger(__name__).debug("the search of %s ran out of time at %s", root, folder)
            return
        if folder != str(root) and _is_environment(subfolders, files):
            subfolders.clear()
        else:
            visible = (name for name in subfolders if not name.startswith("."))
            subfolders[:] = sorted(name for name in visible if is_users(os.path.join(folder, name), root))
        yield from (Path(folder, name) for name in sorted(files))


def _is_environment(subfolders: list[str], files: list[str]) -> bool:
    """Whether a folder with these entries is a virtual environment or a conda prefix."""
    return "bin" in subfolders and ("pyvenv.cfg" in files or "conda-meta" in subfolders)

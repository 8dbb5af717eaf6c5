"""Finds out which files a proof's programs read, wherever those are. The fast path must watch them."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from types import TracebackType

from devenv import data
from devenv.config.workspace import Environment
from devenv.files import write_atomic
from devenv.inputs.paths import is_within
from devenv.inputs.stamps import has_changed_since

_VARIABLE = "DEVENV_DEBUG_READS"
_NO_FILES = ("/proc", "/sys", "/dev")
_CLOCK_TICK = 10_000_000


class ProgramReads:
    """While it is open, the environment's Python lists what it reads, in any process that has `variables`."""

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        site = environment.site_packages
        write_atomic(site / "_devenv_reads.py", (data.SCRIPTS / "reads.py").read_bytes())
        write_atomic(
            site / "devenv_reads.pth", f'import os; "{_VARIABLE}" in os.environ and __import__("_devenv_reads")\n'
        )
        self._folder = tempfile.mkdtemp(prefix="devenv-")
        self._listing = Path(self._folder, "reads")
        self._listing.touch()
        self._started = time.time_ns() - _CLOCK_TICK
        self.variables = {_VARIABLE: str(self._listing)}

    def __enter__(self) -> "ProgramReads":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        shutil.rmtree(self._folder)

    def paths(self, used: Iterable[Path], root: Path) -> list[str] | None:
        """Those, and the files that the debuggers saw `used`. None if some are unknown, or changed during the proof."""
        toolchain, state = self.environment.toolchain.resolve(), self.environment.state
        seen = [str(path) for path in used if not is_within(path.resolve(), toolchain)]
        # Another Python lists nothing.
        if any(re.fullmatch(r"python[\d.]*", os.path.basename(path)) for path in seen):
            return None
        listed = [os.fsdecode(name) for name in self._listing.read_bytes().split(b"\0") if name]
        skipped = (*_NO_FILES, toolchain)
        paths = [
            path
            for path in dict.fromkeys((*seen, *listed))
            if "/__pycache__" not in path and not any(is_within(path, folder) for folder in skipped)
        ]
        # Python itself writes __pycache__ in a folder that it imports from. The walk of the workspace leaves that out.
        settled = (p for p in paths if not is_within(p, state) and not (is_within(p, root) and os.path.isdir(p)))
        return None if any(has_changed_since(path, self._started) for path in settled) else paths

"""Finds out which files the programs of a proof read, wherever those are. The proof's record must depend on them."""

import contextlib
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from devenv import data
from devenv.files import write_atomic
from devenv.inputs.paths import STATE, is_within
from devenv.inputs.stamps import has_changed_since

_VARIABLE = "DEVENV_DEBUG_READS"
_VIRTUAL_FOLDERS = ("/proc", "/sys", "/dev")
_CLOCK_TICK_NS = 10_000_000
_PYTHON_PROGRAM = re.compile(r"python[\d.]*")


@dataclass(frozen=True)
class ProgramReads:
    """The list of files that the environment's Python has read, in the processes that have `env`."""

    listing: Path
    started_ns: int

    @property
    def env(self) -> dict[str, str]:
        return {_VARIABLE: str(self.listing)}

    def paths(self, loaded: Iterable[Path], root: Path, toolchain: Path) -> list[str] | None:
        """The listed files, and those that the debuggers saw `loaded`, less the toolchain's.

        None if some are unknown, or if one has changed during the proof.
        """
        toolchain = toolchain.resolve()
        seen = [str(path) for path in loaded if not is_within(path.resolve(), toolchain)]
        # Another Python lists nothing.
        if any(_PYTHON_PROGRAM.fullmatch(os.path.basename(path)) for path in seen):
            return None
        listed = [os.fsdecode(name) for name in self.listing.read_bytes().split(b"\0") if name]
        skipped = (*_VIRTUAL_FOLDERS, toolchain)
        paths = [
            path
            for path in dict.fromkeys((*seen, *listed))
            if "/__pycache__" not in path and not any(is_within(path, folder) for folder in skipped)
        ]
        if any(self._changed_during_proof(path, root) for path in paths):
            return None
        return paths

    def _changed_during_proof(self, path: str, root: Path) -> bool:
        if is_within(path, root / STATE):
            return False
        # Python itself writes __pycache__ in a folder that it imports from. The walk of the workspace leaves that out.
        if is_within(path, root) and os.path.isdir(path):
            return False
        return has_changed_since(path, self.started_ns)


@contextlib.contextmanager
def watch(site_packages: Path) -> Iterator[ProgramReads]:
    """Install the hook by which a Python lists what it reads, and give it a new list."""
    write_atomic(site_packages / "_devenv_reads.py", (data.SCRIPTS / "reads.py").read_bytes())
    loader = f'import os; "{_VARIABLE}" in os.environ and __import__("_devenv_reads")\n'
    write_atomic(site_packages / "devenv_reads.pth", loader)
    with tempfile.TemporaryDirectory(prefix="devenv-") as folder:
        listing = Path(folder, "reads")
        listing.touch()
        yield ProgramReads(listing, time.time_ns() - _CLOCK_TICK_NS)

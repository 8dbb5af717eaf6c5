"""What devenv's own binaries were built from, and which of that has changed since."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from devenv.files import file_digest
from devenv.inputs.stamps import stamp


class Artifact(BaseModel, frozen=True, defer_build=True):
    """The record of one binary that devenv built."""

    sha256: str
    # The hash that each file had when it was compiled. The hash is empty for a .pyx that is newer than its C.
    sources: dict[Path, str]
    # For an extension module: its name for `import`, and a FILE:LINE that an import runs.
    module: str | None = None
    entry: str = ""
    executable: bool = False


class Provenance(BaseModel, frozen=True, defer_build=True):
    """The stored record of a build's binaries."""

    artifacts: dict[Path, Artifact] = {}
    # The hashes of the build files. Only records of the first release have them.
    shared: dict[Path, str] = {}


@dataclass(frozen=True)
class BuildState:
    """The last build's binaries, and what has changed since. The default is that of a workspace with no build."""

    artifacts: Mapping[Path, Artifact] = field(default_factory=dict)
    # The binaries that nothing has written since the build.
    intact: frozenset[Path] = frozenset()
    # The compiled files that differ now.
    edited: frozenset[Path] = frozenset()
    # A change that makes every binary stale, in words for the user. Empty if there is none.
    change_to_every_binary: str = ""
    # The same for a change that makes every run stale, whichever binaries it loads.
    change_to_every_program: str = ""
    # Every compile reported which files it read.
    is_complete: bool = False

    def artifact(self, binary: Path) -> Artifact | None:
        """The record of a binary, or of the one that it is a copy of."""
        if not self.artifacts:
            return None
        if binary in self.intact and binary in self.artifacts:
            return self.artifacts[binary]
        digest = _cached_digest(binary, stamp(binary))
        return next((record for record in self.artifacts.values() if record.sha256 == digest), None)


@functools.cache
def _cached_digest(path: Path, file_stamp: str) -> str:
    """A file's hash, cached because many checks ask about the same files. The stamp is only part of the cache's key."""
    return file_digest(path)

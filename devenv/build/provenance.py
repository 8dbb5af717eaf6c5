"""What devenv's own binaries were built from, and which of that has changed since."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from devenv.files import file_digest
from devenv.inputs.stamps import stamp


class Artifact(BaseModel, frozen=True):
    """A binary of our build. `module` is its name for `import`, and `entry` a FILE:LINE that an import runs.

    `sources` has the hash that each file had when it was compiled. It is empty for a .pyx that is newer than its C.
    """

    sha256: str
    sources: dict[Path, str]
    module: str | None = None
    entry: str = ""
    executable: bool = False


class Provenance(BaseModel, frozen=True):
    """The stored form of a build's binaries. Only the first release wrote `shared`, the hashes of its build files."""

    artifacts: dict[Path, Artifact] = {}
    shared: dict[Path, str] = {}


@dataclass(frozen=True)
class Standing:
    """The last build's binaries, and what has changed since. The default is that of a workspace with no build.

    `intact` are the binaries that nothing has written since, and `edited` the compiled files that differ now.
    The two texts describe changes that reach further. It `is_complete` if every compile said what it read.
    """

    artifacts: Mapping[Path, Artifact] = field(default_factory=dict)
    intact: frozenset[Path] = frozenset()
    edited: frozenset[Path] = frozenset()
    of_every_binary: str = ""
    of_every_program: str = ""
    is_complete: bool = False

    def artifact(self, binary: Path) -> Artifact | None:
        """The record of a binary, or of the one that it is a copy of."""
        if binary in self.intact and binary in self.artifacts:
            return self.artifacts[binary]
        digest = _digest(binary, stamp(binary)) if self.artifacts else ""
        return next((found for found in self.artifacts.values() if found.sha256 == digest), None)


@functools.cache
def _digest(path: Path, stamp: str) -> str:
    """Many checks ask about the same files."""
    return file_digest(path)

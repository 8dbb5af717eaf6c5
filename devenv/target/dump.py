"""A process that no longer runs: a core file, or a snapshot in the form of one."""

import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.target.mappings import DELETED, FileMapping


@dataclass(frozen=True)
class LoadedBinary:
    """A program or library in a process. `base` is the address of its first byte."""

    base: int
    # Where that very build can be read now. If it cannot, `problem` says why, as in "is missing".
    file: Path | None
    problem: str = ""


@dataclass(frozen=True)
class Fault:
    """The signal that ended a process. `address` is the one that an instruction failed on."""

    tid: int
    signal: str
    address: int | None


@dataclass(frozen=True)
class Dump:
    """What is known of the process without a debugger. `file` is the core file."""

    file: Path
    pid: int
    # The name of each thread by its id, where it is known.
    threads: Mapping[int, str]
    mappings: Sequence[FileMapping]
    # By their paths in the process. The program comes first.
    binaries: Mapping[Path, LoadedBinary]
    memory: Memory
    fault: Fault | None = None
    # What makes it incomplete, in words for the user.
    warnings: Sequence[str] = ()

    def unreadable(self, paths: Iterable[Path], *, is_core: bool) -> list[str]:
        """A warning for each of these binaries that cannot be read."""
        fix = "put the one that ran beside the core file" if is_core else "restart the process, or run devenv as root"
        problems = ((path, self.binaries[path].problem) for path in paths)
        return [
            f"{str(path).removesuffix(DELETED)} {problem}, so its frames have no names; {fix}"
            for path, problem in problems
            if problem
        ]


class Pieces:
    """Memory that is kept in pieces, each given by its address."""

    def __init__(self, pieces: Mapping[int, bytes | memoryview]) -> None:
        self._pieces = pieces
        self._starts = sorted(pieces)

    def read(self, address: int, size: int) -> bytes:
        content = b""
        while len(content) < size:
            position = address + len(content)
            index = bisect.bisect_right(self._starts, position) - 1
            part = b""
            if index >= 0:
                offset = position - self._starts[index]
                part = bytes(self._pieces[self._starts[index]][offset : offset + size - len(content)])
            if not part:
                raise Unreadable(f"cannot read {position:#x}")
            content += part
        return content

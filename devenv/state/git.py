"""Asks git about a workspace's checkout, and keeps a block of lines in its local list of excluded files."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from devenv import process
from devenv.files import write_atomic

_SPECIAL = re.compile(r"[\\*?\[ ]")


def _ask(root: Path, *args: str) -> process.Completed:
    return process.ask(process.Command(("git", "--no-optional-locks", *args), root))


def pattern_for(path: str) -> str:
    """The pattern that matches only this path. No pattern can hold a line break."""
    return _SPECIAL.sub(r"\\\g<0>", path).replace("\n", "?")


@dataclass(frozen=True)
class Checkout:
    """A workspace in a git checkout. `prefix` leads from the checkout's top to `root`. Paths are from `root`."""

    root: Path
    prefix: str
    exclude_file: Path
    # The name of its worktree. All of a repository's worktrees share the file.
    worktree: str

    @classmethod
    def of(cls, root: Path) -> "Checkout | None":
        """None if the workspace is in no checkout, or git is not installed."""
        if shutil.which("git") is None:
            return None
        answer = _ask(root, "rev-parse", "--show-prefix", "--git-path", "info/exclude", "--absolute-git-dir")
        if not answer.ok:
            return None
        prefix, exclude_file, git_folder = answer.output.split("\n")[-4:-1]
        return cls(root, prefix, root / exclude_file, os.path.basename(git_folder))

    def _files(self, *options: str) -> set[str]:
        return set(_ask(self.root, "ls-files", "-z", *options).output.split("\0")[:-1])

    def tracked(self) -> set[str]:
        return self._files()

    def modified(self) -> set[str]:
        return self._files("--modified")

    def untracked(self) -> set[str]:
        """The files that are neither tracked nor ignored."""
        return self._files("--others", "--exclude-standard")

    def ignores(self, path: str) -> bool:
        return _ask(self.root, "check-ignore", "--quiet", path).ok

    def exclude(self, patterns: Iterable[str]) -> None:
        """Add patterns, each from `root`, to this workspace's block."""
        others, block = self._read_excluded()
        lines = sorted({*block, *(f"/{pattern_for(self.prefix)}{pattern}" for pattern in patterns)})
        self._write_excluded([*others, self._marker("begin"), *lines, self._marker("end")])

    def stop_excluding(self) -> None:
        """Remove this workspace's block."""
        self._write_excluded(self._read_excluded()[0])

    def _marker(self, word: str) -> str:
        return f"# devenv up --private: {word} {self.worktree} /{self.prefix}"

    def _read_excluded(self) -> tuple[list[str], list[str]]:
        """The lines outside the block, and those in it."""
        text = os.fsdecode(self.exclude_file.read_bytes()) if self.exclude_file.is_file() else ""
        lines = text.removesuffix("\n").split("\n") if text else []
        begin, end = self._marker("begin"), self._marker("end")
        if begin not in lines or end not in lines[lines.index(begin) :]:
            return [line for line in lines if line not in (begin, end)], []
        first = lines.index(begin)
        last = lines.index(end, first)
        return [*lines[:first], *lines[last + 1 :]], lines[first + 1 : last]

    def _write_excluded(self, lines: list[str]) -> None:
        write_atomic(self.exclude_file, "".join(f"{line}\n" for line in lines), follow_links=True)

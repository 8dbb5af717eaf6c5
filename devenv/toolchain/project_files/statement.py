"""What one of a project's files says about its environment."""

from dataclasses import dataclass, field
from pathlib import Path

from devenv.config.uv_settings import Source
from devenv.config.variables import WORKSPACE
from devenv.files import value_digest
from devenv.progress import count


@dataclass(frozen=True)
class Pin:
    """A package in the project's own lock."""

    name: str
    version: str = ""
    # Set if it does not come from an index.
    url: str = ""
    # For a git commit: the source that was asked for, with its tag or branch. Empty if the lock does not say.
    asked: str = ""
    # It applies where any of these holds, or everywhere if there is none.
    markers: tuple[str, ...] = ()
    sha256: tuple[str, ...] = ()


@dataclass
class Statement:
    """What one file states. Most kinds of file fill in only a few of the fields."""

    file: Path
    # The part of the file, if only that was read.
    part: str = ""
    # A specifier such as `==3.11.*`.
    python: str = ""
    is_free_threaded: bool = False
    channels: list[str] = field(default_factory=list)
    conda: list[str] = field(default_factory=list)
    # The least that a machine has, as pixi's `system-requirements` says.
    glibc: str = ""
    cuda: str = ""
    requirements: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    # pip's options that name indexes, as uv's arguments.
    index_options: list[str] = field(default_factory=list)
    # The other files that it names.
    included: list[Path] = field(default_factory=list)
    # What devenv cannot use, each with the reason.
    skipped: list[str] = field(default_factory=list)

    def python_digest(self, root: Path) -> str:
        """A digest of what it says about Python packages, which is the same in every checkout."""
        stated = repr((self.requirements, self.constraints, self.pins, self.index_options))
        stated += "".join(f"{source.package} {source.index}" for source in self.sources)
        return value_digest(portable(stated, root))

    @property
    def summary(self) -> str:
        """What devenv takes from it, in words. Empty if nothing."""
        amounts = {
            "conda package": len(self.conda),
            "requirement": len(self.requirements),
            "pinned version": len(self.pins) + len(self.constraints),
        }
        parts = [count(number, noun) for noun, number in amounts.items() if number]
        return " and ".join(parts)


def portable(text: str, root: Path) -> str:
    """A text in which each `file:` address is relative to the workspace, so that it names no path of this machine."""
    for depth, folder in enumerate((root, *root.parents[:-1])):
        text = text.replace(f"{folder.as_uri()}/", f"{WORKSPACE}/{'../' * depth}")
    return text

"""Tracks the files that builds leave in the source tree, where all environments and the user's own builds meet."""

from collections.abc import Collection, Iterable
from pathlib import Path

from pydantic import BaseModel

from devenv import records
from devenv.binaries.elf import Binary
from devenv.build import backup
from devenv.build.journal import Journal
from devenv.config.tree import is_library
from devenv.config.workspace import STATE
from devenv.files import display_path, file_digest
from devenv.inputs.paths import is_within
from devenv.inputs.stamps import stamp
from devenv.progress import Progress

# For a module with this ending, those that Python would import in its place.
_PREFERRED_ENDINGS = {"so": ("cpython-*.so", "abi3.so"), "abi3.so": ("cpython-*.so",)}


class InTreeOutputs(BaseModel, frozen=True, defer_build=True):
    """The hashes of what the compiler wrapper has made in any environment, by path from the root."""

    files: dict[str, str] = {}


def _record_path(root: Path) -> Path:
    return root / STATE / "in-tree.json"


def _built_digests(root: Path) -> dict[str, str]:
    return (records.load(InTreeOutputs, _record_path(root)) or InTreeOutputs()).files


def is_ours(root: Path, path: Path) -> bool:
    """Whether a file is as the build of any environment left it."""
    digest = _built_digests(root).get(display_path(path, root))
    return bool(digest) and file_digest(path) == digest


def remove_ours(root: Path, *, keep: Collection[Path] = ()) -> list[str]:
    """Remove the files that are still as devenv's builds left them, except those that resolve to one in `keep`."""
    same = [name for name, digest in _built_digests(root).items() if digest and file_digest(root / name) == digest]
    # A build links one name of a library to another. A link to a copy somewhere else is the user's.
    files = {(root / name).resolve() for name in same if not (root / name).is_symlink()}
    state = (root / STATE).resolve()
    # All are resolved before any is removed, since one link may lead through another.
    targets = {name: (root / name).resolve() for name in same}
    removed = [
        name
        for name, target in targets.items()
        if target not in keep and (target in files or target.is_relative_to(state / "envs"))
    ]
    for name in removed:
        (root / name).unlink(missing_ok=True)
    return removed


class LibraryGuard:
    """Saves the user's own libraries before a build, and records afterwards what the build wrote in the source tree."""

    def __init__(self, root: Path, files: Iterable[Path], progress: Progress, *, at_risk: bool) -> None:
        self.root = root
        self.progress = progress
        self.stamps = {file: stamp(file) for file in files if is_library(file)}
        self.foreign = backup.save(root / STATE, self.stamps, _built_digests(root).values()) if at_risk else []

    def finish(self, files: Iterable[Path], journal: Journal) -> list[Path]:
        """Call this after the build, whether or not it succeeded. Returns the libraries that it wrote."""
        written = [file for file in files if is_library(file) and stamp(file) != self.stamps.get(file)]
        units = journal.units()
        compiled = {name for unit in units for name in (unit.source, unit.compiled_as)}
        made = {path: file_digest(path) for path in written if compiled & {unit.source for unit in Binary(path).units}}
        for library in made:
            self._remove_shadowing_modules(library, made)
        made = {**{unit.output: unit.output_digest for unit in units}, **journal.linked(), **made}
        inside = {
            display_path(path, self.root): digest
            for path, digest in made.items()
            if is_within(path, self.root) and not is_within(path, self.root / STATE) and path.exists()
        }
        records.save(InTreeOutputs(files=_built_digests(self.root) | inside), _record_path(self.root))
        for library in self.foreign:
            if copy := backup.keep_if_replaced(self.root / STATE, library):
                self.progress.note(
                    f"{display_path(library, self.root)} was not built by devenv;"
                    f" it is kept as {display_path(copy, self.root)}, and `devenv clean` puts it back"
                )
        return written

    def _remove_shadowing_modules(self, library: Path, made: Iterable[Path]) -> None:
        """Remove the older modules that Python would import in place of this one, if they are devenv's or are saved."""
        name, _, ending = library.name.partition(".")
        patterns = _PREFERRED_ENDINGS.get(ending, ())
        for other in (path for pattern in patterns for path in library.parent.glob(f"{name}.{pattern}")):
            is_ours = not other.is_symlink() and file_digest(other) in _built_digests(self.root).values()
            if (is_ours or other in self.foreign) and other not in made:
                other.unlink()

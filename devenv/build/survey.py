"""Works out a build's inputs when it has ended, from the journal and from what its tools said that they read."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.build import inputs
from devenv.build.inputs import Inputs
from devenv.build.journal import Link, Unit
from devenv.config.plan import Plan
from devenv.inputs import fileset
from devenv.inputs.fileset import UNKNOWN, UNREAD, FileSet
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import STATE
from devenv.inputs.stamps import stamp

_SCRIPTS = ("CMakeLists.txt", ".cmake", "meson.build", "Makefile", "makefile", ".mk", ".sh", "setup.py")
_NO_DATA = re.compile(r".*\.(py|pyi|pyx|pxd|pxi|o|a|d|so[.\d]*|log|gch|pch)")


def _named_in(build_files: Iterable[str], files: Iterable[Path]) -> list[Path]:
    """The project's data files that a build script names. CMake and Make do not tell which of those they read."""
    scripts = (Path(path) for path in build_files if path.endswith(_SCRIPTS) and os.path.isfile(path))
    words = {word for script in scripts for word in re.findall(r"[\w.+-]+", script.read_text(errors="replace"))}
    named = (file for file in files if file.name in words and not inputs.is_compiled(file.name))
    data = (file for file in named if not (_NO_DATA.fullmatch(file.name) or inputs.is_document(file.name)))
    return [file for file in data if file.is_file() and (file.suffix or not os.access(file, os.X_OK))]


@dataclass(frozen=True)
class Survey:
    """`earlier` are the last build's inputs, and `present_before` the project's files when this one began."""

    plan: Plan
    earlier: FileSet
    present_before: frozenset[str]

    def _is_gone_with_the_build(self, path: str) -> bool:
        """Whether a file that a tool read was one of the build's temporary ones."""
        return not os.path.exists(path) and path not in self.present_before and path not in self.earlier

    def has_changed(self, sources: Mapping[Path, str]) -> bool:
        """Whether any of a binary's sources differs from the hash that it was compiled with."""
        read = self._as_read([{str(path): digest for path, digest in sources.items() if digest}])
        return any(digest == UNKNOWN for _, digest in read.values())

    def _as_read(self, readings: Iterable[Mapping[str, str]]) -> FileSet:
        """The files with the hashes that they had when they were read. One that has changed since gets none."""
        found: FileSet = {}
        for path, digest in {pair for reading in readings for pair in reading.items()}:
            if digest and self._is_gone_with_the_build(path):
                continue
            now = found.get(path) or fileset.snapshot(path, self.earlier)
            found[path] = now if now[1] == digest else ("", UNKNOWN)
        return dict(sorted(found.items()))

    def build_files(self, files: Iterable[Path]) -> FileSet:
        """The project's files that may shape a binary, as they are now."""
        paths = (path for path in map(str, files) if inputs.can_shape_a_binary(self.plan, path))
        return {path: fileset.snapshot(path, self.earlier) for path in paths}

    def inputs(
        self,
        *,
        files: list[Path],
        in_binaries: list[Mapping[str, str]],
        units: list[Unit],
        for_any_binary: list[Mapping[str, str]],
        links: list[Link],
        read_by_tools: Iterable[Path],
        unrecorded: Iterable[str],
    ) -> Inputs:
        """`in_binaries` has each binary's sources, and `for_any_binary` those of precompiled headers and generators."""
        compiled = self._as_read(in_binaries)
        # A library that the build links or rewrites after another has used it is no input.
        made = {str(link.output.resolve()) for link in links}
        given = ({p: d for p, d in link.inputs.items() if os.path.realpath(p) not in made} for link in links)
        build_files = {path: state for path, state in self.build_files(files).items() if path not in compiled}
        read = (*read_by_tools, *_named_in(build_files, files))
        shared = {
            **build_files,
            **{str(path): fileset.snapshot(str(path), self.earlier) for path in read},
            **self._as_read((*given, *for_any_binary)),
        }
        sources = (path for path in compiled if inputs.is_source(path) and f"/{STATE}/" not in path)
        source_folders = sorted(set(map(os.path.dirname, sources)))
        present = inputs.candidates(self.plan, files, source_folders)
        rest = [path for path in present if path not in compiled and path not in shared]
        header_folders = sorted({folder for unit in units for folder in unit.folders})
        header_names = frozenset[str]().union(*(unit.names for unit in units))
        unrecorded = sorted(set(unrecorded))
        # A change to one of these makes binaries stale only if any may have been read, and only then needs a hash.
        is_opaque = self.plan.settings.build.command or unrecorded
        unread = {
            path: fileset.snapshot(path, self.earlier) if is_opaque else (stamp(path), UNREAD)
            for path in rest
            if not path.endswith(".py") and stamp(path)
        }
        return Inputs(
            compiled=compiled,
            shared=shared,
            unread=unread,
            modules=frozenset(path for path in rest if path.endswith(".py") or not stamp(path)),
            tables={path: inputs.build_tables(path) for path in shared if path.endswith("/pyproject.toml")},
            source_folders=tuple(source_folders),
            header_folders=tuple(header_folders),
            header_names=header_names,
            namesakes=HeaderSearch().namesakes(header_folders, header_names),
            unrecorded=tuple(unrecorded),
        )

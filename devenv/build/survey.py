"""Works out a build's inputs when it has ended, from the journal and from what its tools said that they read."""

import os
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
from devenv.inputs.paths import STATE, is_users
from devenv.inputs.stamps import stamp


@dataclass(frozen=True)
class Survey:
    """`earlier` are files as they were before the build, which saves reading them again."""

    plan: Plan
    earlier: FileSet

    def _is_gone_with_the_build(self, path: str) -> bool:
        """Whether a file that a tool read was one of the build's temporary ones."""
        roots = (self.plan.root, *(project.folder for project in self.plan.projects))
        return not os.path.exists(path) and not is_users(path, *roots)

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
        other_units: list[Unit],
        links: list[Link],
        read_by_tools: Iterable[Path],
        unrecorded: Iterable[str],
    ) -> Inputs:
        """`in_binaries` has each binary's sources. `other_units` are in none by name, as a precompiled header is."""
        compiled = self._as_read(in_binaries)
        # A library that the build links or rewrites after another has used it is no input.
        made = {str(link.output.resolve()) for link in links}
        given = ({p: d for p, d in link.inputs.items() if os.path.realpath(p) not in made} for link in links)
        shared = {
            **{path: state for path, state in self.build_files(files).items() if path not in compiled},
            **{str(path): fileset.snapshot(str(path), self.earlier) for path in read_by_tools},
            **self._as_read((*given, *(unit.depends for unit in other_units))),
        }
        sources = (path for path in compiled if inputs.is_source(path) and f"/{STATE}/" not in path)
        source_folders = sorted(set(map(os.path.dirname, sources)))
        present = inputs.candidates(self.plan, files, source_folders)
        rest = [path for path in present if path not in compiled and path not in shared]
        header_folders = sorted({folder for unit in units for folder in unit.folders})
        header_names = frozenset[str]().union(*(unit.names for unit in units))
        return Inputs(
            compiled=compiled,
            shared=shared,
            unread={path: (stamp(path), UNREAD) for path in rest if not path.endswith(".py") and stamp(path)},
            modules=frozenset(path for path in rest if path.endswith(".py") or not stamp(path)),
            tables={path: inputs.build_tables(path) for path in shared if path.endswith("/pyproject.toml")},
            source_folders=tuple(source_folders),
            header_folders=tuple(header_folders),
            header_names=header_names,
            namesakes=HeaderSearch().namesakes(header_folders, header_names),
            unrecorded=tuple(sorted(set(unrecorded))),
        )

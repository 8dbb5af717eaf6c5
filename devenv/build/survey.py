"""Collects a finished build's inputs, from the journal and from what its tools say that they read."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv import languages
from devenv.build import inputs
from devenv.build.inputs import Inputs
from devenv.build.journal import Link, Unit
from devenv.config.plan import Plan
from devenv.inputs import fileset
from devenv.inputs.fileset import UNKNOWN, UNREAD, FileSet
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import STATE
from devenv.inputs.stamps import stamp

_BUILD_SCRIPTS = (
    "CMakeLists.txt",
    ".cmake",
    "meson.build",
    "Makefile",
    "makefile",
    ".mk",
    ".sh",
    "setup.py",
    "build.rs",
)
_FILE_NAME = re.compile(r"[\w.+-]+")
_PYTHON_SUFFIXES = (*languages.PYTHON.sources, ".pyi", *languages.CYTHON.suffixes)
_BUILD_OUTPUT = re.compile(r".*\.(o|a|d|so[.\d]*|log|gch|pch)")

# Files that something read, each with the hash that it had then.
Hashes = Mapping[str, str]


@dataclass(frozen=True)
class Survey:
    """Collects the inputs of one build. Make it before the build starts."""

    plan: Plan
    # The last build's inputs, which save hashing the files that have not changed.
    earlier: FileSet
    # The project's files when this build began.
    present_before: frozenset[str]

    def has_changed(self, sources: Mapping[Path, str]) -> bool:
        """Whether any of a binary's sources differs from the hash that it was compiled with."""
        snapshots = self._as_read([{str(path): digest for path, digest in sources.items() if digest}])
        return any(digest == UNKNOWN for _stamp, digest in snapshots.values())

    def build_files(self, files: Iterable[Path]) -> FileSet:
        """Snapshots of the project's files that may shape a binary, as they are now."""
        return self._snapshots(path for path in map(str, files) if inputs.can_shape_a_binary(self.plan, path))

    def inputs(
        self,
        *,
        files: list[Path],
        in_binaries: list[Hashes],
        units: list[Unit],
        for_any_binary: list[Hashes],
        links: list[Link],
        read_by_tools: Iterable[Path],
        unrecorded: Iterable[str],
    ) -> Inputs:
        """The inputs of the build that has just ended. `files` are the project's own files now.

        `in_binaries` has each binary's sources, and `for_any_binary` those of precompiled headers and code generators.
        """
        compiled = self._as_read(in_binaries)
        build_files = {path: snapshot for path, snapshot in self.build_files(files).items() if path not in compiled}
        shared = {
            **build_files,
            **self._snapshots(map(str, (*read_by_tools, *_data_files_named_in(build_files, files)))),
            **self._as_read((*_link_inputs(links), *for_any_binary)),
        }

        sources = (path for path in compiled if inputs.is_source(path) and f"/{STATE}/" not in path)
        source_folders = sorted(set(map(os.path.dirname, sources)))
        unrecorded = sorted(set(unrecorded))
        any_source_counts = inputs.may_have_read_any_source(self.plan, unrecorded)
        unread: FileSet = {}
        modules = set()
        for path in inputs.candidates(self.plan, files, source_folders):
            if path in compiled or path in shared:
                continue
            # Like a module, a broken link counts only by its name.
            if inputs.is_module(path) or not (current_stamp := stamp(path)):
                modules.add(path)
            elif any_source_counts:
                unread[path] = fileset.snapshot(path, self.earlier)
            else:
                # A change to it makes no binary stale, so it needs no hash.
                unread[path] = (current_stamp, UNREAD)

        header_folders = sorted({folder for unit in units for folder in unit.folders})
        header_names = frozenset[str]().union(*(unit.names for unit in units))
        return Inputs(
            compiled=compiled,
            shared=shared,
            unread=unread,
            modules=frozenset(modules),
            tables={path: inputs.build_tables(path) for path in shared if path.endswith("/pyproject.toml")},
            source_folders=tuple(source_folders),
            header_folders=tuple(header_folders),
            header_names=header_names,
            namesakes=HeaderSearch().namesakes(header_folders, header_names),
            unrecorded=tuple(unrecorded),
        )

    def _snapshots(self, paths: Iterable[str]) -> FileSet:
        return {path: fileset.snapshot(path, self.earlier) for path in paths}

    def _as_read(self, readings: Iterable[Hashes]) -> FileSet:
        """Snapshots of files as they were read. One that has changed since, or between two readings, is `UNKNOWN`."""
        found: FileSet = {}
        for path, digest_then in {pair for reading in readings for pair in reading.items()}:
            if digest_then and self._was_temporary(path):
                continue
            stamp_now, digest_now = found.get(path) or fileset.snapshot(path, self.earlier)
            if digest_now == digest_then:
                found[path] = (stamp_now, digest_now)
            else:
                found[path] = ("", UNKNOWN)
        return dict(sorted(found.items()))

    def _was_temporary(self, path: str) -> bool:
        """Whether a file that a tool read came and went during the build."""
        return not os.path.exists(path) and path not in self.present_before and path not in self.earlier


def _link_inputs(links: list[Link]) -> list[Hashes]:
    """What each link was given, without the libraries that the build itself links, perhaps after they were used."""
    outputs = {str(link.output.resolve()) for link in links}
    return [
        {path: digest for path, digest in link.inputs.items() if os.path.realpath(path) not in outputs}
        for link in links
    ]


def _data_files_named_in(build_files: Iterable[str], files: Iterable[Path]) -> list[Path]:
    """The project's data files that a build script names. CMake and Make do not tell which of those they read."""
    names: set[str] = set()
    for path in build_files:
        if path.endswith(_BUILD_SCRIPTS) and os.path.isfile(path):
            names.update(_FILE_NAME.findall(Path(path).read_text(errors="replace")))
    return [file for file in files if file.name in names and _is_data(file)]


def _is_data(file: Path) -> bool:
    """Whether a file is not code, a document, or something that a build makes."""
    name = file.name
    if inputs.is_compiled(name) or name.endswith(_PYTHON_SUFFIXES) or inputs.is_document(name):
        return False
    if _BUILD_OUTPUT.fullmatch(name) or not file.is_file():
        return False
    is_program = not file.suffix and os.access(file, os.X_OK)
    return not is_program

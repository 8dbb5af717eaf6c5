"""The model of a build's inputs. `build`, `verify`, `status`, `run` and the fast path all ask it what has changed."""

import enum
import fnmatch
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from devenv.config import tree
from devenv.config.plan import Plan
from devenv.files import value_digest
from devenv.inputs import fileset
from devenv.inputs.fileset import FileSet
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import STATE, is_within
from devenv.inputs.tree import entries
from devenv.languages import SOURCE_SUFFIXES

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tcc", ".cuh")
_OTHER_SUFFIXES = (
    *(".def", ".f", ".f90", ".pyx", ".pxd", ".pxi"),
    *(".in", ".tp", ".src", ".i", ".l", ".y", ".proto", ".cmake", ".mk"),
)
_CONFIGURATION = ("pyproject.toml", "CMakeLists.txt", "meson.build", "meson.options", "meson_options.txt")
_BUILD_FILES = (
    *_CONFIGURATION,
    *("setup.py", "setup.cfg", "build.py", "hatch_build.py", "pdm_build.py", "Makefile", "makefile", "GNUmakefile"),
)
# A new file with one of these endings may be built without being named anywhere.
BUILT_ENDINGS = (*SOURCE_SUFFIXES, *_OTHER_SUFFIXES, *_BUILD_FILES)
_DOCUMENT = re.compile(
    r"(?i)(readme|licen[cs]e|changes|changelog|history|news|authors|requirements).*(?<!\.py)|.*\.(md|rst)"
)
# The tables of pyproject.toml that no build reads. devenv's own settings are compared by their meaning.
_OTHER_TOOLS = (
    *("devenv", "ruff", "mypy", "pyright", "pylint", "black", "isort", "codespell"),
    *("pytest", "coverage", "tox", "cibuildwheel", "towncrier"),
)


class Reach(enum.Enum):
    """What a change can make old."""

    NOTHING = enum.auto()
    ITS_BINARIES = enum.auto()
    EVERY_BINARY = enum.auto()
    EVERY_PROGRAM = enum.auto()


@dataclass(frozen=True)
class Change:
    """A reason to build. It is to the file at `path`, or else `reason` says what it is.

    It `is_edit` if the build tool needs no help with it: a compiled file was edited, and neither added nor removed.
    """

    reach: Reach
    path: str = ""
    reason: str = ""
    is_edit: bool = False


def own_files(plan: Plan) -> list[Path]:
    outside = {project.folder for project in plan.projects if not is_within(project.folder, plan.root)}
    return [file for folder in (plan.root, *sorted(outside)) for file in tree.walk(folder)]


def is_source(path: str) -> bool:
    return path.endswith(SOURCE_SUFFIXES)


def is_compiled(path: str) -> bool:
    return path.endswith((*SOURCE_SUFFIXES, *_HEADER_SUFFIXES))


def is_document(name: str) -> bool:
    """Whether a file goes, at most, into a package's description or its list of requirements."""
    return _DOCUMENT.fullmatch(name) is not None


def is_configuration(path: str) -> bool:
    """Whether the file can set an option that CMake or Meson would then keep."""
    return os.path.basename(path) in _CONFIGURATION or path.endswith(".cmake")


def can_shape_a_binary(plan: Plan, path: str) -> bool:
    """Whether a file that no compiler has read may still decide what is built, as a template or a Makefile does."""
    name = os.path.basename(path)
    if name == "MANIFEST.in" or "requirements" in name:
        return False
    return name in _BUILD_FILES or name.endswith(_OTHER_SUFFIXES) or _is_named_in_settings(plan, path)


def _is_named_in_settings(plan: Plan, path: str) -> bool:
    build = plan.settings.build
    if not (build.watch or build.command):
        return False
    relative = os.path.relpath(path, plan.root)
    scripts = (os.path.normpath(word) for words in build.command for word in words.split())
    return relative in scripts or any(fnmatch.fnmatch(relative, glob) for glob in build.watch)


def candidates(plan: Plan, files: Iterable[Path], source_folders: Iterable[str]) -> list[str]:
    """The files that a build may take up: the project's, and those beside its sources wherever they are."""
    beside = (entry.path for folder in source_folders for entry in entries(folder) if is_compiled(entry.name))
    paths = dict.fromkeys((*map(str, files), *beside))
    return [path for path in paths if path.endswith(".py") or is_compiled(path) or can_shape_a_binary(plan, path)]


def build_tables(path: str) -> str:
    """A hash of a pyproject.toml, less what only other tools read. Empty if it cannot be read."""
    try:
        content = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        tools = {name: table for name, table in content.get("tool", {}).items() if name not in _OTHER_TOOLS}
    except (OSError, ValueError, RecursionError, AttributeError):
        return ""
    return value_digest([content.get("build-system"), content.get("project"), tools])


class Inputs(BaseModel, frozen=True):
    """All that the last build depended on, as it was then."""

    # What compilers read. Each binary lists those that are its own.
    compiled: FileSet = {}
    # What any binary may depend on: build files, scripts, templates, and what was given to a link.
    shared: FileSet = {}
    # The project's sources and headers that nothing is known to have read.
    unread: FileSet = {}
    # Editable installs list modules, but read them from the source tree, so only their names count.
    modules: frozenset[str] = frozenset()
    # For each pyproject.toml, its `build_tables`.
    tables: dict[str, str] = {}
    # The folders of the compiled sources, where a pattern may find a new one.
    source_folders: tuple[str, ...] = ()
    # Every compile's search for headers, taken together.
    header_folders: tuple[str, ...] = ()
    header_names: frozenset[str] = frozenset()
    namesakes: dict[str, str] = {}
    # Sources, objects and binaries whose compile did not say what it read.
    unrecorded: tuple[str, ...] = ()

    def changes(self, plan: Plan, files: Iterable[Path]) -> Iterator[Change]:
        """`files` are the project's own files now."""
        for path in fileset.changed(self.shared):
            is_for_others = self.tables.get(path) and self.tables[path] == build_tables(path)
            yield Change(Reach.NOTHING if is_for_others else Reach.EVERY_BINARY, path, is_edit=self._is_edit(path))
        for path in fileset.changed(self.compiled):
            yield Change(Reach.ITS_BINARIES, path, is_edit=self._is_edit(path))
        is_opaque = self.is_opaque(plan)
        for path in fileset.changed(self.unread):
            yield Change(Reach.EVERY_BINARY if is_opaque else Reach.NOTHING, path, is_edit=self._is_edit(path))

        namesakes = HeaderSearch().namesakes(self.header_folders, self.header_names)
        for path in sorted({path for path, _ in namesakes.items() ^ self.namesakes.items()}):
            # A header that is gone shows among the compiled files, with the binaries that it belonged to.
            if path in namesakes or path not in self.compiled:
                yield Change(Reach.EVERY_BINARY, path)

        present = candidates(plan, files, self.source_folders)
        known = self.compiled.keys() | self.shared.keys() | self.unread.keys() | self.modules
        for path in (path for path in present if path not in known):
            is_built = is_source(path) or can_shape_a_binary(plan, path)
            yield Change(Reach.EVERY_BINARY if is_built or (is_opaque and is_compiled(path)) else Reach.NOTHING, path)
        yield from (Change(Reach.NOTHING, path) for path in sorted(self.modules.difference(present)))

    def is_opaque(self, plan: Plan) -> bool:
        """Whether any source may have been read: by a command of the user's, or by a compile that went unrecorded."""
        return bool(plan.settings.build.command or self.unrecorded)

    def _is_edit(self, path: str) -> bool:
        return is_compiled(path) and os.path.exists(path)

    def folders(self) -> list[str]:
        """Those where a new file could alter a binary, but for the build's own."""
        search = HeaderSearch()
        search.namesakes(self.header_folders, self.header_names)
        holding = (os.path.dirname(path) for path in self.shared if os.path.basename(path) in _BUILD_FILES)
        return sorted(
            folder for folder in {*search.listed, *self.source_folders, *holding} if f"/{STATE}/" not in folder
        )

"""The model of a build's inputs. `build`, `verify`, `status`, `run` and the fast path all ask it what has changed."""

import enum
import fnmatch
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import tomli
from pydantic import BaseModel

from devenv import languages
from devenv.config import tree
from devenv.config.plan import Plan
from devenv.files import value_digest
from devenv.inputs import fileset
from devenv.inputs.fileset import FileSet
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import STATE, is_within
from devenv.inputs.tree import entries
from devenv.log import suppress

# Files that a build reads without the wrapper: other languages' sources, templates, grammars and build scripts.
_INDIRECT_SUFFIXES = (
    *languages.UNWRAPPED_SUFFIXES,
    *(".def", ".in", ".tp", ".src", ".i", ".l", ".y", ".proto", ".pyf", ".cmake", ".mk"),
)
_CONFIGURATION_FILES = ("pyproject.toml", "CMakeLists.txt", "meson.build", "meson.options", "meson_options.txt")
_BUILD_FILES = (
    *_CONFIGURATION_FILES,
    *("setup.py", "setup.cfg", "build.py", "hatch_build.py", "pdm_build.py", "Makefile", "makefile", "GNUmakefile"),
    *("Cargo.toml", "Cargo.lock", "build.rs"),
)
# A new file with one of these endings may be built without being named anywhere.
BUILT_ENDINGS = (*languages.SOURCE_SUFFIXES, *_INDIRECT_SUFFIXES, *_BUILD_FILES)
_DOCUMENT = re.compile(
    r"(?i)(readme|licen[cs]e|changes|changelog|history|news|authors|requirements).*(?<!\.py)|.*\.(md|rst)"
)
# The tables of pyproject.toml that no build reads. devenv's own settings are compared by their meaning.
_OTHER_TOOLS = (
    *("devenv", "ruff", "mypy", "pyright", "pylint", "black", "isort", "codespell"),
    *("pytest", "coverage", "tox", "cibuildwheel", "towncrier", "uv", "pixi"),
)
_REQUIREMENT_KEYS = ("dependencies", "optional-dependencies")


class Reach(enum.Enum):
    """What a change makes stale."""

    # A build is due, but what was built still stands.
    NOTHING = enum.auto()
    # The binaries that were compiled from the file.
    ITS_BINARIES = enum.auto()
    EVERY_BINARY = enum.auto()
    # Every check, even one in Python code.
    EVERY_PROGRAM = enum.auto()


@dataclass(frozen=True)
class Change:
    """A reason to build."""

    reach: Reach
    # The file that changed. If it is not a file that changed, `reason` says what did.
    path: str = ""
    reason: str = ""
    # Whether a compiled file was edited, and neither added nor removed. The build tool needs no help with that.
    is_edit: bool = False


def own_files(plan: Plan) -> list[Path]:
    """The files of the workspace, and of the projects that lie outside it."""
    outside = {project.folder for project in plan.projects if not is_within(project.folder, plan.root)}
    return [file for folder in (plan.root, *sorted(outside)) for file in tree.walk(folder)]


def is_source(path: str) -> bool:
    """Whether a file is of a kind that is given to a wrapped compiler."""
    return path.endswith(languages.SOURCE_SUFFIXES)


def is_compiled(path: str) -> bool:
    """Whether a file is a source, or of a kind that sources include."""
    return path.endswith(languages.COMPILED_SUFFIXES)


def is_module(path: str) -> bool:
    """Whether a file is a Python module."""
    return path.endswith(languages.PYTHON.sources)


def is_document(name: str) -> bool:
    """Whether a file goes, at most, into a package's description or its list of requirements."""
    return _DOCUMENT.fullmatch(name) is not None


def is_configuration(path: str) -> bool:
    """Whether the file can set an option that CMake or Meson would then keep."""
    return os.path.basename(path) in _CONFIGURATION_FILES or path.endswith(".cmake")


def can_shape_a_binary(plan: Plan, path: str) -> bool:
    """Whether a file that no compiler has read may still decide what is built, as a template or a Makefile does."""
    name = os.path.basename(path)
    if name == "MANIFEST.in" or "requirements" in name:
        return False
    return name in _BUILD_FILES or name.endswith(_INDIRECT_SUFFIXES) or _is_named_in_settings(plan, path)


def _is_named_in_settings(plan: Plan, path: str) -> bool:
    """Whether a file is a word of `build.command`, or matches `build.watch`."""
    build = plan.settings.build
    if not (build.watch or build.command):
        return False
    relative = os.path.relpath(path, plan.root)
    words = (os.path.normpath(word) for argument in build.command for word in argument.split())
    return relative in words or any(fnmatch.fnmatch(relative, glob) for glob in build.watch)


def candidates(plan: Plan, files: Iterable[Path], source_folders: Iterable[str]) -> list[str]:
    """The files that a build might use, among the project's `files` and those beside its sources, wherever they are."""
    beside = (entry.path for folder in source_folders for entry in entries(folder) if is_compiled(entry.name))
    paths = dict.fromkeys((*map(str, files), *beside))
    return [path for path in paths if is_module(path) or is_compiled(path) or can_shape_a_binary(plan, path)]


def build_tables(path: str) -> str:
    """A hash of a pyproject.toml without its requirements and other tools' tables. Empty if it cannot be read."""
    with suppress(OSError, ValueError, RecursionError, AttributeError):
        content = tomli.loads(Path(path).read_text(encoding="utf-8-sig"))
        tools = {name: table for name, table in content.get("tool", {}).items() if name not in _OTHER_TOOLS}
        project = {key: value for key, value in content.get("project", {}).items() if key not in _REQUIREMENT_KEYS}
        return value_digest([content.get("build-system"), project, tools])
    return ""


def may_have_read_any_source(plan: Plan, unrecorded: Collection[str]) -> bool:
    """Whether a build ran something whose reads are unknown: a command of the user's, or an `unrecorded` compile."""
    return bool(plan.settings.build.command or unrecorded)


def _file_change(reach: Reach, path: str) -> Change:
    """The change to a recorded file that was edited or removed."""
    return Change(reach, path, is_edit=is_compiled(path) and os.path.exists(path))


class Inputs(BaseModel, frozen=True, defer_build=True):
    """Everything that the last build depended on, as it was then."""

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
    # The folders of the compiled sources, where a glob may find a new one.
    source_folders: tuple[str, ...] = ()
    # Every compile's search for headers, taken together.
    header_folders: tuple[str, ...] = ()
    header_names: frozenset[str] = frozenset()
    namesakes: dict[str, str] = {}
    # Sources, objects and binaries whose compile did not say what it read.
    unrecorded: tuple[str, ...] = ()

    def changes(self, plan: Plan, files: Iterable[Path]) -> Iterator[Change]:
        """Every difference between these inputs and the disk. `files` are the project's own files now."""
        any_source_counts = may_have_read_any_source(plan, self.unrecorded)
        for path in fileset.changed(self.shared):
            if self.tables.get(path) and self.tables[path] == build_tables(path):
                yield _file_change(Reach.NOTHING, path)
            else:
                yield _file_change(Reach.EVERY_BINARY, path)
        for path in fileset.changed(self.compiled):
            yield _file_change(Reach.ITS_BINARIES, path)
        for path in fileset.changed(self.unread):
            yield _file_change(Reach.EVERY_BINARY if any_source_counts else Reach.NOTHING, path)
        yield from self._header_search_changes()

        present = candidates(plan, files, self.source_folders)
        known = self.compiled.keys() | self.shared.keys() | self.unread.keys() | self.modules
        for path in present:
            if path in known:
                continue
            if is_source(path) or can_shape_a_binary(plan, path) or (any_source_counts and is_compiled(path)):
                yield Change(Reach.EVERY_BINARY, path)
            else:
                yield Change(Reach.NOTHING, path)
        for removed_module in sorted(self.modules.difference(present)):
            yield Change(Reach.NOTHING, removed_module)

    def _header_search_changes(self) -> Iterator[Change]:
        """The files that an include could find, and that have appeared, gone, or been pointed elsewhere."""
        namesakes = HeaderSearch().namesakes(self.header_folders, self.header_names)
        for path in sorted({path for path, _real_path in namesakes.items() ^ self.namesakes.items()}):
            # A header that is gone shows among the compiled files, with the binaries that it belonged to.
            if path in namesakes or path not in self.compiled:
                yield Change(Reach.EVERY_BINARY, path)

    def folders(self) -> list[str]:
        """The folders in which a new file could alter a binary, except for those in the state folder."""
        search = HeaderSearch()
        search.namesakes(self.header_folders, self.header_names)
        with_build_files = (os.path.dirname(path) for path in self.shared if os.path.basename(path) in _BUILD_FILES)
        folders = {*search.listed, *self.source_folders, *with_build_files}
        return sorted(folder for folder in folders if f"/{STATE}/" not in folder)

"""Installs a project's wheel so that edits to its Python and data files take effect, whatever kind of wheel it is."""

import importlib.metadata
import json
import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import parse_wheel_filename

from devenv.build.inputs import is_compiled
from devenv.config.tree import is_library
from devenv.config.workspace import Environment
from devenv.files import symlink_atomic, write_atomic
from devenv.toolchain.packages import Uv

_BUILD_OUTPUT_SUFFIXES = (".a", ".cmake", ".pyc", ".pth")


def install(uv: Uv, wheel: Path, folder: Path, sources: Iterable[Path]) -> list[Path]:
    """Install the wheel of the project in `folder`, link its copies to their `sources`, and return its files."""
    files = install_copies(uv, wheel)
    origin = json.dumps({"url": folder.as_uri(), "dir_info": {"editable": True}})
    for file in files:
        if file.name == "METADATA" and file.parent.suffix == ".dist-info":
            write_atomic(file.with_name("direct_url.json"), origin)
    _link_to_sources([file for file in files if file.suffix == ".py" or _is_data(file)], sources)
    return files


def install_copies(uv: Uv, wheel: Path) -> list[Path]:
    """Install a wheel as it is, and return its files."""
    uv.install_wheel(wheel)
    name = parse_wheel_filename(wheel.name)[0]
    site = uv.environment.site_packages
    distribution = next(iter(importlib.metadata.distributions(name=name, path=[str(site)])))
    return [Path(os.path.normpath(site / file)) for file in distribution.files or ()]


def copied_scripts(installed: Iterable[Path], sources: Iterable[Path], folder: Path) -> list[Path]:
    """The sources of the scripts in `folder`. Installing rewrites their first line, so a link cannot replace them."""
    scripts = {file.name: file for file in installed if file.parent == folder and file.is_file()}

    def body(path: Path) -> bytes:
        return path.read_bytes().partition(b"\n")[2]

    same_name = (source for source in sources if source.name in scripts and source.is_file())
    return [source for source in same_name if body(scripts[source.name]).endswith(body(source))]


def add_to_path(environment: Environment, folders: Iterable[Path]) -> None:
    """Put these folders on the environment's `sys.path`, in place of those of an earlier call."""
    lines = "".join(f"{folder}\n" for folder in sorted(set(folders)))
    write_atomic(environment.site_packages / "devenv_built.pth", lines)


def _is_data(file: Path) -> bool:
    """Whether an installed file is one that programs read as they run, and that no build makes."""
    if is_library(file) or is_compiled(file.name) or file.suffix in _BUILD_OUTPUT_SUFFIXES:
        return False
    return file.is_file() and not os.access(file, os.X_OK) and ".dist-info/" not in str(file)


def _link_to_sources(copies: list[Path], sources: Iterable[Path]) -> None:
    """Replace each copy of a source with a link to it.

    CMake's `install(FILES)` and plain wheels copy Python and data files, and an edit would not reach the copy.
    """
    sources_by_name = defaultdict(list)
    for source in sources:
        sources_by_name[source.name].append(source)
    for copy in copies:
        if copy.name in sources_by_name and (original := _original_of(copy, sources_by_name[copy.name])):
            symlink_atomic(copy, original)


def _original_of(copy: Path, same_name: list[Path]) -> Path | None:
    """The source with the copy's content whose path ends most like the copy's. In a tie, the one nearest the top."""
    content = copy.read_bytes()
    identical = [source for source in same_name if source.is_file() and source.read_bytes() == content]
    if not content:
        # Empty files are all alike, so one of those must also be in a folder of the same name.
        identical = [source for source in identical if source.parent.name == copy.parent.name]
    return max(identical, key=lambda source: (_common_ending(source, copy), -len(source.parts)), default=None)


def _common_ending(one: Path, other: Path) -> int:
    """How many parts two paths with the same name share at their ends."""
    return max(size for size in range(1, len(one.parts) + 1) if one.parts[-size:] == other.parts[-size:])

"""Installs a project's wheel so that it is editable in fact, and names the modules that it holds."""

import ast
import importlib.metadata
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.utils import parse_wheel_filename

from devenv.build.inputs import is_compiled
from devenv.config.tree import is_library
from devenv.config.workspace import Environment
from devenv.files import symlink_atomic, write_atomic
from devenv.toolchain.packages import Uv


def install(uv: Uv, wheel: Path, folder: Path, sources: Iterable[Path]) -> list[Path]:
    """Returns the installed files."""
    uv.install_wheel(wheel)
    name = parse_wheel_filename(wheel.name)[0]
    site = uv.environment.site_packages
    distribution = next(iter(importlib.metadata.distributions(name=name, path=[str(site)])))
    files = [Path(os.path.normpath(site / file)) for file in distribution.files or ()]
    origin = json.dumps({"url": folder.as_uri(), "dir_info": {"editable": True}})
    for file in files:
        if file.name == "METADATA" and file.parent.suffix == ".dist-info":
            write_atomic(file.with_name("direct_url.json"), origin)
    _link_to_sources([file for file in files if file.suffix == ".py" or _is_data(file)], sources)
    return files


def copied_scripts(installed: Iterable[Path], sources: Iterable[Path], folder: Path) -> list[Path]:
    """The sources of the scripts in `folder`. Installing rewrites their first line, so no link can stand for them."""
    scripts = {file.name: file for file in installed if file.parent == folder and file.is_file()}

    def body(path: Path) -> bytes:
        return path.read_bytes().partition(b"\n")[2]

    namesakes = (source for source in sources if source.name in scripts and source.is_file())
    return [source for source in namesakes if body(scripts[source.name]).endswith(body(source))]


def _is_data(file: Path) -> bool:
    """Whether an installed file is one that programs read as they run, and that no build makes."""
    is_built = is_library(file) or is_compiled(file.name) or file.suffix in (".a", ".cmake", ".pyc", ".pth")
    return not is_built and file.is_file() and not os.access(file, os.X_OK) and ".dist-info/" not in str(file)


def _link_to_sources(copies: list[Path], sources: Iterable[Path]) -> None:
    """CMake's `install(FILES)` and plain wheels copy Python and data files, and an edit would not reach the copy."""
    namesakes = defaultdict(list)
    for source in sources:
        namesakes[source.name].append(source)
    for copy in (copy for copy in copies if copy.name in namesakes):
        content = copy.read_bytes()
        twins = [source for source in namesakes[copy.name] if source.is_file() and source.read_bytes() == content]
        # Empty files are all alike, so one of those must also be in a folder of the same name.
        twins = [twin for twin in twins if content or twin.parent.name == copy.parent.name]
        if twins:
            symlink_atomic(copy, max(twins, key=lambda twin: _shared_ending(twin, copy)))


def _shared_ending(one: Path, other: Path) -> tuple[int, int]:
    """Ranks a file by how much of its path's end it shares with another, and then by being near the top."""
    shared = max(size for size in range(1, len(one.parts) + 1) if one.parts[-size:] == other.parts[-size:])
    return shared, -len(one.parts)


def add_to_path(environment: Environment, folders: Iterable[Path]) -> None:
    write_atomic(environment.site_packages / "devenv_built.pth", "".join(f"{f}\n" for f in sorted(set(folders))))


def import_roots(environment: Environment) -> dict[Path, str]:
    """The folders that imports look in, each with the package that it stands for, if any."""
    site = environment.site_packages
    lines = (line for file in site.glob("*.pth") for line in os.fsdecode(file.read_bytes()).splitlines())
    roots = dict.fromkeys((site, *(Path(line) for line in lines if line.startswith("/"))), "")
    for finder in site.glob("__editable___*_finder.py"):
        if mapping := re.search(r"(?m)^MAPPING\b.*?= (\{.*\})$", finder.read_text(encoding="utf-8")):
            roots |= {Path(folder): package for package, folder in ast.literal_eval(mapping[1]).items()}
    return roots


def module_name(relative: Path) -> str:
    return ".".join((*relative.parent.parts, relative.name.partition(".")[0]))


def import_name(library: Path, roots: Mapping[Path, str]) -> str | None:
    """The name that a library has under the nearest of `roots`, or else in its package."""
    if mapped := roots.get(library.with_name(library.name.partition(".")[0])):
        return mapped
    top = library.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    above = [root for root, package in roots.items() if (library if package else top).is_relative_to(root)]
    root = max(above, key=lambda root: len(root.parts), default=top if top != library.parent else None)
    name = ".".join(filter(None, (roots.get(root), module_name(library.relative_to(root))))) if root else ""
    return name if all(part.isidentifier() for part in name.split(".")) else None

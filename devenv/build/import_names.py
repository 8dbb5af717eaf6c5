"""Works out the name under which Python imports an extension module."""

import ast
import os
import re
from collections.abc import Mapping
from pathlib import Path

from devenv.config.workspace import Environment

# The table, from package to folder, in the import hook that setuptools writes for an editable install.
_FINDER_MAPPING = re.compile(r"(?m)^MAPPING\b.*?= (\{.*\})$")


def import_roots(environment: Environment) -> dict[Path, str]:
    """The folders that imports look in, each with the package that it stands for, or else an empty string."""
    site = environment.site_packages
    roots = {site: ""}
    for file in site.glob("*.pth"):
        roots |= {Path(line): "" for line in os.fsdecode(file.read_bytes()).splitlines() if line.startswith("/")}
    for finder in site.glob("__editable___*_finder.py"):
        if mapping := _FINDER_MAPPING.search(finder.read_text(encoding="utf-8")):
            roots |= {Path(folder): package for package, folder in ast.literal_eval(mapping[1]).items()}
    return roots


def module_name(relative: Path) -> str:
    """The dotted name for a path from an import root: `a.b` for `a/b.abi3.so`."""
    return ".".join((*relative.parent.parts, _bare_name(relative)))


def import_name(library: Path, roots: Mapping[Path, str]) -> str | None:
    """A library's name under the nearest of the `import_roots`, or else in its package. None if it has no valid one."""
    # setuptools maps a top-level module by its path without a suffix.
    if mapped := roots.get(library.with_name(_bare_name(library))):
        return mapped
    root = _nearest_root(library, roots)
    if root is None:
        return None
    name = ".".join(part for part in (roots.get(root), module_name(library.relative_to(root))) if part)
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    return name


def _bare_name(library: Path) -> str:
    return library.name.partition(".")[0]


def _nearest_root(library: Path, roots: Mapping[Path, str]) -> Path | None:
    """The deepest root that a library can be imported from, or else the folder above its outermost package."""
    above_packages = library.parent
    while (above_packages / "__init__.py").is_file() and above_packages != above_packages.parent:
        above_packages = above_packages.parent
    # A root that stands for no package does not count if it lies inside the library's own.
    usable = [
        root
        for root, package in roots.items()
        if above_packages.is_relative_to(root) or (package and library.is_relative_to(root))
    ]
    if usable:
        return max(usable, key=lambda root: len(root.parts))
    if above_packages != library.parent:
        return above_packages
    return None

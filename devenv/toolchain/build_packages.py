"""Tells which installed Python packages a build may depend on, so that a change to any other rebuilds nothing."""

import importlib.metadata
import re
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from devenv import languages
from devenv.config.layers import package_name
from devenv.config.plan import Plan
from devenv.config.tree import is_library

# The files of a package that a compiler, a linker or a build tool may find without importing it.
_FOR_BUILDS = (*languages.HEADER_SUFFIXES, *languages.CYTHON.headers, ".a", ".cmake", ".pc")
_BUILD_SCRIPTS = ("setup.py", "build.py", "hatch_build.py", "pdm_build.py", "meson.build", "CMakeLists.txt", "Makefile")
_NAMED_IN_SCRIPT = re.compile(r"(?:\bimport|\bfrom|-m) +(\w+)")
# A build tool finds its plug-ins through entry points, with no requirement on them.
_PLUG_IN_GROUPS = ("distutils.", "setuptools.", "scikit-build.", "cmake.", "hatch", "pkg_config")


def installed(site_packages: Path) -> dict[str, importlib.metadata.Distribution]:
    found = importlib.metadata.distributions(path=[str(site_packages)])
    return {canonicalize_name(each.metadata["Name"]): each for each in found if "Name" in each.metadata}


def any_shapes_build(plan: Plan, site_packages: Path, names: set[str], build_requirements: Iterable[str]) -> bool:
    """Whether the build may use one of these packages, as they are installed now. When in doubt, it may."""
    present = installed(site_packages)
    command = " ".join(plan.settings.build.command)
    scripts = "\n".join((command, *(project.text_of(name) for project in plan.projects for name in _BUILD_SCRIPTS)))
    used = {*_NAMED_IN_SCRIPT.findall(scripts), *command.split()}

    waiting = [canonicalize_name(package_name(text)) for text in build_requirements]
    waiting += (canonicalize_name(name) for name, each in present.items() if not used.isdisjoint(_provided_names(each)))
    needed = set()
    while waiting:
        name = waiting.pop()
        if name in present and name not in needed:
            needed.add(name)
            always = (text for text in present[name].requires or () if "extra" not in text.partition(";")[2])
            waiting += (canonicalize_name(package_name(text)) for text in always)
    return any(name in needed or not _is_plain_python(present[name]) for name in names & present.keys())


def _provided_names(package: importlib.metadata.Distribution) -> set[str]:
    """Its top-level modules and its programs."""
    return {(file.name if ".." in file.parts else file.parts[0]).removesuffix(".py") for file in package.files or ()}


def _is_plain_python(package: importlib.metadata.Distribution) -> bool:
    """Whether it has nothing for a build but Python's own modules. An extension module is one of those."""
    if any(point.group.startswith(_PLUG_IN_GROUPS) for point in package.entry_points):
        return False
    files = package.files or ()
    return not any(
        file.name.endswith(_FOR_BUILDS) or (is_library(Path(file)) and file.name.startswith("lib")) for file in files
    )

"""Works out which C libraries a project needs, from the channels' own package of it. No table of names is kept."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from devenv.config.layers import package_name
from devenv.config.plan import Plan
from devenv.config.tables import texts
from devenv.toolchain import channels

if TYPE_CHECKING:
    import rattler

# What every compiled package depends on, and the toolchain brings in the version that suits its compilers.
_RUNTIME = re.compile(r"_.*|c?python.*|lib(gcc|stdcxx|gfortran|cxx|gomp).*|llvm-openmp|(lib)?cu(da|blas|dnn).*")
# The version of a shared library in its package's name, as in `libxml2-16` and `libfreetype6`.
_SONAME_SUFFIX = re.compile(r"-?\d+$")
# PEP 725's `dep:generic/NAME@VERSION`, and the `pkg:` of its earlier drafts.
_EXTERNAL = re.compile(r"(?:dep|pkg):generic/([\w.-]+)")
_PACKAGE, _LIBRARY = "package ", "library "


def signs(plan: Plan) -> tuple[str, ...]:
    """What the libraries are worked out from: the projects' names, and the libraries in their `[external]`."""
    if plan.settings.toolchain.libraries is not None:
        return ()
    found = {_PACKAGE + project.likely_name for project in plan.projects if project.likely_name}
    for project in plan.projects:
        for key in ("host-requires", "dependencies"):
            listed = (_EXTERNAL.match(text) for text in texts(project.pyproject.external, key))
            found |= {_LIBRARY + match[1].lower() for match in listed if match}
    return tuple(sorted(found))


def infer(known: Sequence[str], channel_names: Sequence[str], platform: str) -> dict[str, str]:
    """The conda packages with the headers and libraries that these signs point to, each with the reason."""
    projects = [sign.removeprefix(_PACKAGE) for sign in known if sign.startswith(_PACKAGE)]
    declared = [sign.removeprefix(_LIBRARY) for sign in known if sign.startswith(_LIBRARY)]
    names = (*projects, *(spelling for name in declared for spelling in _spellings(name)))
    listed = channels.builds(channel_names, platform, (*names, *(name.replace("-", "_") for name in projects)))

    reasons: dict[str, str] = {}
    for project in projects:
        builds = listed.get(project) or listed.get(project.replace("-", "_"))
        if builds and _is_for_python(builds[0]):
            needed = (name for name in _dependencies(builds[0]) if not _RUNTIME.fullmatch(name))
            reasons |= dict.fromkeys(needed, f"conda's own package of {project} is built with them")
    for name in declared:
        offered = (spelling for spelling in _spellings(name) if spelling in listed)
        if library := next((spelling for spelling in offered if not _is_for_python(listed[spelling][0])), None):
            reasons[library] = "`[external]` in pyproject.toml names them"

    listed = channels.builds(
        channel_names, platform, (each for name in reasons for each in (name, *_with_headers(name)))
    )
    found = {}
    for name, reason in reasons.items():
        # A package for no platform is no library. It may be another name for a Python package.
        if name in listed and listed[name][0].subdir != "noarch" and not _is_for_python(listed[name][0]):
            found[next(_development_packages(name, listed), name)] = reason
    return dict(sorted(found.items()))


def _spellings(library: str) -> Iterable[str]:
    bare = library.removeprefix("lib")
    return dict.fromkeys((library, f"lib{bare}", bare))


def _dependencies(record: "rattler.RepoDataRecord") -> list[str]:
    return [package_name(spec) for spec in record.depends]


def _is_for_python(record: "rattler.RepoDataRecord") -> bool:
    return "python" in _dependencies(record)


def _with_headers(name: str) -> list[str]:
    """The usual names for the package that has the headers of a library, when its own package has none."""
    stems = dict.fromkeys((name, _SONAME_SUFFIX.sub("", name)))
    bare = [stem.removeprefix("lib") for stem in stems if stem.startswith("lib") and stem != "lib"]
    return [*(f"{stem}-devel" for stem in (*stems, *bare)), *bare]


def _development_packages(name: str, listed: dict[str, list["rattler.RepoDataRecord"]]) -> Iterator[str]:
    """Those of the usual names that come from the library's own recipe: they depend on one exact build of it."""
    for candidate in _with_headers(name):
        if candidate not in listed or _is_for_python(listed[candidate][0]):
            continue
        if any(re.fullmatch(rf"{re.escape(name)} =*[\w.]+ \w+", spec) for spec in listed[candidate][0].depends):
            yield candidate

"""Describes the binaries that a build made: their sources, and the names under which Python imports them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from devenv.binaries.elf import Binary, is_elf
from devenv.build import editable, import_names
from devenv.build.journal import Link, Unit
from devenv.build.provenance import Artifact
from devenv.config.plan import Plan
from devenv.config.tree import is_library
from devenv.config.workspace import Environment
from devenv.files import file_digest
from devenv.inputs.fileset import UNKNOWN
from devenv.inputs.paths import is_users

_NON_LIBRARY_FOLDERS = {"test", "tests", "docs", "doc", "examples", "benchmarks", "scripts", "tools"}
# nvcc compiles the host's part of a source from a temporary file, which has only the source's stem in its name.
_FROM_NVCC = re.compile(r"(?:tmpxft_\w+-\d+_)?(.+?)(?:\.compute_\w+)?\.cudafe1\.cpp")


def units_in(path: Path, units: Iterable[Unit]) -> list[Unit]:
    """The recorded compiles whose code a binary has, by its debug information."""
    compiled = {unit.source for unit in Binary(path).units}
    by_nvcc = {found[1] for source in compiled if (found := _FROM_NVCC.fullmatch(source.name))}
    return [
        unit for unit in units if unit.source in compiled or unit.compiled_as in compiled or unit.source.stem in by_nvcc
    ]


def _module_of(unit: Unit) -> str:
    """The module that a unit of Cython's is named after. Meson calls the file `NAME.pyx.c`."""
    return unit.source.name.partition(".")[0]


def describe(path: Path, units: Iterable[Unit], module: str | None) -> Artifact:
    """The record of a binary. `module` is its name for `import`, if it is an extension module."""
    own = units_in(path, units)
    sources: dict[Path, str] = {}
    for file, digest in {pair for unit in own for pair in unit.depends.items()}:
        # Two units may have read it on either side of an edit.
        sources[Path(file)] = UNKNOWN if Path(file) in sources else digest
    return Artifact(
        sha256=file_digest(path),
        sources=dict(sorted(sources.items())) | {file: "" for unit in own for file in unit.outdated},
        module=module,
        entry=next((unit.entry for unit in own if unit.entry and _module_of(unit) == Binary(path).module), ""),
        executable=not is_library(path),
    )


def unrecorded(
    plan: Plan, made: Mapping[Path, Artifact], units: list[Unit], links: list[Link], files: list[Path]
) -> Iterator[str]:
    """The sources, objects and modules whose compile bypassed the wrapper, or did not say what it read.

    `files` are the project's files that the build did not write.
    """
    yield from (str(unit.source) for unit in units if not unit.is_complete)
    yield from (path for link in links for path in link.unrecorded)
    recorded = {unit.source for unit in units} | {Path(path) for unit in units for path in unit.group}
    roots = (plan.root, *(project.folder for project in plan.projects))
    shipped = {file.name for file in files}
    for path, artifact in made.items():
        if artifact.module and not artifact.sources and path.name not in shipped:
            yield str(path)
        for source in {unit.source for unit in Binary(path).units} - recorded:
            if is_users(source, *roots) and source.is_file() and not _is_prebuilt(source, links):
                yield str(source)


def _is_prebuilt(source: Path, links: list[Link]) -> bool:
    """Whether a library or an object that was given to a link has the source's name in it."""
    given = {Path(path) for link in links for path, digest in link.inputs.items() if digest}
    return any(path.is_file() and os.fsencode(source.name) in path.read_bytes() for path in given)


def module_names(environment: Environment, binaries: Iterable[Path], known: Mapping[Path, str]) -> dict[Path, str]:
    """Name each extension module. One that no install has placed gets its folder put on `sys.path`."""
    editable.add_to_path(environment, ())
    roots = import_names.import_roots(environment)
    extensions = [path for path in binaries if is_elf(path) and Binary(path).module]
    names = {}
    for path in extensions:
        name = known.get(path)
        if not name and not path.is_relative_to(environment.builds):
            name = import_names.import_name(path, roots)
        if name:
            names[path] = name
    placed = {path.name for path in names}
    loose = [path for path in extensions if path.name not in placed]
    names |= {path: import_names.import_name(path, {}) or import_names.module_name(Path(path.name)) for path in loose}
    editable.add_to_path(environment, (path.parents[name.count(".")] for path, name in names.items() if path in loose))
    return names


def compiled_modules(extensions: Iterable[Path]) -> list[Path]:
    """The Python files that these modules are imported in place of. mypyc does not tell that it has read them."""
    beside = (path.with_name(f"{path.name.partition('.')[0]}.py") for path in extensions)
    return [path.resolve() for path in beside if path.is_file()]


def python_packages(plan: Plan, modules: Mapping[Path, str], files: Iterable[Path]) -> dict[str, Path]:
    """The project's packages that hold an extension or bear a project's name, each with its `__init__.py`."""
    tops = {module.partition(".")[0] for module in modules.values() if "." in module}
    tops |= {project.name.replace("-", "_") for project in plan.projects if project.name}
    init_files = sorted((file for file in files if file.name == "__init__.py"), key=lambda file: -len(file.parts))
    # A package that holds its extension in the source tree need not have its folder's name.
    beside = {name.rpartition(".")[0]: path.with_name("__init__.py") for path, name in modules.items() if "." in name}
    if found := {package: file for package, file in sorted(beside.items()) if file in init_files}:
        return found
    packages = {}
    for file in init_files:
        package = file.parent
        folders_above = package.parent.parts[len(plan.root.parts) :]
        if package.name in tops and _NON_LIBRARY_FOLDERS.isdisjoint(folders_above):
            packages[package.name] = file
    return packages

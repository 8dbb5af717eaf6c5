"""What a plan asks of the conda solver: the settings' packages, and those that the project's own files call for."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import SpecifierSet

from devenv.config import rust
from devenv.config.debuggers import DEBUGGERS
from devenv.config.layers import package_name
from devenv.config.plan import Plan
from devenv.config.project import Project
from devenv.toolchain import libraries, project_files
from devenv.toolchain.lockfile import GLIBC, CondaLock, CondaProjectInputs, differences
from devenv.toolchain.project_files.statement import Statement

# How each kind of build file turns Fortran on. A project may have Fortran among its tests' data, and not build it.
_FORTRAN_IN = {
    "meson.build": re.compile(r"(?i)\b(project|add_languages)\([^)]*'fortran'"),
    "CMakeLists.txt": re.compile(r"(?im)^\s*(project|enable_language)\s*\([^)]*\bFortran\b"),
    "setup.py": re.compile(r"(?i)\bf2py\b|\bgfortran\b|\.f(90|95|03|08)['\"]"),
    "Makefile": re.compile(r"\bf2py\b|\bgfortran\b|\$\(FC\)"),
}
_CLANG_RUNTIME = "compiler-rt"
_FREE_THREADED = re.compile(r"python(_abi)?\b.*_cp3\d+t|python-freethreading\b.*")


@dataclass(frozen=True)
class CondaInputs:
    """The inputs of a conda lock. `reasons` has a line for the user about each package that no setting names."""

    channels: tuple[str, ...]
    specs: tuple[str, ...]
    project: CondaProjectInputs | None
    reasons: list[str] = field(default_factory=list)

    @property
    def separate_debuggers(self) -> tuple[str, ...]:
        """The specs that need a prefix of their own. A debugger embeds Python, and has no free-threaded build."""
        if not any(map(_FREE_THREADED.fullmatch, (*self.specs, *(self.project.specs if self.project else ())))):
            return ()
        return tuple(spec for spec in self.specs if name_in(spec) in DEBUGGERS)

    def changes(self, locked: CondaLock) -> list[str]:
        """A message for each way in which these differ from what was locked."""
        found = []
        if self.channels != locked.channels:
            found.append(f"the channels changed to {', '.join(self.channels)}")
        found += differences("conda package", locked.specs, self.specs)
        if self.project is None or locked.project is None:
            return found
        old, new = locked.project.inputs, self.project
        found += differences("the project's conda package", old.specs, new.specs)
        found += differences("the project's", old.library_signs, new.library_signs)
        if (old.glibc, old.cuda) != (new.glibc, new.cuda):
            found.append("the glibc or CUDA version to lock for has changed")
        return found


def python_version(plan: Plan, statements: Sequence[Statement]) -> tuple[str, Path | None]:
    """The version of Python to install, and the project's file that decided it, if one did."""
    stating = next((statement for statement in statements if statement.python), None)
    if stating is None or plan.settings.toolchain.python:
        return plan.python, None
    return plan.python_within(SpecifierSet(stating.python), stating.file), stating.file


def is_free_threaded(plan: Plan, statements: Sequence[Statement]) -> bool:
    """Whether the settings or file that decide the version of Python ask for a free-threaded build."""
    if chosen := plan.settings.toolchain.python:
        return chosen.endswith("t")
    return next((statement.is_free_threaded for statement in statements if statement.python), False)


def wanted(plan: Plan, platform: str) -> CondaInputs:
    """The inputs for a plan. A `python` in `toolchain.conda` replaces the plan's own."""
    toolchain = plan.settings.toolchain
    statements = project_files.read(plan, platform)
    python, python_file = python_version(plan, statements)
    named = {package_name(spec): spec for spec in (*(toolchain.libraries or ()), *toolchain.conda)}
    specs = {"python": f"python={python}", **named}
    if is_free_threaded(plan, statements):
        major, minor = version_key(python)
        specs.setdefault("python_abi", f"python_abi {major}.{minor}.* *_cp{major}{minor}t")
        python += "t"
    if not plan.reads_project_files:
        return CondaInputs(toolchain.channels, tuple(sorted(specs.values())), None)

    reasons = []
    if python_file and "python" not in named:
        reasons.append(f"took Python {python} from {os.path.relpath(python_file, plan.root)}")
    for spec, why in _compilers(plan, named):
        specs[package_name(spec)] = spec
        reasons.append(f"added {spec}, since {why}")
    if plan.settings.build.sanitize and "clang" in named and _CLANG_RUNTIME not in named:
        specs[_CLANG_RUNTIME] = _CLANG_RUNTIME
        reasons.append(f"added {_CLANG_RUNTIME}, which has clang's sanitizers")
    # A version in the settings wins. A bare name there, as the profiles have, leaves the version to the project.
    decided = {name for name, spec in named.items() if spec != name} | {each.likely_name for each in plan.projects}
    stated = {spec for each in statements for spec in each.conda if name_in(spec) not in decided}
    project = CondaProjectInputs(
        specs=tuple(sorted(stated)),
        library_signs=libraries.signs(plan),
        glibc=toolchain.glibc or max((GLIBC, *(each.glibc for each in statements if each.glibc)), key=version_key),
        cuda=toolchain.cuda or next((each.cuda for each in statements if each.cuda), ""),
    )
    channels = dict.fromkeys((*(name for each in statements for name in each.channels), *toolchain.channels))
    return CondaInputs(tuple(channels), tuple(sorted(specs.values())), project, reasons)


def name_in(spec: str) -> str:
    """The package's name in a spec that may begin with its channel."""
    return package_name(spec.rpartition("::")[2])


def version_key(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def _may_run_cargo(plan: Plan, project: Project) -> bool:
    return bool(plan.settings.build.command) or plan.uses_cmake(project) or project.may_build_native_code


def _compilers(plan: Plan, named: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The compilers of other languages that the projects need and the settings do not name, each with the reason."""
    in_rust = [project for project in plan.projects if rust.is_used(project) and _may_run_cargo(plan, project)]
    if in_rust and "rust" not in named:
        spec, file = rust.wanted_compiler(in_rust[-1])
        yield spec, f"{os.path.relpath(file, plan.root)} asks for it" if file else "the project has Rust code"
    if "gfortran" in named:
        return
    for project in plan.projects:
        for name, pattern in _FORTRAN_IN.items():
            if pattern.search(project.text_of(name)):
                yield "gfortran", f"{os.path.relpath(project.folder / name, plan.root)} builds Fortran"
                return

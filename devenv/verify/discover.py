"""Finds checks for a project that has configured none."""

import ast
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from devenv import languages, log
from devenv.build import inputs
from devenv.build.provenance import Artifact
from devenv.config.layout import NOT_THE_PACKAGE
from devenv.config.model import Check
from devenv.config.plan import IMPORT_SCRIPT, IMPORT_TARGET, Plan
from devenv.files import display_path
from devenv.target.gdb import lookup


def native_checks(
    plan: Plan, artifacts: Mapping[Path, Artifact], debugger: Sequence[str]
) -> Iterator[tuple[Check, tuple[str, ...] | None]]:
    """Checks of native code, each with the command that it runs in place of a target, if it has one.

    Each extension module gets a line that its import reaches. With no module, the first program gets a line of `main`.
    """
    settings = plan.settings.debug
    modules = {artifact.module: path for path, artifact in artifacts.items() if artifact.module}
    for module, path in sorted(modules.items()):
        name = module.rpartition(".")[2]
        functions = [pattern.replace("{name}", name) for pattern in settings.init_functions]
        at = artifacts[path].entry or _first_line(debugger, path, functions, settings.timeout) or f"PyInit_{name}"
        yield Check(at=display_path(at, plan.root), target=IMPORT_TARGET), None
    if modules:
        return
    programs = [path for path, artifact in artifacts.items() if artifact.executable and artifact.sources]
    if programs:
        program = min(programs)
        at = _first_line(debugger, program, ["main"], settings.timeout) or "main"
        yield Check(at=display_path(at, plan.root)), (str(program),)


def native_source(plan: Plan) -> Path | None:
    """One of the projects' sources that need a compiler, apart from those of tests, examples and the like."""
    for file in inputs.own_files(plan):
        is_native = inputs.is_source(file.name) or file.suffix in languages.CYTHON.sources
        if is_native and NOT_THE_PACKAGE.isdisjoint(Path(os.path.relpath(file, plan.root)).parts):
            return file
    return None


def _first_line(debugger: Sequence[str], binary: Path, functions: Sequence[str], timeout: float) -> str | None:
    """The FILE:LINE where the first of the functions that has a source file starts."""
    for frame in lookup.locate(debugger, binary, functions, timeout):
        if frame.file and frame.file.is_file():
            return f"{frame.file}:{frame.line}"
    return None


def python_check(plan: Plan, modules: Mapping[str, Path]) -> Check:
    """A check of an early statement in one of the project's modules, or else of the script that imports them."""
    for path in modules.values():
        is_compiled = any(path.parent.glob(f"{path.stem}.*so"))
        if not is_compiled and (line := _first_import_or_assignment(path)):
            return Check(at=f"{display_path(path, plan.root)}:{line}", target=IMPORT_TARGET, debugger="debugpy")
    return Check(at=f"{IMPORT_SCRIPT}:/^for name in/", target=IMPORT_TARGET, debugger="debugpy")


def _first_import_or_assignment(path: Path) -> int | None:
    with log.suppress(SyntaxError, ValueError, OSError):
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.Import | ast.ImportFrom | ast.Assign):
                return statement.lineno
    return None

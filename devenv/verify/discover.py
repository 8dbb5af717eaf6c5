"""Finds checks for a project that has configured none."""

import ast
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from devenv.build.provenance import Artifact
from devenv.config.model import Check
from devenv.config.plan import IMPORT_SCRIPT, IMPORT_TARGET, Plan
from devenv.files import display_path
from devenv.verify.drivers import gdb


def native_checks(
    plan: Plan, artifacts: Mapping[Path, Artifact], debugger: Sequence[str]
) -> Iterator[tuple[Check, tuple[str, ...] | None]]:
    """A line that importing each extension reaches. With none, a line of `main` in a program, with its command."""
    modules = {artifact.module: path for path, artifact in artifacts.items() if artifact.module}
    for module, path in sorted(modules.items()):
        name = module.rpartition(".")[2]
        functions = [pattern.replace("{name}", name) for pattern in plan.settings.debug.init_functions]
        at = artifacts[path].entry or _first_line(plan, debugger, path, functions) or f"PyInit_{name}"
        yield Check(at=display_path(at, plan.root), target=IMPORT_TARGET), None
    programs = [path for path, artifact in sorted(artifacts.items()) if artifact.executable and artifact.sources]
    for path in programs[: 0 if modules else 1]:
        at = _first_line(plan, debugger, path, ["main"]) or "main"
        yield Check(at=display_path(at, plan.root)), (str(path),)


def _first_line(plan: Plan, debugger: Sequence[str], binary: Path, functions: Sequence[str]) -> str | None:
    frames = gdb.locate(debugger, binary, functions, plan.settings.debug.timeout)
    return next((f"{frame.file}:{frame.line}" for frame in frames if frame.file and frame.file.is_file()), None)


def python_check(plan: Plan, modules: Mapping[str, Path]) -> Check:
    """The first statement of one of the project's modules, or else a line of the script that imports them."""
    for path in modules.values():
        if line := _first_statement(path):
            return Check(at=f"{display_path(path, plan.root)}:{line}", target=IMPORT_TARGET, debugger="debugpy")
    return Check(at=f"{IMPORT_SCRIPT}:/^for name in/", target=IMPORT_TARGET, debugger="debugpy")


def _first_statement(path: Path) -> int | None:
    with contextlib.suppress(SyntaxError, ValueError, OSError):
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.Import | ast.ImportFrom | ast.Assign):
                return statement.lineno
    return None

"""Tells from a source file's text whether a line is in a kernel, which a build without debug information cannot."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv import languages, log
from devenv.vendors import cpp_kernels
from devenv.vendors.kernel_languages import OPENCL_C, PYTHON_COMPILERS, KernelLanguage


@dataclass(frozen=True)
class Kernel:
    """A function that neither the Python interpreter nor a host compiler runs."""

    language: KernelLanguage
    # The next two are known only for a Python function.
    name: str = ""
    # Whether its decorator has `debug=True`. None where the text does not tell.
    has_debug_option: bool | None = None

    @property
    def vendor(self) -> str:
        """Whose device runs it. Empty if it is compiled for the host."""
        return self.language.vendor

    def is_simulated(self, env: Mapping[str, str]) -> bool:
        """Whether these environment variables make it run as plain Python."""
        return env.get(self.language.simulator_variable, "0") not in ("", "0")

    def lacks_debug_info(self, env: Mapping[str, str]) -> bool:
        """Whether it is certain to be compiled without line information, given these environment variables."""
        if not self.language.needs_debug_option or self.has_debug_option is not False:
            return False
        return env.get(self.language.debug_variable, "0") == "0"


def kernel_at(file: Path, line: int) -> Kernel | None:
    """The kernel that a line is in, or None for ordinary host code."""
    if file.suffix in languages.OPENCL.sources:
        return Kernel(OPENCL_C)
    if file.suffix == ".py":
        return _python_kernel_at(file, line)
    if language := cpp_kernels.language_at(file, line):
        return Kernel(language)
    return None


def _python_kernel_at(file: Path, line: int) -> Kernel | None:
    with log.suppress(SyntaxError, ValueError):
        module = ast.parse(file.read_bytes())
        imports = _imported_names(module)
        for node in ast.walk(module):
            if not isinstance(node, ast.FunctionDef) or not node.body[0].lineno <= line <= (node.end_lineno or 0):
                continue
            for decorator in node.decorator_list:
                if language := _compiler_of(decorator, imports):
                    return Kernel(language, node.name, _has_debug_option(decorator))
    return None


def _imported_names(module: ast.Module) -> dict[str, str]:
    """Maps each name that an import binds to the full name that it stands for."""
    names: dict[str, str] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            names |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    return names


def _compiler_of(decorator: ast.expr, imports: Mapping[str, str]) -> KernelLanguage | None:
    function = decorator.func if isinstance(decorator, ast.Call) else decorator
    first, dot, rest = ast.unparse(function).partition(".")
    full_name = imports.get(first, first) + dot + rest
    return next((compiler for compiler in PYTHON_COMPILERS if re.fullmatch(compiler.decorator, full_name)), None)


def _has_debug_option(decorator: ast.expr) -> bool | None:
    """The decorator's `debug` argument. None if it is computed, or may be in `**options`."""
    if not isinstance(decorator, ast.Call):
        return False
    keywords = {keyword.arg: keyword.value for keyword in decorator.keywords}
    if isinstance(debug := keywords.get("debug"), ast.Constant):
        return bool(debug.value)
    # The keyword of `**options` has no name.
    if "debug" in keywords or None in keywords:
        return None
    return False

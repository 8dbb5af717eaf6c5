"""Cython's sources, and its variables and functions by the names that they have there."""

import glob
import re
from collections.abc import Collection
from pathlib import Path

from devenv import languages
from devenv.binaries.elf import Binary

_VARIABLE = "__pyx_v_"


def is_source(file: Path) -> bool:
    """Whether Cython has compiled a file: it is a .pyx, or a .py with its compiled module beside it."""
    if file.suffix != ".py":
        return file.suffix in languages.CYTHON.suffixes
    stem = glob.escape(file.stem)
    modules = (*file.parent.glob(f"{stem}.so"), *file.parent.glob(f"{stem}.*.so"))
    return any(Binary(module).mentions(file.name) for module in modules)


def is_interpreted(file: Path) -> bool:
    """Whether a file is Python that Cython has not compiled."""
    return file.suffix == ".py" and not is_source(file)


def source_name(name: str) -> str | None:
    """None for one of Cython's temporaries, or of the compiler's."""
    if name in ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"):
        return None
    return name.removeprefix(_VARIABLE) if name.startswith(_VARIABLE) or not name.startswith("__pyx") else None


def c_expression(expression: str, in_scope: Collection[str]) -> str:
    def translate(word: re.Match[str]) -> str:
        return _VARIABLE + word[0] if _VARIABLE + word[0] in in_scope else word[0]

    return re.sub(r'"(?:[^"\\]|\\.)*"|(?<![\w.])(?<!->)[A-Za-z_]\w*', translate, expression)


def c_condition(condition: str, file: Path | None) -> str:
    """A condition is set before any scope is known, so each name in it is taken for a variable of the .pyx."""
    if file is None or not is_source(file):
        return condition
    names = re.findall(r"\b(?!__pyx|NULL\b)[A-Za-z_]\w*\b(?!\s*\()", condition)
    return c_expression(condition, {_VARIABLE + name for name in names})


def function_name(symbol: str, file: str) -> str:
    """`scale`, for `__pyx_pf_2cy_4fast_2scale`. Each scope has its length before it, and the name may have a count."""
    found = re.match(r"__pyx_(?:pf|f|gb)_(.*)", symbol) if file.endswith((*languages.CYTHON.suffixes, ".py")) else None
    rest = found[1] if found else ""
    while (scope := re.match(r"\d+", rest)) and re.match("_.", rest[scope.end() + int(scope[0]) :]):
        after = rest[scope.end() + int(scope[0]) + 1 :]
        if re.match(r"\d+_", rest) and not re.match(r"\d", after):
            break
        rest = after
    return rest.lstrip("0123456789") or symbol

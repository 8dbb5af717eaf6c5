"""Tells from a source's text whether a local variable holds only garbage at a line. When in doubt, it does not."""

import re
from pathlib import Path

_NOT_CODE = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'""", re.DOTALL)
_LOOP = re.compile(r"\b(for|while|do)\b")
_CYTHON = (".pyx", ".pxi")


def _lines(file: Path) -> list[str]:
    text = file.read_text(errors="replace") if file.is_file() else ""
    if file.suffix not in _CYTHON:
        text = _NOT_CODE.sub(lambda found: "\n" * found[0].count("\n"), text)
    return text.split("\n")


def in_c(file: Path, line: int, declared: dict[str, tuple[int, bool]]) -> set[str]:
    """`declared` has each local's line, and whether its type has no constructor. The stop comes before `line`."""
    lines = _lines(file)
    return {
        name
        for name, (first, is_plain) in declared.items()
        if first >= line or _is_unassigned(name, "\n".join(lines[first - 1 : line - 1]), lines[line - 1 :], is_plain)
    }


def _is_unassigned(name: str, before: str, rest: list[str], is_plain: bool) -> bool:
    """`before` is the code from the declaration's line up to the stop."""
    mention = re.compile(rf"(?<![\w.])(?<!->){re.escape(name)}\b")
    declaration = mention.search(before)
    if declaration is None:
        return False
    head, after = before[: declaration.start()], before[declaration.end() :]
    if re.match(r"\s*=[^;{]*\Z", after) and not re.search(r"\b(for|if|while|switch)\b", head):
        # The stop is in the middle of its initialiser.
        return True
    if not is_plain or not re.match(r"(\s*\[[^\]]*\])*\s*[,;]", after) or re.search(r"\b(static|extern)\b", head):
        return False
    return mention.search(after + _may_have_run(after, "\n".join(rest))) is None


def _may_have_run(before: str, rest: str) -> str:
    """The code after a stop that an earlier turn of a loop may have run: up to the end of the variable's block."""
    if not _LOOP.search(before + rest.partition("\n")[0]) and not re.search(r"(?m)^\s*\w+:(?!:)", before):
        return ""
    depth = before.count("{") - before.count("}")
    for brace in re.finditer(r"[{}]", rest):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            return rest[: brace.start()]
    return rest


def in_cython(file: Path, line: int, names: list[str]) -> set[str]:
    """Of these names of the .pyx, those that no earlier line of the function uses, but to declare them."""
    if file.suffix not in _CYTHON:
        return set()
    lines = _lines(file)[:line]
    start = max((index for index, text in enumerate(lines) if re.match(r"\s*c?p?def\b[^=]*\(", text)), default=None)
    if start is None or any(_LOOP.search(text) for text in lines[start:]):
        return set()
    header, *body = lines[start:]
    used = "\n".join([header, *(text for text in body[:-1] if not re.fullmatch(r"\s*cdef [^=]*", text))])
    return {name for name in names if not re.search(rf"\b{re.escape(name)}\b", used)}

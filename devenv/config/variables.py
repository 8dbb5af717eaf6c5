"""Expands VS Code's `${...}` variables, which settings and launch entries share."""

import difflib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from devenv.errors import UsageError

WORKSPACE = "${workspaceFolder}"
_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
# Every variable of VS Code's is in camel case or has a prefix, except `file`.
_EDITOR_ONLY = re.compile(r"file|[a-z]+[A-Z]\w*|(command|input|config|workspaceFolder):.*")
_MISSPELLING_CUTOFF = 0.85


def is_editors(name: str) -> bool:
    """Whether `${name}` is a variable that the editor fills in."""
    return name in ("cwd", "/") or name.startswith("env:") or bool(_EDITOR_ONLY.fullmatch(name))


def expand(
    text: str, root: Path, environ: Mapping[str, str], extra: Mapping[str, str] | None = None, *, strict: bool = False
) -> str:
    """Fill in the variables. Unless `strict`, a `${NAME}` that is not VS Code's stays, for a shell to read."""
    known = {
        "workspaceFolder": str(root),
        "workspaceRoot": str(root),
        "workspaceFolderBasename": root.name,
        "cwd": str(root),
        "userHome": os.path.expanduser("~"),
        "pathSeparator": "/",
        "/": "/",
        "$": "$",
        **(extra or {}),
    }

    def value(match: re.Match[str]) -> str:
        name = match[1]
        if name in known:
            return known[name]
        if name.startswith("env:"):
            return environ.get(name.removeprefix("env:"), "")
        if _EDITOR_ONLY.fullmatch(name) or (strict and not name.isupper()):
            near = difflib.get_close_matches(name, known, n=1, cutoff=_MISSPELLING_CUTOFF)
            hint = f"did you mean ${{{near[0]}}}?" if near else "write the value in its place"
            raise UsageError(f"devenv cannot fill in {match[0]}", hint=hint)
        return match[0]

    return _VARIABLE.sub(value, text)


def expand_all(env: Mapping[str, str], root: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Expand the value of each environment variable in `env`."""
    return {name: expand(value, root, environ) for name, value in env.items()}

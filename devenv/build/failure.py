"""Turns a failed build's output into an error that shows the cause and a next step."""

import re
from pathlib import Path

from devenv.build import submodules
from devenv.errors import BuildError

# The most useful first: a compiler's own message comes before the build tool's summary of it.
_ERRORS = (
    re.compile(r"No space left on device|Disk quota exceeded"),
    re.compile(r"Error compiling Cython file|:\d+(:\d+)?: (fatal )?error\b|\(\d+\): (catastrophic )?error\b"),
    re.compile(r"undefined reference to|multiple definition of|\bld(\.\w+)?: (cannot|error)|: (fatal )?error: "),
    re.compile(r"^CMake Error|ERROR: "),
)
_SUMMARY = re.compile(r"ninja: |make(\[\d+\])?: |\[\d+/\d+\]|error: [Cc]ommand|compilation terminated|Traceback")
_MISSING_LIBRARY = re.compile(r"\.h\w*: No such file|Could NOT find|Could not find a package|cannot find -l|not found")
_MAX_MESSAGE_LINES = 14
_TAIL_LINES = 12
_MAX_LINE_LENGTH = 400


def explain(root: Path, output: str, log: Path) -> BuildError:
    """The error for a build of the workspace at `root` that failed with this output."""
    excerpt = _first_error(output)
    if error := submodule_error(root, excerpt, log):
        return error
    return BuildError("the build failed", hint=_hint(excerpt, output), excerpt=excerpt, log=log)


def submodule_error(root: Path, excerpt: str = "", log: Path | None = None) -> BuildError | None:
    """The error that blames a failed build on submodules that were never fetched, if there are any."""
    empty = submodules.empty(root)
    if not empty:
        return None
    return BuildError(
        f"the build failed, and the git submodule {' and '.join(empty)} is empty",
        hint="run `git submodule update --init --recursive`",
        excerpt=excerpt,
        log=log,
    )


def _first_error(output: str) -> str:
    """The first error message of the most useful kind, or else the end of the output."""
    lines = output.strip().splitlines()
    for pattern in _ERRORS:
        for index, line in enumerate(lines):
            if pattern.search(line):
                return _join(_message(lines[index : index + _MAX_MESSAGE_LINES])).rstrip()
    return _join(lines[-_TAIL_LINES:])


def _message(lines: list[str]) -> list[str]:
    """The first line, and those after it that belong to its message: the indented ones, or any of Cython's."""
    first, *rest = lines
    message = [first]
    for line in rest:
        starts_in_first_column = bool(line) and not line[0].isspace()
        if _SUMMARY.match(line) or (starts_in_first_column and "Cython" not in first):
            break
        message.append(line)
    return message


def _join(lines: list[str]) -> str:
    return "\n".join(line[:_MAX_LINE_LENGTH] for line in lines)


def _hint(excerpt: str, output: str) -> str:
    if _MISSING_LIBRARY.search(excerpt):
        return 'if a library is missing, add it in devenv.toml, as in `toolchain.conda = ["zlib"]`, and run `devenv up`'
    if "Multiple top-level" in output:
        return "name the Python packages in pyproject.toml, as `[tool.setuptools] packages = []` does for none"
    if "No module named" in excerpt:
        return "add the missing package to `toolchain.pip` in devenv.toml, and run `devenv up`"
    return "fix this, then run `devenv build`"

"""Turns a failed build's output into an error that shows the cause and a next step."""

import re
from pathlib import Path

from devenv.build import submodules
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import BuildError
from devenv.files import display_path
from devenv.toolchain import conda, file_search

# The most useful first: a compiler's own message comes before the build tool's summary of it.
_ERRORS = (
    re.compile(r"No space left on device|Disk quota exceeded"),
    re.compile(r"Error compiling Cython file|:\d+(:\d+)?: (fatal )?error\b|\(\d+\): (catastrophic )?error\b"),
    # gfortran names the location in a line of its own. rustc gives no code to errors of syntax.
    re.compile(
        r"^\S+\.[fF]\w*:\d+:\d+:$|^error\[E\d+\]: |^error: (expected|cannot find|unexpected|this file|mismatched) "
    ),
    re.compile(r"undefined reference to|multiple definition of|\bld(\.\w+)?: (cannot|error)|: (fatal )?error: "),
    re.compile(r"^CMake Error|ERROR: "),
)
_SUMMARY = re.compile(r"ninja: |make(\[\d+\])?: |\[\d+/\d+\]|error: [Cc]ommand|compilation terminated|Traceback")
# rustc's quoted lines, and gfortran's message after its own.
_GOES_ON = re.compile(r"\d+ +\||(Fatal )?Error: ")
_MISSING_LIBRARY = re.compile(r"\.h\w*: No such file|Could NOT find|Could not find a package|cannot find -l|not found")
_MAX_MESSAGE_LINES = 14
_TAIL_LINES = 12
_MAX_LINE_LENGTH = 400


def explain(plan: Plan, environment: Environment, output: str) -> BuildError:
    """The error for a build that failed with this output."""
    excerpt, log = _first_error(output), environment.log("build")
    if error := submodule_error(plan.root, excerpt, log):
        return error
    hint = _hint(excerpt, output)
    if environment.kind.uses_lock and (found := _missing_package(plan, excerpt, output)):
        missing, package = found
        setting = f'toolchain.conda = ["{package}"]'
        hint = f"`{missing}` is in the package {package}: add `{setting}` to devenv.toml, and run `devenv up`"
    return BuildError("the build failed", hint=hint, excerpt=excerpt, log=log)


def explain_for_dependency(plan: Plan, environment: Environment, output: str, sources: Path) -> BuildError:
    """The same for a requirement that is built in debug, from the folder `sources`."""
    excerpt = _first_error(output)
    hint = f"add a library or tool that is missing to `toolchain.conda`, or fix {display_path(sources, plan.root)}"
    if found := _missing_package(plan, excerpt, output):
        missing, package = found
        hint = f'`{missing}` is in the package {package}: add `toolchain.conda = ["{package}"]` to devenv.toml'
    hint += ", and run this again"
    return BuildError("its build failed", hint=hint, excerpt=excerpt, log=environment.log("build"))


def _missing_package(plan: Plan, excerpt: str, output: str) -> tuple[str, str] | None:
    """What the error says is missing, and its package. A script may go on after a hidden program has failed."""
    hidden = (line for line in output.splitlines() if "devenv hides it" in line)
    return file_search.provider("\n".join((excerpt, *hidden)), plan.settings.toolchain.channels, conda.platform_name())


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
        starts_in_first_column = bool(line) and not line[0].isspace() and not _GOES_ON.match(line)
        if _SUMMARY.match(line) or (starts_in_first_column and "Cython" not in first):
            break
        message.append(line)
    return message


def _join(lines: list[str]) -> str:
    return "\n".join(line[:_MAX_LINE_LENGTH] for line in lines)


def _hint(excerpt: str, output: str) -> str:
    if _MISSING_LIBRARY.search(excerpt):
        return (
            'if a library is missing, add it in devenv.toml, as in `toolchain.conda = ["zlib"]`, and run `devenv up`;'
            " `build.host_libraries = true` allows this machine's own"
        )
    if "Multiple top-level" in output:
        return "name the Python packages in pyproject.toml, as `[tool.setuptools] packages = []` does for none"
    if "No module named" in excerpt:
        return "add the missing package to `toolchain.pip` in devenv.toml, and run `devenv up`"
    return "fix this, then run `devenv build`"

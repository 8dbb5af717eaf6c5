"""Finds the reason in a failed build's output."""

import re
from pathlib import Path

from devenv.errors import BuildError
from devenv.files import display_path

# In order of how much each tells: a compiler's own words before the build tool's summary of them.
_ERRORS = (
    re.compile(r"No space left on device|Disk quota exceeded"),
    re.compile(r"Error compiling Cython file|:\d+(:\d+)?: (fatal )?error\b|\(\d+\): (catastrophic )?error\b"),
    re.compile(r"undefined reference to|multiple definition of|\bld(\.\w+)?: (cannot|error)|: (fatal )?error: "),
    re.compile(r"^CMake Error|ERROR: "),
)
_SUMMARY = re.compile(r"ninja: |make(\[\d+\])?: |\[\d+/\d+\]|error: [Cc]ommand|compilation terminated|Traceback")


def first_error(output: str) -> str:
    lines = output.strip().splitlines()
    for pattern in _ERRORS:
        start = next((index for index, line in enumerate(lines) if pattern.search(line)), None)
        if start is not None:
            is_cython = "Cython" in lines[start]
            excerpt = [lines[start]]
            for line in lines[start + 1 : start + 14]:
                if _SUMMARY.match(line) or (line[:1].strip() and not is_cython):
                    break
                excerpt.append(line)
            return "\n".join(line[:400] for line in excerpt).rstrip()
    return "\n".join(line[:400] for line in lines[-12:])


def empty_submodules(root: Path) -> list[str]:
    """Submodules that were never fetched, at any depth."""
    listing = root / ".gitmodules"
    text = listing.read_text(errors="replace") if listing.is_file() else ""
    empty = []
    for path in re.findall(r"(?m)^\s*path\s*=\s*\"?(.+?)\"?\s*$", text):
        folder = root / path
        if not folder.is_dir() or not any(entry.name != ".git" for entry in folder.iterdir()):
            empty.append(path)
        elif root.resolve() in folder.resolve().parents:
            empty += (display_path(folder / inner, root) for inner in empty_submodules(folder))
    return empty


def submodule_error(root: Path, excerpt: str = "", log: Path | None = None) -> BuildError | None:
    if empty := empty_submodules(root):
        return BuildError(
            f"the build failed, and the git submodule {' and '.join(empty)} is empty",
            hint="run `git submodule update --init --recursive`",
            excerpt=excerpt,
            log=log,
        )
    return None


def explain(root: Path, output: str, log: Path) -> BuildError:
    excerpt = first_error(output)
    hint = "mend this, then run `devenv build`"
    if re.search(r"\.h\w*: No such file|Could NOT find|Could not find a package|cannot find -l|not found", excerpt):
        hint = 'if a library is missing, add it in devenv.toml, as in `toolchain.conda = ["zlib"]`, and run `devenv up`'
    elif "Multiple top-level" in output:
        hint = "name the Python packages in pyproject.toml, as `[tool.setuptools] packages = []` does for none"
    elif "No module named" in excerpt:
        hint = "add the missing package to `toolchain.pip` in devenv.toml, and run `devenv up`"
    return submodule_error(root, excerpt, log) or BuildError("the build failed", hint=hint, excerpt=excerpt, log=log)

"""Reads the build graph in a folder that CMake or Meson configured for Ninja."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from devenv import process

_CMAKE_LINK = re.compile(r"(?m)^(.*): \w+_(?:EXECUTABLE|SHARED_LIBRARY|SHARED_MODULE|MODULE_LIBRARY)_LINKER__\S*$")


def _ask(folder: Path, variables: Mapping[str, str], *tool: str) -> str:
    """The output of one of Ninja's tools, or nothing if the folder is not Ninja's."""
    ninja = shutil.which("ninja", path=variables["PATH"])
    if ninja is None or not (folder / "build.ninja").is_file():
        return ""
    answer = process.ask(process.Command((ninja, "-t", *tool), folder, variables))
    return answer.output if answer.ok else ""


def linked(folder: Path, variables: Mapping[str, str]) -> list[Path]:
    """The programs and shared libraries that CMake has linked.

    It links CUDA targets with nvcc's host compiler, by its full path, so the wrapper does not see those links.
    """
    outputs = (folder / name for name in _CMAKE_LINK.findall(_ask(folder, variables, "targets", "all")))
    return [path for path in outputs if path.is_file() and not path.is_symlink()]

"""Keeps the host's headers, libraries and `*-config` programs out of a build, which the lock must describe."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from devenv import data
from devenv.config.workspace import Environment
from devenv.files import write_atomic
from devenv.inputs.host import FOLDERS, HIDDEN_VARIABLE, is_hosts

_CONFIG_PROGRAM = re.compile(r"[\w.+-]+[-_]config(-[\d.]+)?")
# These are named like the others, and describe no library.
_OTHER_PROGRAMS = re.compile(r"(.*-)?pkg-config|(apt|git|ldconfig|dpkg|gdbus|raspi)-config")
_FILES_NAMED = 3


def programs_folder(environment: Environment) -> Path:
    """The folder that stands between the toolchain and the host on a build's PATH."""
    return environment.folder / "hidden"


def hide(environment: Environment, host_path: str) -> dict[str, str]:
    """Write what hides the host's libraries, and return the environment variables that a build needs for that."""
    folder, prefix = programs_folder(environment), environment.toolchain.resolve()
    listed = (name for each in host_path.split(os.pathsep) if os.path.isdir(each) for name in _names_in(each))
    names = {name for name in listed if _CONFIG_PROGRAM.fullmatch(name) and not _OTHER_PROGRAMS.fullmatch(name)}
    if set(_names_in(folder)) != names:
        shutil.rmtree(folder, ignore_errors=True)
        for name in names:
            write_atomic(folder / name, (data.TEMPLATES / "state/hidden.sh").read_bytes(), executable=True)
    toolchain_file = environment.folder / "hide-host.cmake"
    write_atomic(toolchain_file, (data.TEMPLATES / "state/hide-host.cmake").read_bytes())
    return {
        HIDDEN_VARIABLE: os.pathsep.join(FOLDERS),
        "PKG_CONFIG_LIBDIR": os.pathsep.join(str(prefix / each / "pkgconfig") for each in ("lib", "share")),
        "CMAKE_TOOLCHAIN_FILE": str(toolchain_file),
    }


def _names_in(folder: Path | str) -> list[str]:
    return os.listdir(folder) if os.access(folder, os.R_OK) else []


def warning(inputs: Iterable[str]) -> str | None:
    """What to tell the user of a build that may see the host, if any of these inputs is one of the host's files."""
    used = sorted(
        (path for path in inputs if is_hosts(path) and os.path.isfile(path)), key=lambda path: (len(path), path)
    )
    if not used:
        return None
    more = f" and {len(used) - _FILES_NAMED} more" if len(used) > _FILES_NAMED else ""
    return (
        f"the build uses files of this machine that are not locked: {', '.join(used[:_FILES_NAMED])}{more}."
        " Add their packages to `toolchain.conda` and set `build.host_libraries = false`, or set it to true"
    )

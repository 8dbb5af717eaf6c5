"""Reads the build graph in a folder that CMake or Meson configured for Ninja."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from devenv import languages, process
from devenv.build import shims
from devenv.build.journal import Journal, Link
from devenv.build.wrapper import reads, records
from devenv.config.workspace import Environment
from devenv.inputs.paths import is_within

# In `ninja -t targets all`: a target whose rule is one of CMake's for linking a program or a shared library.
_CMAKE_LINK = re.compile(r"(?m)^(.*): \w+_(?:EXECUTABLE|SHARED_LIBRARY|SHARED_MODULE|MODULE_LIBRARY)_LINKER__\S*$")
# In `ninja -t query`: an explicit, implicit or order-only input.
_INPUT = re.compile(r"(?m)^    (?:\|\|? )?(.+)$")
# A line of `.ninja_log`: start, end, modification time, output and command hash.
_LOG_FIELDS = 5
_LOG_OUTPUT_FIELD = 3


def _ask(folder: Path, env: Mapping[str, str], *tool: str) -> str:
    """The output of one of Ninja's tools, or an empty string if the folder is not Ninja's."""
    ninja = shutil.which("ninja", path=env["PATH"])
    if ninja is None or not (folder / "build.ninja").is_file():
        return ""
    answer = process.ask(process.Command((ninja, "-t", *tool), folder, env))
    return answer.output if answer.ok else ""


def dead_links(environment: Environment, project: Path, journal: Journal, env: Mapping[str, str]) -> list[Link]:
    """The links of binaries that a target of the graph once made, and that none makes any longer."""
    folder = environment.build_folder(project).resolve()
    log = folder / ".ninja_log"
    targets = {line.rpartition(": ")[0] for line in _ask(folder, env, "targets", "all").splitlines()}
    if not targets or not log.is_file():
        return []
    rows = (line.split("\t") for line in os.fsdecode(log.read_bytes()).splitlines())
    ever_made = {row[_LOG_OUTPUT_FIELD] for row in rows if len(row) == _LOG_FIELDS}
    dead = {folder / name for name in ever_made - targets}
    return [link for link in journal.links() if link.output in dead]


def record_links(environment: Environment, project: Path, journal: Journal, env: Mapping[str, str]) -> None:
    """Add to the journal the links that bypassed the wrapper.

    CMake links a CUDA target with nvcc's host compiler, which it calls by its path.
    """
    folder = environment.build_folder(project).resolve()
    for target in _CMAKE_LINK.findall(_ask(folder, env, "targets", "all")):
        output = folder / target
        if not output.is_file() or output.is_symlink():
            continue
        record = records.path_of(journal.folder, records.LINKS, str(output))
        if record.exists() and record.stat().st_mtime_ns >= output.stat().st_mtime_ns:
            continue
        args = _link_arguments(folder, env, target)
        fixed_folders = shims.fixed_folders(environment, journal.folder)
        records.write_link(journal.folder, str(output), args, str(folder), fixed_folders, str(environment.builds))


def _link_arguments(folder: Path, env: Mapping[str, str], target: str) -> list[str]:
    """The linker's arguments in a target's command, which may have steps before and after the link."""
    for step in _ask(folder, env, "commands", "-s", target).split(" && "):
        if " -o " in step:
            return shlex.split(step)[1:]
    return []


def inputs(environment: Environment, project: Path, env: Mapping[str, str]) -> list[Path]:
    """The files that configuring read, and those that any command of the graph names, wherever they are."""
    folder = environment.build_folder(project).resolve()
    read_by_configure = _INPUT.findall(_ask(folder, env, "query", "build.ninja").partition("\n  outputs:")[0])
    # With no rule named, this lists the files that no command makes.
    leaves = _ask(folder, env, "targets", "rule").splitlines()
    # A source of a target that is not built is not an input, and the journal has the other sources.
    names = (*read_by_configure, *(name for name in leaves if not name.endswith(languages.SOURCE_SUFFIXES)))
    ignored = (environment.state, environment.folder.resolve(), environment.toolchain.resolve())
    found = []
    for path in dict.fromkeys(reads.absolute(name, str(folder)) for name in names):
        if not any(is_within(path, each) for each in ignored) and os.path.isfile(path):
            found.append(Path(path))
    return found

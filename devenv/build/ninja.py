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

_CMAKE_LINK = re.compile(r"(?m)^(.*): \w+_(?:EXECUTABLE|SHARED_LIBRARY|SHARED_MODULE|MODULE_LIBRARY)_LINKER__\S*$")
_INPUT = re.compile(r"(?m)^    (?:\|\|? )?(.+)$")


def _ask(folder: Path, variables: Mapping[str, str], *tool: str) -> str:
    """The output of one of Ninja's tools, or nothing if the folder is not Ninja's."""
    ninja = shutil.which("ninja", path=variables["PATH"])
    if ninja is None or not (folder / "build.ninja").is_file():
        return ""
    answer = process.ask(process.Command((ninja, "-t", *tool), folder, variables))
    return answer.output if answer.ok else ""


def dead_links(environment: Environment, project: Path, journal: Journal, variables: Mapping[str, str]) -> list[Link]:
    """The binaries that a target of the graph once made, and none makes any longer."""
    folder = environment.build_folder(project).resolve()
    log = folder / ".ninja_log"
    alive = {line.rpartition(": ")[0] for line in _ask(folder, variables, "targets", "all").splitlines()}
    if not alive or not log.is_file():
        return []
    rows = (line.split("\t") for line in os.fsdecode(log.read_bytes()).splitlines())
    dead = {folder / row[3] for row in rows if len(row) == 5 and row[3] not in alive}
    return [link for link in journal.links() if link.output in dead]


def record_links(environment: Environment, project: Path, journal: Journal, variables: Mapping[str, str]) -> None:
    """Add CMake's links that bypassed the wrapper. It links CUDA targets with nvcc's host compiler, by its path."""
    folder = environment.build_folder(project).resolve()
    for name in _CMAKE_LINK.findall(_ask(folder, variables, "targets", "all")):
        output = folder / name
        page = records.path_of(journal.folder, records.LINKS, str(output))
        if not output.is_file() or output.is_symlink():
            continue
        if not page.exists() or page.stat().st_mtime_ns < output.stat().st_mtime_ns:
            steps = _ask(folder, variables, "commands", "-s", name).split(" && ")
            args = next((shlex.split(step)[1:] for step in steps if " -o " in step), [])
            fixed = shims.fixed_folders(environment, journal.folder)
            records.write_link(journal.folder, str(output), args, str(folder), fixed, str(environment.builds))


def inputs(environment: Environment, project: Path, variables: Mapping[str, str]) -> list[Path]:
    """The files that configuring read, and those that any command of the graph names, wherever they are."""
    folder = environment.build_folder(project).resolve()
    configured = _INPUT.findall(_ask(folder, variables, "query", "build.ninja").partition("\n  outputs:")[0])
    leaves = _ask(folder, variables, "targets", "rule").splitlines()
    # A source of a target that is not built is no input, and the journal has the others.
    names = (*configured, *(name for name in leaves if not name.endswith(languages.SOURCE_SUFFIXES)))
    paths = dict.fromkeys(reads.absolute(name, str(folder)) for name in names)
    skipped = (environment.state, environment.folder.resolve(), environment.toolchain.resolve())
    return [Path(path) for path in paths if not any(is_within(path, f) for f in skipped) and os.path.isfile(path)]

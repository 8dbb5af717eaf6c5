"""Writes the journal: one JSON record for each compile and each link. `build.journal` reads them."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from devenv.build.wrapper import reads
from devenv.files import file_digest, value_digest, write_atomic
from devenv.inputs.paths import is_within

# The kinds of record. Each is a folder of the journal.
UNITS = "units"
LINKS = "links"
FAILURES = "failed"
# The folder that fast builds keep in the journal. In it are the precompiled headers, and a list of the sources that
# have left their unity groups.
FAST = "fast"
PRECOMPILED_HEADERS = "headers"
UNGROUPED = "loose.json"


def path_of(journal: Path | str, kind: str, *key: str) -> Path:
    """The path of a record. Its key starts with the command's output."""
    return Path(journal, kind, f"{value_digest(list(key))}.json")


def write(path: Path, content: Mapping[str, object]) -> None:
    """Write a record. Its time says when its command last ran, even if the content is the same as before."""
    write_atomic(path, json.dumps(content))
    os.utime(path)


def write_link(
    journal: Path | str, output: str, args: Sequence[str], cwd: str, fixed_folders: Sequence[str], builds: str
) -> None:
    """Record a link. `builds` is the folder that holds the build folders, and `build.journal.Link` has the keys."""
    inputs, unrecorded = {}, []
    for path in reads.of_link(args, cwd, fixed_folders):
        if path_of(journal, UNITS, path).exists() or path_of(journal, LINKS, path).exists():
            continue
        is_in_build_folder = is_within(os.path.realpath(os.path.dirname(path)), os.path.realpath(builds))
        if not is_in_build_folder:
            inputs[path] = file_digest(path)
        elif path.endswith(".o"):
            unrecorded.append(path)
    content = {"output": output, "digest": file_digest(output), "inputs": inputs, "unrecorded": unrecorded}
    write(path_of(journal, LINKS, output), content)

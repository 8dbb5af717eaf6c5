"""The journal's files, one for each compile and each link. The wrapper writes them, and `build.journal` reads them."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from devenv.build.wrapper import reads
from devenv.files import file_digest, value_digest, write_atomic
from devenv.inputs.paths import is_within


def page(journal: Path | str, kind: str, *key: str) -> Path:
    return Path(journal, kind, f"{value_digest(list(key))}.json")


def write(path: Path, content: Mapping[str, object]) -> None:
    """A page's time says when its command last ran, even if it has the same content as before."""
    write_atomic(path, json.dumps(content))
    os.utime(path)


def write_link(
    journal: Path | str, output: str, args: Sequence[str], cwd: str, fixed: Sequence[str], builds: str
) -> None:
    """Its `inputs` are those that the build did not make. `unrecorded` are objects that it made without the wrapper."""
    given = reads.of_link(args, cwd, fixed)
    foreign = [path for path in given if not any(page(journal, kind, path).exists() for kind in ("units", "links"))]
    built = {path for path in foreign if is_within(os.path.realpath(os.path.dirname(path)), os.path.realpath(builds))}
    content = {
        "output": output,
        "digest": file_digest(output),
        "inputs": {path: file_digest(path) for path in foreign if path not in built},
        "unrecorded": [path for path in foreign if path in built and path.endswith(".o")],
    }
    write(page(journal, "links", output), content)

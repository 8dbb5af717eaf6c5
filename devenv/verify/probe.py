"""Loads our probe into a program's Python, and reads what it has logged. The probe is `injected/scripts/probe.py`."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from devenv import data
from devenv.verify.observation import CodeReader, Observation


@contextlib.contextmanager
def installed(
    env: Mapping[str, str], run: Observation, *, files: Iterable[Path] = (), watch_imports: bool = False
) -> Iterator[dict[str, str]]:
    """A program's environment variables, with one that makes its Python load the probe, which takes it out again.

    `files` are the Python files with breakpoints. On the way out, what the probe has logged is added to `run`.
    """
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        shutil.copy(data.SCRIPTS / "probe.py", Path(scratch, "sitecustomize.py"))
        Path(scratch, "files").write_bytes(b"\0".join(map(os.fsencode, files)))
        if watch_imports:
            Path(scratch, "watch-imports").touch()
        log = Path(scratch, "log")
        log.touch()
        own = [env["PYTHONPATH"]] if "PYTHONPATH" in env else []
        yield {**env, "PYTHONPATH": os.pathsep.join((scratch, *own))}
        for entry in log.read_bytes().split(b"\0"):
            kind, _, text = os.fsdecode(entry).partition(" ")
            _record(run, kind, text)


def _record(run: Observation, kind: str, text: str) -> None:
    if kind == "file":
        run.load(Path(text))
    elif kind == "extension":
        run.extensions.append(Path(text).resolve())
    elif kind == "child":
        run.children += 1
    elif kind == "dropped":
        run.dropped_modules.append(Path(text))
    elif kind == "reader":
        first, last, module, file = text.split(" ", 3)
        run.code_readers.append(CodeReader(Path(file), range(int(first), int(last) + 1), module))
    elif kind == "import-error":
        error, _, file = text.partition("\n")
        run.import_errors.setdefault(Path(file).resolve(), error)
    elif kind:
        run.remarks.setdefault(kind, text)

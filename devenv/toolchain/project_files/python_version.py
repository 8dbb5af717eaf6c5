"""Reads `.python-version`, as pyenv and uv write it."""

import re
from pathlib import Path

from devenv import textfile
from devenv.toolchain.project_files.statement import Statement

FILE = ".python-version"
_FIRST_FREE_THREADED = 13
_CPYTHON = re.compile(r"(?:c?python[-@]?)?(3\.\d+(?:\.\d+)?)(t|\+freethreaded)?")


def read(file: Path) -> Statement:
    lines = (line.partition("#")[0].strip() for line in textfile.read(file).text.splitlines())
    first = next(filter(None, lines), "")
    if found := _CPYTHON.fullmatch(first):
        if found[2] and int(found[1].split(".")[1]) < _FIRST_FREE_THREADED:
            return Statement(
                file, skipped=[f"`{first}`, since free-threaded builds begin with 3.{_FIRST_FREE_THREADED}"]
            )
        return Statement(file, python=f"=={found[1]}.*", is_free_threaded=bool(found[2]))
    return Statement(file, skipped=[f"`{first}`, which is not a version of CPython such as 3.12"] if first else [])

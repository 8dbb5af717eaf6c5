"""Fast builds: a precompiled header of what a target's sources commonly include."""

import collections
import fcntl
import functools
import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple, TypedDict

from devenv.build.wrapper import flags, unity
from devenv.files import value_digest, write_atomic
from devenv.inputs.stamps import stamp

# Fewer sources do not repay the header's own compile.
MIN_SOURCES = 16
# A header is common if at least this share of the sources include it, and at least this many.
_COMMON_SHARE = 0.1
_COMMON_COUNT = 2
_DIRECTIVE = re.compile(r"""(?m)^[ \t]*#[ \t]*(if|endif|pragma once|include[ \t]*([<"])(.+?)[>"])""")
_BLANKS_AND_COMMENTS = re.compile(r"(?:\s+|//.*|/\*[\s\S]*?\*/)*")
_GUARD = re.compile(r"#\s*(?:ifndef (\w+)\s+#\s*define \1\b|(pragma once))")


class _Scan(NamedTuple):
    """What reading a file's directives shows."""

    # Whether it may be included twice.
    has_guard: bool
    # What it includes whatever the macros are: a path, or `<name>` for a header that only the compiler can find.
    includes: list[str]


class _HeaderRecord(TypedDict):
    """The last attempt to precompile a header: whether it worked, and the files that it read with their stamps."""

    works: bool
    files: list[str]
    stamps: list[str]


def _is_system(include: str) -> bool:
    return include.startswith("<")


@functools.cache
def _scan(file: str, folders: tuple[str, ...]) -> _Scan:
    text = Path(file).read_text(errors="replace")
    preamble = _BLANKS_AND_COMMENTS.match(text)
    guard = _GUARD.match(text, preamble.end() if preamble else 0)
    # The `#ifndef` of an include guard does not make the rest of the file conditional.
    depth = -1 if guard and guard[1] else 0
    includes = []
    for directive, bracket, name in _DIRECTIVE.findall(text):
        if directive == "if":
            depth += 1
        elif directive == "endif":
            depth -= 1
        elif name and depth <= 0:
            searched = (os.path.dirname(file), *folders) if bracket == '"' else folders
            if path := _find(name, searched):
                includes.append(path)
            # <cassert> is meant to be read anew each time, since it depends on NDEBUG.
            elif bracket == "<" and name != "cassert":
                includes.append(f"<{name}>")
    return _Scan(bool(guard), includes)


def _find(name: str, folders: tuple[str, ...]) -> str | None:
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            return os.path.normpath(path)
    return None


def _reached_from(includes: list[str], folders: tuple[str, ...]) -> set[str]:
    """These headers, and all that they include in turn."""
    reached, waiting = set(includes), list(includes)
    while waiting:
        header = waiting.pop()
        if not _is_system(header):
            new = set(_scan(header, folders).includes) - reached
            reached |= new
            waiting += new
    return reached


def common_includes(sources: list[str], args: list[str]) -> list[str]:
    """The headers to precompile, each as it is written after `#include`.

    They are common, and some source includes each one directly, which shows that it can stand alone.
    """
    folders = tuple(map(os.path.abspath, flags.values_of(("-I", "-isystem", "-iquote"), args)))
    direct: list[str] = []
    uses: collections.Counter[str] = collections.Counter()
    for source in sources:
        if not unity.must_compile_alone(source):
            includes = _scan(source, folders).includes
            direct += includes
            uses.update(_reached_from(includes, folders))
    common = []
    for header in dict.fromkeys(direct):
        if uses[header] < max(_COMMON_COUNT, _COMMON_SHARE * len(sources)):
            continue
        if _is_system(header):
            common.append(header)
        elif _scan(header, folders).has_guard:
            common.append(f'"{header}"')
    return common


def ensure(command: list[str], target: str, peers: list[str], folder: Path) -> tuple[str | None, list[str]]:
    """Precompile a target's header unless it is current. Returns its path and the files that it was made from.

    `command` has no input or output. The path is None if the header does not compile.
    """
    header = folder / f"{value_digest([command, target])}.hpp"
    record_path = header.with_suffix(".json")
    folder.mkdir(parents=True, exist_ok=True)
    # The target's compiles run in parallel, and one of them makes the header for all.
    with open(header.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        record: _HeaderRecord | None = json.loads(record_path.read_bytes()) if record_path.exists() else None
        if record is None or record["stamps"] != [stamp(file) for file in record["files"]]:
            record = _precompile(command, header, common_includes(peers, command))
            write_atomic(record_path, json.dumps(record))
    if not record["works"]:
        return None, []
    return str(header.with_suffix(".pch")), record["files"]


def _precompile(command: list[str], header: Path, includes: list[str]) -> _HeaderRecord:
    write_atomic(header, "".join(f"#include {name}\n" for name in includes))
    depfile = header.with_suffix(".d")
    options = ["-x", "c++-header", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
    options += [str(header), "-o", str(header.with_suffix(".pch")), "-MD", "-MF", str(depfile)]
    works = subprocess.run([*command, *options], capture_output=True, check=False).returncode == 0
    # After a failure, it is tried again when one of the includes changes. The slice drops their quotes or brackets.
    files = flags.dependencies(depfile.read_text()) if works else [name[1:-1] for name in includes]
    return _HeaderRecord(works=works, files=files, stamps=[stamp(file) for file in files])

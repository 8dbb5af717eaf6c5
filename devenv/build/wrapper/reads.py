"""What a compile or a link read, for the journal."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from devenv.build.wrapper import flags
from devenv.files import file_digest
from devenv.inputs.fileset import UNKNOWN
from devenv.inputs.headers import HeaderSearch
from devenv.inputs.paths import STATE, is_within

_INCLUDED = re.compile(rb"""include(?:_next)?[ \t(]*[<"]([^<>"\n\0]+)[>"]""")
_HEADER_FOLDERS = ("-I", "-iquote", "-isystem", "-idirafter")
_HEADER_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


class CompileReads(TypedDict):
    """`depends` has each file's hash. The other three are what `HeaderSearch.namesakes` takes and gives."""

    depends: dict[str, str]
    folders: list[str]
    names: list[str]
    namesakes: dict[str, str]


def absolute(path: str, folder: str) -> str:
    """The path as it was written, so that it follows a link that is later pointed elsewhere."""
    written = str(Path(folder, path))
    if "/../" not in f"{written}/":
        return written
    plain = os.path.normpath(written)
    return plain if os.path.realpath(plain) == os.path.realpath(written) else written


def _can_change(path: str, fixed: Sequence[str]) -> bool:
    return not any(is_within(path, folder) for folder in fixed)


def _digest(path: str, started: int) -> str:
    """A file that was edited while it was in use gets no hash, and so counts as changed."""
    is_edited = os.path.exists(path) and started < os.stat(path).st_mtime_ns <= time.time_ns()
    return UNKNOWN if is_edited else file_digest(path)


def _listed_in(*variables: str) -> list[str]:
    return [folder for name in variables if os.environ.get(name) for folder in os.environ[name].split(os.pathsep)]


def of_compile(
    sources: list[str], headers: list[str], args: Sequence[str], fixed: Sequence[str], started: int
) -> CompileReads:
    """`fixed` are the folders whose files cannot change under the build, such as the locked toolchain's."""
    cwd = os.getcwd()
    # Most headers are the toolchain's, and need no more than this.
    outside = (name for name in (*sources, *headers) if _can_change(os.path.normpath(name), fixed))
    paths = dict.fromkeys(absolute(name, cwd) for name in outside)
    files = [path for path in paths if _can_change(path, fixed) and os.path.isfile(path)]
    included = {os.fsdecode(name) for path in files for name in _INCLUDED.findall(Path(path).read_bytes())}
    forced = flags.values_of(("-include",), args)
    # gcc takes NAME.gch in place of a header, and then lists neither it nor the headers in it.
    looked_for = (*included, *(f"{name}.gch" for name in (*included, *forced)), *set(headers) - set(sources))
    names = {part for name in looked_for for part in re.findall(r"[^/]+/?", name)}

    searched = (*flags.values_of(_HEADER_FOLDERS, args), *_listed_in(*_HEADER_VARIABLES))
    folders = {*(absolute(folder, cwd) for folder in searched), *map(os.path.dirname, files)}
    # `#include "../common/a.h"` is also looked for from each of those.
    upward = {os.path.dirname(name) for name in included if name.startswith("../")}
    folders |= {absolute(step, folder) for folder in folders for step in upward}
    folders = {folder for folder in folders if _can_change(folder, fixed)}
    namesakes = HeaderSearch().namesakes(sorted(folders), names)
    precompiled = (*namesakes, *(absolute(f"{name}.gch", cwd) for name in forced))
    files += (path for path in precompiled if path.endswith(".gch") and os.path.isfile(path))
    return CompileReads(
        depends={path: _digest(path, started) for path in files},
        folders=sorted(folders),
        names=sorted(names),
        namesakes=namesakes,
    )


def may_have_missed_a_header(reads: CompileReads) -> bool:
    """Whether the compile might read other files if it ran now, though all that it did read are as they were."""

    def is_installed(path: str) -> bool:
        return f"/{STATE}/" in path and "/venv/" in path.partition(f"/{STATE}/")[2]

    read = set(map(os.path.realpath, reads["depends"]))
    if any(real not in read and not is_installed(path) for path, real in reads["namesakes"].items()):
        return True
    own = (path for path in reads["depends"] if not is_installed(path) and not path.endswith(".gch"))
    return any(b"__has_include" in Path(path).read_bytes() for path in own)


def _given_to_link(args: Sequence[str]) -> Iterator[str]:
    """The files that a link names, and each place where it looks for a library."""
    words = flags.linker_words(args)
    folders = [*flags.values_of(("-L",), words), *_listed_in("LIBRARY_PATH"), "/usr/local/lib"]
    for library in flags.values_of(("-l",), words):
        names = [library[1:]] if library.startswith(":") else [f"lib{library}.so", f"lib{library}.a"]
        yield from (os.path.join(folder, name) for folder in folders for name in names)
    yield from flags.linker_files(words)


def of_link(args: Sequence[str], cwd: str, fixed: Sequence[str]) -> list[str]:
    """The files that decide a link's result. One that is absent would do so if it appeared."""
    paths = dict.fromkeys(absolute(name, cwd) for name in _given_to_link(args))
    return [path for path in paths if _can_change(path, fixed) and not os.path.isdir(path)]

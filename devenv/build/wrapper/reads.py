"""Works out which files a compile or a link read, for the journal."""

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

# The name in `#include`, `#include_next` and `__has_include`.
_INCLUDED = re.compile(rb"""include(?:_next)?[ \t(]*[<"]([^<>"\n\0]+)[>"]""")
_HEADER_FOLDER_FLAGS = ("-I", "-iquote", "-isystem", "-idirafter")
_HEADER_FOLDER_ENV = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


class CompileReads(TypedDict):
    """What one compile read, and where it looked."""

    # Each file, with its hash.
    depends: dict[str, str]
    # The two arguments of `HeaderSearch.namesakes`, and its result.
    folders: list[str]
    names: list[str]
    namesakes: dict[str, str]


def absolute(path: str, folder: str) -> str:
    """`path` from `folder`, with its links unresolved, so that it follows a link that is later pointed elsewhere."""
    written = str(Path(folder, path))
    if "/../" not in f"{written}/":
        return written
    # After a link, `..` does not undo the step before it.
    normal = os.path.normpath(written)
    return normal if os.path.realpath(normal) == os.path.realpath(written) else written


def _can_change(path: str, fixed_folders: Sequence[str]) -> bool:
    return not any(is_within(path, folder) for folder in fixed_folders)


def _digest(path: str, started: int) -> str:
    """A file's hash. One that was edited since the compile `started` gets none, and so counts as changed."""
    is_edited = os.path.exists(path) and started < os.stat(path).st_mtime_ns <= time.time_ns()
    return UNKNOWN if is_edited else file_digest(path)


def hashes(names: Sequence[str], fixed_folders: Sequence[str], started: int) -> dict[str, str]:
    """The hashes of the files that a compile read, for a language that has no search for headers."""
    paths = (absolute(name, os.getcwd()) for name in names)
    return {path: _digest(path, started) for path in paths if _can_change(path, fixed_folders) and os.path.isfile(path)}


def _folders_in_env(*names: str) -> list[str]:
    """The folders that these environment variables list."""
    return [folder for name in names if os.environ.get(name) for folder in os.environ[name].split(os.pathsep)]


def of_compile(
    sources: list[str], headers: list[str], args: Sequence[str], fixed_folders: Sequence[str], started: int
) -> CompileReads:
    """What a compile read, given the `headers` that the compiler listed.

    The files in `fixed_folders`, such as the locked toolchain's, cannot change and are left out.
    """
    cwd = os.getcwd()
    # Most headers are the toolchain's, and this cheap test spares them the rest.
    listed = (name for name in (*sources, *headers) if _can_change(os.path.normpath(name), fixed_folders))
    paths = dict.fromkeys(absolute(name, cwd) for name in listed)
    files = [path for path in paths if _can_change(path, fixed_folders) and os.path.isfile(path)]
    included = {os.fsdecode(name) for path in files for name in _INCLUDED.findall(Path(path).read_bytes())}
    forced = flags.values_of(("-include",), args)

    # gcc takes NAME.gch in place of a header, and then lists neither it nor the headers in it.
    looked_for = included | {f"{name}.gch" for name in (*included, *forced)} | (set(headers) - set(sources))
    # `sys/types.h` gives the names `sys/` and `types.h`.
    names = sorted({part for name in looked_for for part in re.findall(r"[^/]+/?", name)})
    folders = sorted(folder for folder in _searched(args, files, included, cwd) if _can_change(folder, fixed_folders))
    namesakes = HeaderSearch().namesakes(folders, names)

    for path in (*namesakes, *(absolute(f"{name}.gch", cwd) for name in forced)):
        if path.endswith(".gch") and os.path.isfile(path):
            files.append(path)
    depends = {path: _digest(path, started) for path in files}
    return CompileReads(depends=depends, folders=folders, names=names, namesakes=namesakes)


def _searched(args: Sequence[str], files: list[str], included: set[str], cwd: str) -> set[str]:
    """The folders where a compile that read `files` may have looked for the `included` names."""
    given = (*flags.values_of(_HEADER_FOLDER_FLAGS, args), *_folders_in_env(*_HEADER_FOLDER_ENV))
    folders = {*(absolute(folder, cwd) for folder in given), *map(os.path.dirname, files)}
    # `#include "../common/a.h"` is also looked for from each of those.
    upward = {os.path.dirname(name) for name in included if name.startswith("../")}
    return folders | {absolute(step, folder) for folder in folders for step in upward}


def may_have_missed_a_header(reads: CompileReads) -> bool:
    """Whether the compile might read other files if it ran now, though all that it did read are as they were."""
    real_paths = set(map(os.path.realpath, reads["depends"]))
    for path, real_path in reads["namesakes"].items():
        if real_path not in real_paths and not _is_in_venv(path):
            return True
    own = (path for path in reads["depends"] if not _is_in_venv(path) and not path.endswith(".gch"))
    return any(b"__has_include" in Path(path).read_bytes() for path in own)


def _is_in_venv(path: str) -> bool:
    """Whether a file was installed in one of devenv's virtual environments."""
    return "/venv/" in path.partition(f"/{STATE}/")[2]


def of_link(args: Sequence[str], cwd: str, fixed_folders: Sequence[str]) -> list[str]:
    """The files that decide a link's result. Some are absent, and would decide it if they appeared."""
    paths = dict.fromkeys(absolute(name, cwd) for name in _link_candidates(args))
    return [path for path in paths if _can_change(path, fixed_folders) and not os.path.isdir(path)]


def _link_candidates(args: Sequence[str]) -> Iterator[str]:
    """Each path where a link looks for a library, and then the files that it names."""
    words = flags.linker_words(args)
    folders = [*flags.values_of(("-L",), words), *_folders_in_env("LIBRARY_PATH"), "/usr/local/lib"]
    for library in flags.values_of(("-l",), words):
        # `-l:NAME` gives a file's exact name.
        names = [library[1:]] if library.startswith(":") else [f"lib{library}.so", f"lib{library}.a"]
        yield from (os.path.join(folder, name) for folder in folders for name in names)
    yield from flags.linker_files(words)

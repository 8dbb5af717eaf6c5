"""Lists the files of a project's folder."""

import os

from devenv import languages

# Importing `typing` or `collections` would slow the fast path.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SKIPPED_FOLDERS = frozenset(("__pycache__", "node_modules", "CMakeFiles"))
# A folder that holds one of the first was made by a tool, unless it also holds one of the second.
_MADE_BY_TOOLS = frozenset(("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-private", "CACHEDIR.TAG"))
_WRITTEN_BY_PEOPLE = frozenset(("CMakeLists.txt", "meson.build", "setup.py", "pyproject.toml", "__init__.py"))


def entries(folder: "str | os.PathLike[str]") -> "list[os.DirEntry[str]]":
    """A folder's entries, in order of their names. A folder that cannot be read has none."""
    try:
        with os.scandir(folder) as listing:
            return sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return []


def is_searched(name: str) -> bool:
    """Whether a folder with this name may hold a project's sources."""
    return not name.startswith(".") and name not in _SKIPPED_FOLDERS and not name.endswith(".egg-info")


def is_generated(names: list[str]) -> bool:
    """Whether a folder with these entries is a virtual environment, a build folder or a cache."""
    if _MADE_BY_TOOLS.isdisjoint(names):
        return False
    return _WRITTEN_BY_PEOPLE.isdisjoint(names) and not any(name.endswith(languages.CYTHON.sources) for name in names)


def walk(root: str) -> "Iterator[os.DirEntry[str]]":
    """Every file and link outside hidden folders, virtual environments and other tools' build folders."""
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        found = entries(folder)
        if folder != root and is_generated([entry.name for entry in found]):
            continue
        subfolders = []
        for entry in found:
            if not entry.is_dir(follow_symlinks=False):
                yield entry
            elif is_searched(entry.name):
                subfolders.append(entry.path)
        # The last one in is the first one out, so this visits them in order of their names.
        waiting += reversed(subfolders)

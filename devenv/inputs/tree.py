"""Lists the files of a project's folder."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_NOT_SOURCE = frozenset(("__pycache__", "node_modules", "CMakeFiles"))
# A folder that holds one of these was made by a tool, unless it also holds what only people write.
_GENERATED = frozenset(("pyvenv.cfg", "conda-meta", "CMakeCache.txt", "meson-private", "CACHEDIR.TAG"))
_WRITTEN = frozenset(("CMakeLists.txt", "meson.build", "setup.py", "pyproject.toml", "__init__.py"))


def entries(folder: "str | os.PathLike[str]") -> "list[os.DirEntry[str]]":
    """In order of their names. A folder that cannot be read has none."""
    try:
        with os.scandir(folder) as listing:
            return sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return []


def is_searched(name: str) -> bool:
    return name[0] != "." and name not in _NOT_SOURCE and not name.endswith(".egg-info")


def is_generated(names: list[str]) -> bool:
    """Whether a folder with these entries is a virtual environment, a build folder or a cache."""
    if _GENERATED.isdisjoint(names):
        return False
    return _WRITTEN.isdisjoint(names) and not any(name.endswith(".pyx") for name in names)


def walk(root: str) -> "Iterator[os.DirEntry[str]]":
    """Every file and link outside hidden folders, virtual environments and other tools' build folders."""
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        found = entries(folder)
        if folder != root and is_generated([entry.name for entry in found]):
            continue
        yield from (entry for entry in found if not entry.is_dir(follow_symlinks=False))
        waiting += (e.path for e in reversed(found) if e.is_dir(follow_symlinks=False) and is_searched(e.name))

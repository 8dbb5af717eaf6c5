"""Finds the files that could take a header's place in a compile.

A compiler lists what it read, and not where it looked first. So a new header that hides an old one changes no listed
file. It does change the namesakes: the files, in the folders that were searched, that have an included name.
"""

import os
from collections.abc import Iterable

from devenv.inputs import tree
from devenv.inputs.paths import STATE


class HeaderSearch:
    """Reads each folder once, however many compiles ask about it."""

    def __init__(self) -> None:
        self.listed: dict[str, dict[str, os.DirEntry[str]]] = {}
        self._real: dict[str, str] = {}

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        if folder not in self.listed:
            self.listed[folder] = {entry.name: entry for entry in tree.entries(folder)}
            self._real[folder] = os.path.realpath(folder)
        return self.listed[folder]

    def namesakes(self, folders: Iterable[str], names: Iterable[str]) -> dict[str, str]:
        """Each one's path, with its real path. `names` are those of headers, and of their folders with a slash."""
        files = set(names)
        inner = {name[:-1] for name in files if name.endswith("/")} - {STATE}
        found, seen = {}, set()
        # Each folder comes with the real paths of those above it, since links can make a loop.
        waiting: list[tuple[str, tuple[str, ...]]] = [(folder, ()) for folder in folders]
        while waiting:
            folder, above = waiting.pop()
            entries, real = self._entries(folder), self._real[folder]
            if folder in seen or real in above:
                continue
            seen.add(folder)
            for entry in map(entries.__getitem__, inner & entries.keys()):
                if os.path.isdir(entry):
                    waiting.append((entry.path, (*above, real)))
            for entry in map(entries.__getitem__, files & entries.keys()):
                if entry.is_symlink():
                    found[entry.path] = os.path.realpath(entry)
                elif not entry.is_dir():
                    found[entry.path] = f"{real}/{entry.name}"
        return found

"""Finds the files that a compile could read in place of one of its headers.

A compiler lists what it read, and not where it looked first. So a new header that hides an old one changes no listed
file. It does change the *namesakes*: the files, in the folders that were searched, that have an included name.
"""

import os
from collections.abc import Iterable

from devenv.inputs import tree
from devenv.inputs.paths import STATE


class HeaderSearch:
    """Looks for namesakes. It reads each folder once, however many compiles ask about it."""

    def __init__(self) -> None:
        # Each folder that has been read, with its entries by name.
        self.listed: dict[str, dict[str, os.DirEntry[str]]] = {}
        self._real_paths: dict[str, str] = {}

    def _entries(self, folder: str) -> dict[str, os.DirEntry[str]]:
        if folder not in self.listed:
            self.listed[folder] = {entry.name: entry for entry in tree.entries(folder)}
            self._real_paths[folder] = os.path.realpath(folder)
        return self.listed[folder]

    def namesakes(self, folders: Iterable[str], names: Iterable[str]) -> dict[str, str]:
        """The files in `folders` that have one of these names, each with its real path.

        A name that ends in a slash is that of a subfolder, which is searched too.
        """
        wanted = set(names)
        subfolders = {name.removesuffix("/") for name in wanted if name.endswith("/")} - {STATE}
        found, visited = {}, set()
        # Each folder comes with the real paths of those above it, since links can make a loop.
        waiting: list[tuple[str, tuple[str, ...]]] = [(folder, ()) for folder in folders]
        while waiting:
            folder, ancestors = waiting.pop()
            entries = self._entries(folder)
            real_folder = self._real_paths[folder]
            if folder in visited or real_folder in ancestors:
                continue
            visited.add(folder)
            for name in subfolders & entries.keys():
                if os.path.isdir(entries[name]):
                    waiting.append((entries[name].path, (*ancestors, real_folder)))
            for name in wanted & entries.keys():
                entry = entries[name]
                if entry.is_symlink():
                    found[entry.path] = os.path.realpath(entry)
                elif not entry.is_dir():
                    found[entry.path] = f"{real_folder}/{name}"
        return found

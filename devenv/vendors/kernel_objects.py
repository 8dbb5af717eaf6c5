"""Finds the object file that holds an Ascend kernel, among an operator's many, by the kernel's name.

It never guesses: if the name matches several objects, it returns them all.
"""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from devenv import log
from devenv.binaries.elf import Binary

# msdebug truncates a name to one of these lengths, since its buffer may or may not count the final NUL.
_TRUNCATED_LENGTHS = (63, 64)
_RELOCATABLE = "_relocatable"
# The kind of core, which ends the name of a kernel that runs on both kinds. Truncation may leave a part of it.
_CORE_SUFFIX = re.compile(r"_mix_ai[cv]$")
_TRUNCATED_CORE_SUFFIX = re.compile(r"_m(i(x(_(ai?)?)?)?)?$")
_OPERATOR_AND_HASH = re.compile(r".+_[0-9a-f]{32}(?![0-9a-f])")


@dataclass(frozen=True)
class _KernelName:
    """A kernel's name without the kind of core. If it `is_truncated`, the text is only the start of the name."""

    text: str
    is_truncated: bool

    @classmethod
    def parse(cls, printed: str) -> "_KernelName":
        text = _CORE_SUFFIX.sub("", printed)
        if len(printed) in _TRUNCATED_LENGTHS:
            return cls(_TRUNCATED_CORE_SUFFIX.sub("", text), is_truncated=True)
        return cls(text, is_truncated=False)

    def matches(self, full_name: str) -> bool:
        if self.is_truncated:
            return full_name.startswith(self.text)
        return full_name == self.text


@dataclass(frozen=True)
class KernelObject:
    """An object file of an operator."""

    path: Path

    @cached_property
    def kernels(self) -> set[str]:
        """The names of its kernels, from its own symbols and from the JSON description beside it."""
        names = set(Binary(self.path).functions)
        with log.suppress(OSError, ValueError, AttributeError, TypeError):
            description = json.loads(self.path.with_suffix(".json").read_bytes())
            names |= {str(entry.get("kernelName")) for entry in (description, *description.get("kernelList", ()))}
        return {_CORE_SUFFIX.sub("", name) for name in names}

    def defines(self, name: _KernelName) -> bool:
        return any(name.matches(kernel) for kernel in self.kernels)

    def is_named_for(self, name: _KernelName) -> bool:
        """Whether the kernel's name is this file's, with or without a tiling key after it."""
        stem = self.path.stem
        if name.matches(stem):
            return True
        return name.text.startswith(f"{stem}_") and _OPERATOR_AND_HASH.match(stem) is not None


def search(folders: Iterable[Path]) -> list[KernelObject]:
    """The object files under the folders. A relocatable variant is listed only where there is no plain one."""
    by_real_path = {}
    for folder in folders:
        for parent, _, names in os.walk(folder):
            paths = (Path(parent, name) for name in names if name.endswith(".o"))
            by_real_path.update({path.resolve(): path for path in paths})
    return [KernelObject(path) for path in sorted(by_real_path.values()) if not _has_plain_variant(path)]


def _has_plain_variant(path: Path) -> bool:
    return _RELOCATABLE in path.name and path.with_name(path.name.replace(_RELOCATABLE, "")).is_file()


def candidates(printed: str, objects: list[KernelObject]) -> list[Path]:
    """The object files that may hold a kernel, given its name as msdebug printed it."""
    name = _KernelName.parse(printed)
    if name.text == "anonymous":
        return []
    by_file_name = _matching_file_names(name, objects)
    if len(by_file_name) == 1:
        return [by_file_name[0].path]
    matches = [each for each in by_file_name or objects if each.defines(name)]
    if not matches and by_file_name and not name.is_truncated:
        longest = max(len(each.path.stem) for each in by_file_name)
        matches = [each for each in by_file_name if len(each.path.stem) == longest and each.is_named_for(name)]
    return [each.path for each in matches or by_file_name]


def _matching_file_names(name: _KernelName, objects: list[KernelObject]) -> list[KernelObject]:
    if matches := [each for each in objects if each.is_named_for(name)]:
        return matches
    # For a kernel such as `OP_HASH_high_performance`, the file's name may have the ending or lack it.
    if prefix := _OPERATOR_AND_HASH.match(name.text):
        return [each for each in objects if each.path.stem.startswith(prefix[0])]
    return []

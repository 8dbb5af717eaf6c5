"""Which binaries were made from a source file, with or without debug information to say so."""

import functools
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.elf import Binary, is_elf
from devenv.config.tree import is_library
from devenv.inputs.paths import is_users
from devenv.verify.source_search import SECONDS_TO_SEARCH, project_files

_DEFINITION = re.compile(
    r"\b([A-Za-z_]\w*)\s*\([^;{}()]*(?:\([^;{}()]*\)[^;{}()]*)*\)[\s\w]{0,40}\{|\bc?p?def .*?(\w+)\("
)
_NOT_NAMES = {"if", "for", "while", "switch", "catch", "constexpr", "main", "operator", "defined"}
_MODULE = re.compile(r"\bPyInit_(\w+)|\b[A-Z0-9_]*MODULE\(\s*(\w+)")
_UNITS = (".c", ".cc", ".cpp", ".cxx", ".cu", ".C")
_NAMES_TRIED = 40


def library_name(path: Path) -> str:
    """What two copies of a library share, whatever their version or Python."""
    return path.name.partition(".")[0]


def _modules(text: str) -> set[str]:
    return {init or macro for init, macro in _MODULE.findall(text)}


@dataclass(frozen=True)
class Source:
    file: Path
    root: Path

    @functools.cached_property
    def text(self) -> str:
        return self.file.read_text(errors="replace")

    @functools.cached_property
    def all_functions(self) -> list[str]:
        return list(dict.fromkeys(name or cython for name, cython in _DEFINITION.findall(self.text)))

    @functools.cached_property
    def functions(self) -> list[str]:
        """The first few whose names say something of this file."""
        return [name for name in self.all_functions if name not in _NOT_NAMES and not name.isupper()][:_NAMES_TRIED]

    def units_in(self, binary: Binary) -> dict[Path, CompileUnit]:
        """Each path with this file's name in a binary's debug information, with a unit that uses it."""
        if not binary.mentions(self.file.name):
            return {}
        direct = {unit.source: unit for unit in binary.units if unit.source.name == self.file.name}
        return direct or binary.units_naming(self.file.name)

    def is_named_by(self, binary: Binary) -> bool:
        own = {self.file.name, *(self.file.stem + suffix for suffix in _UNITS if self.file.suffix == ".pyx")}
        return not own.isdisjoint(binary.source_names)

    def share_in(self, binary: Binary) -> float:
        """How many of its functions the binary defines, as a fraction."""
        return sum(map(binary.defines, self.functions)) / len(self.functions) if self.functions else 0

    def is_local(self, binary: Binary) -> bool:
        return is_users(binary.path, self.root)

    def is_akin(self, binary: Binary) -> bool:
        """For a binary that names a file like this one. Python itself has a `main.c` and an `object.c`."""
        return self.share_in(binary) >= 0.3 or self.is_local(binary) or (not self.functions and bool(binary.module))

    def surely_made(self, binary: Binary) -> bool:
        declared = _modules(self.text) | ({self.file.stem} if self.file.suffix == ".pyx" else set())
        if binary.module in declared or (self.is_named_by(binary) and self.is_akin(binary)):
            return True
        if self.file.suffix in _UNITS and binary.source_names:
            return False
        exported = [name for name in self.functions if name in binary.exports]
        return self.share_in(binary) >= 0.5 and (self.is_local(binary) or len(exported) >= 2)

    def may_have_made(self, binary: Binary) -> bool:
        """For one that has lost its files' names: it is the workspace's, or a module that the workspace declares."""
        if self.file.suffix in _UNITS and binary.source_names:
            return False
        return self.is_local(binary) or binary.module in self._modules_nearby

    @functools.cached_property
    def _modules_nearby(self) -> set[str]:
        sources = (path for path in project_files(self.root) if path.suffix in _UNITS and path.is_file())
        deadline = time.monotonic() + SECONDS_TO_SEARCH
        return {
            m for path in sources if time.monotonic() < deadline for m in _modules(path.read_text(errors="replace"))
        }


def binaries_in(root: Path) -> list[Path]:
    """The workspace's libraries and programs, also in build folders."""
    named = (path for path in project_files(root) if is_library(path) or (not path.suffix and os.access(path, os.X_OK)))
    return [path.resolve() for path in named if path.is_file() and is_elf(path)]

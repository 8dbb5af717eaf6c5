"""Matches a source file to the binaries that were built from it, with or without debug information to say so."""

import functools
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from devenv import languages
from devenv.binaries import dwarf
from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.elf import DAMAGED, Binary, is_elf
from devenv.config.tree import is_library
from devenv.inputs.paths import is_users
from devenv.log import suppress
from devenv.verify.source_search import SECONDS_TO_SEARCH, project_files

_FUNCTION_DEFINITION = re.compile(
    r"""
      \b([A-Za-z_]\w*)\s*                           # C or C++: the name,
      \([^;{}()]*(?:\([^;{}()]*\)[^;{}()]*)*\)      # the parameters, which may hold parentheses,
      [\s\w]{0,40}\{                                # and words such as `const` before the body
    | \b(?:c?p?def[ ].*?|fn[ ]+)(\w+)\(             # Cython or Rust
    """,
    re.VERBOSE,
)
# Keywords that look like a definition, and functions that any program may have.
_UNINFORMATIVE_NAMES = {"if", "for", "while", "switch", "catch", "constexpr", "main", "operator", "defined"}
_MODULE_DECLARATION = re.compile(r"\bPyInit_(\w+)|\b[A-Z0-9_]*MODULE\(\s*(\w+)")
_FUNCTIONS_SAMPLED = 40
# The share of a file's functions that a binary must define, if it names the file and if it does not.
_SHARE_WITH_FILE_NAME = 0.3
_SHARE_WITHOUT_FILE_NAME = 0.5
# How many of them a binary outside the workspace must also export, if it does not name the file.
_EXPORTS_WITHOUT_FILE_NAME = 2


@dataclass(frozen=True)
class SourceFile:
    """A source file of the workspace at `root`, with what its text says of the binary that it goes into."""

    file: Path
    root: Path

    @functools.cached_property
    def text(self) -> str:
        return self.file.read_text(errors="replace")

    @functools.cached_property
    def functions(self) -> list[str]:
        """The names of the functions that it appears to define."""
        return list(dict.fromkeys(in_c or in_other for in_c, in_other in _FUNCTION_DEFINITION.findall(self.text)))

    @functools.cached_property
    def distinctive_functions(self) -> list[str]:
        """The first few functions whose names tell this file from others. A name in capitals is a macro's."""
        names = [name for name in self.functions if name not in _UNINFORMATIVE_NAMES and not name.isupper()]
        return names[:_FUNCTIONS_SAMPLED]

    @functools.cached_property
    def modules(self) -> set[str]:
        """The Python extension modules that it declares."""
        modules = _declared_modules(self.text)
        if self.file.suffix in languages.CYTHON.sources:
            modules.add(self.file.stem)
        return modules

    @functools.cached_property
    def workspace_modules(self) -> set[str]:
        """The extension modules that the workspace's C and C++ files declare, as far as a short search finds them."""
        modules: set[str] = set()
        deadline = time.monotonic() + SECONDS_TO_SEARCH
        for path in project_files(self.root):
            if time.monotonic() >= deadline:
                break
            if path.suffix in languages.SYMBOL_TABLE_SUFFIXES and path.is_file():
                modules |= _declared_modules(path.read_text(errors="replace"))
        return modules

    def units_in(self, binary: Binary) -> dict[Path, CompileUnit]:
        """Each path with this file's name in a binary's debug information, with a compile unit that uses it."""
        if not binary.mentions(self.file.name):
            return {}
        compiled_directly = {unit.source: unit for unit in binary.units if unit.source.name == self.file.name}
        return compiled_directly or binary.units_naming(self.file.name)

    def rows_in(self, binary: Binary) -> list[tuple[int, int]]:
        """The address and the line of each of this file's rows in the line table of its best unit."""
        unit = self.best_unit_in(binary)
        with suppress(*DAMAGED):
            if unit and (table := dwarf.line_table(binary.dwarf, unit)):
                numbers = table.numbers(lambda path: path.name == self.file.name)
                return [(address, line) for address, number, line in table.rows(numbers) if number in numbers]
        return []

    def best_unit_in(self, binary: Binary) -> CompileUnit | None:
        """The compile unit that uses this very file, or else one that uses a file of its name."""
        units = self.units_in(binary)
        return units.get(self.file) or next(iter(units.values()), None)


def contains(binary: Binary, source: SourceFile) -> bool:
    """Whether a binary's module name or symbols show that it was built from the file."""
    if binary.module in source.modules:
        return True
    if _symbol_table_names(binary, source.file) and probably_contains(binary, source):
        return True
    if _would_be_named(binary, source.file) or _share_defined(binary, source) < _SHARE_WITHOUT_FILE_NAME:
        return False
    if is_users(binary.path, source.root):
        return True
    exported = [name for name in source.distinctive_functions if name in binary.exports]
    return len(exported) >= _EXPORTS_WITHOUT_FILE_NAME


def probably_contains(binary: Binary, source: SourceFile) -> bool:
    """Whether a binary that names a file like this one means this one. Python itself has a `main.c` and `object.c`."""
    if _share_defined(binary, source) >= _SHARE_WITH_FILE_NAME or is_users(binary.path, source.root):
        return True
    return not source.distinctive_functions and bool(binary.module)


def may_contain(binary: Binary, source: SourceFile) -> bool:
    """Whether a binary that has lost its files' names is the workspace's, or a module that the workspace declares."""
    if _would_be_named(binary, source.file):
        return False
    return is_users(binary.path, source.root) or binary.module in source.workspace_modules


def _symbol_table_names(binary: Binary, file: Path) -> bool:
    """Whether the symbol table lists the file, or the C or C++ file that Cython makes of it."""
    names = {file.name}
    if file.suffix in languages.CYTHON.sources:
        names |= {file.stem + suffix for suffix in languages.SYMBOL_TABLE_SUFFIXES}
    return not names.isdisjoint(binary.source_names)


def _would_be_named(binary: Binary, file: Path) -> bool:
    """Whether the symbol table would list the file if the binary had it. It lists compile units, and no headers."""
    return file.suffix in languages.SYMBOL_TABLE_SUFFIXES and bool(binary.source_names)


def _share_defined(binary: Binary, source: SourceFile) -> float:
    """The fraction of the file's distinctive functions that the binary defines."""
    functions = source.distinctive_functions
    if not functions:
        return 0
    return sum(binary.defines(name) for name in functions) / len(functions)


def _declared_modules(text: str) -> set[str]:
    return {by_init_function or by_macro for by_init_function, by_macro in _MODULE_DECLARATION.findall(text)}


def library_name(path: Path) -> str:
    """The part of a file's name that two copies of a library share, whatever their version or Python."""
    # auditwheel adds a hash to the name of each library that it bundles.
    return re.sub(r"(-[0-9a-f]{8})+$", "", path.name.partition(".")[0])


def binaries_in(root: Path) -> list[Path]:
    """The workspace's libraries and programs, also those in build folders."""
    binaries = []
    for path in project_files(root):
        may_be_binary = is_library(path) or (not path.suffix and os.access(path, os.X_OK))
        if may_be_binary and path.is_file() and is_elf(path):
            binaries.append(path.resolve())
    return binaries

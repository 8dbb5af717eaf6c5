"""Recognises two builds of one library, and explains a program that loaded the wrong one."""

import shlex

from devenv.binaries.elf import Binary
from devenv.config.tree import is_library
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes import source_match
from devenv.verify.causes.diagnosis import (
    SHADOWED_LIBRARY,
    set_env_advice,
)
from devenv.verify.causes.search_paths import comes_first, import_root, is_installed, is_searched
from devenv.verify.report import Cause

# Functions and source files.
_IN_EVERY_LIBRARY = {"_init", "_fini", "crtstuff.c"}
# The share of their exports that two libraries must have in common to be taken for builds of one.
_SHARE_OF_EXPORTS = 0.8


def are_copies(one: Binary, other: Binary) -> bool:
    """Whether two binaries are builds of one library, under any file names."""
    return are_named_alike(one, other) or _export_the_same(one, other)


def may_stand_in(loaded: Binary, built: Binary) -> bool:
    """Whether a binary that seems to have the same source file could be doing the other's work."""
    return are_named_alike(loaded, built) or bool((loaded.exports & built.exports) - _IN_EVERY_LIBRARY)


def are_named_alike(one: Binary, other: Binary) -> bool:
    if source_match.library_name(one.path) != source_match.library_name(other.path):
        return False
    if not one.module:
        return True
    # Many packages have a `_core`, so a module in a package is a copy only of one under the same package's name.
    folders = (one.path.parent, other.path.parent)
    packages = [folder.name.lower() for folder in folders if (folder / "__init__.py").is_file()]
    paths = [str(binary.path).lower().replace("-", "_") for binary in (one, other)]
    return all(package in path for package in packages for path in paths)


def _export_the_same(one: Binary, other: Binary) -> bool:
    """Whether two plain libraries export nearly the same functions, whatever their files are called."""
    if one.module or other.module or not (is_library(one.path) and is_library(other.path)):
        return False
    names, other_names = one.source_names - _IN_EVERY_LIBRARY, other.source_names - _IN_EVERY_LIBRARY
    if names and other_names and names.isdisjoint(other_names):
        # Plug-ins of one program export the same functions.
        return False
    ours, theirs = one.exports - _IN_EVERY_LIBRARY, other.exports - _IN_EVERY_LIBRARY
    return bool(ours) and len(ours & theirs) >= _SHARE_OF_EXPORTS * len(ours | theirs)


def explain(context: BreakpointContext, built: Binary, loaded_instead: Binary) -> Cause:
    loaded_name = context.display_path(loaded_instead.path)
    built_name = context.display_path(built.path)
    if "/" not in built_name:
        built_name = f"./{built_name}"
    kind = "your debug build" if built.debug_file else "your build"
    detail = f"the program loaded {loaded_name}, but {kind} is {built_name}"
    search_path = "PYTHONPATH" if built.module else "LD_LIBRARY_PATH"
    folder = import_root(built.path) if built.module else built.path.parent
    fix = f"run `cp -b {shlex.join((built_name, loaded_name))}`, which keeps the other as a backup"
    if built.path in context.build_state.artifacts:
        fix = f"take its folder off `{search_path}` and `sys.path`, or remove it and run `devenv build`"
    elif _would_be_found_first(context, built, loaded_instead, search_path):
        fix = f"{set_env_advice(context.launch, {search_path: str(folder)}, are_lists=True)}; or {fix}"
    return Cause(code=SHADOWED_LIBRARY, detail=detail, fix=fix)


def _would_be_found_first(context: BreakpointContext, built: Binary, loaded_instead: Binary, search_path: str) -> bool:
    """Whether the other copy was found in a way that the front of the search path overrides."""
    other = loaded_instead.path
    if built.module and is_installed(other):
        return not comes_first(context.launch, search_path, import_root(built.path))
    if not built.module and built.path.name != other.name:
        return False
    return is_searched(context.launch, search_path, import_root(other) if built.module else other.parent)

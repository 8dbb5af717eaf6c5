"""Causes that lie in how one binary was built."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from devenv import languages
from devenv.binaries import wheels
from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.elf import Binary
from devenv.inputs.paths import is_users
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes.diagnosis import SOURCE_PATH_MISMATCH
from devenv.verify.causes.source_match import SourceFile
from devenv.verify.report import Cause


def _wheel_advice(context: BreakpointContext, binary: Binary) -> str | None:
    """How to get a debug build of a binary that came with a requirement. None for any other."""
    file = context.location.file
    # The user's own project may have been installed from a wheel too.
    if binary.path in context.build_state.artifacts or (file and is_users(file, context.root)):
        return None
    name = wheels.distribution_of(binary.path)
    return wheels.debug_build_advice(name) if name else None


def _rebuild_advice(context: BreakpointContext, binary: Binary, how: str) -> str:
    if advice := _wheel_advice(context, binary):
        return advice
    if binary.path in context.build_state.artifacts:
        return f"run `devenv build --clean`; if the project calls its compiler by path, make it build {how}"
    return f"rebuild {how}, or run `devenv up`"


def explain_no_lines(context: BreakpointContext, binary: Binary, *, is_certain: bool = True) -> Cause:
    """Says why a binary has no debug information for the location. If not `is_certain`, the code may be in another."""
    file = context.location.file
    wanted = context.display_path(file) if file else f"`{context.location.function}`"
    name = context.display_path(binary.path)
    if not is_certain:
        name += f", which the program loaded and which may hold {wanted},"

    if binary.debug_link and binary.debug_file is None:
        if binary.linked_debug_files:
            problem = f"{context.display_path(binary.linked_debug_files[0])} belongs to another build"
        else:
            problem = "that is not beside it"
        detail = f"{name} had its debug information moved to {binary.debug_link}, and {problem}"
        fix = _wheel_advice(context, binary) or f"put this build's {binary.debug_link} beside it"
        return Cause(code="stripped", detail=detail, fix=fix)

    if not binary.source_names and not binary.units:
        lost = "debug sections" if ".symtab" in binary.sections else "symbol table"
        how = f"with `{languages.C.debug_flags}`, and with no `-s`, `strip` or `install --strip`"
        fix = _rebuild_advice(context, binary, how)
        return Cause(code="stripped", detail=f"{name} was stripped: it has no {lost}", fix=fix)

    fact = f"has debug information, but none for {wanted}" if binary.units else "has symbols, but no debug information"
    flags = f"CFLAGS='{languages.C.debug_flags}' CXXFLAGS='{languages.CPP.debug_flags}'"
    fix = _rebuild_advice(context, binary, f"with `{flags}` or `-DCMAKE_BUILD_TYPE=Debug`")
    return Cause(code="no-debug-info", detail=f"{name} {fact}: it was compiled without -g, or linked with -S", fix=fix)


def check_split_dwarf(context: BreakpointContext, binary: Binary, unit: CompileUnit) -> Iterator[Cause]:
    """Yields a cause if the unit keeps its debug information in a .dwo file that is gone."""
    if unit.dwo is None:
        return
    candidates = (unit.dwo, binary.path.with_name(unit.dwo.name), Path(f"{binary.path}.dwp"))
    if any(path.is_file() for path in candidates):
        return
    name, dwo = context.display_path(binary.path), context.display_path(unit.dwo)
    fix = _rebuild_advice(context, binary, "without `-gsplit-dwarf`")
    yield Cause(
        code="split-dwarf-missing", detail=f"{name} keeps its debug information in {dwo}, which is gone", fix=fix
    )


def check_optimisation(context: BreakpointContext, binary: Binary, unit: CompileUnit) -> Iterator[Cause]:
    """Yields a cause if the unit was optimised."""
    if level := binary.optimisation(unit):
        detail = f"{context.display_path(unit.source)} was compiled with {level} in {context.display_path(binary.path)}"
        fix = _rebuild_advice(context, binary, "with `-O0` after every other -O flag")
        yield Cause(code="optimized", detail=detail, fix=fix)


def check_debug_info(context: BreakpointContext, binary: Binary, file: Path) -> Iterator[Cause]:
    """Yields whatever keeps a debugger from showing the true lines and values at a stop in `file`."""
    unit = SourceFile(file, context.root).best_unit_in(binary)
    if unit is None:
        return
    yield from check_split_dwarf(context, binary, unit)
    if unit.has_only_lines:
        detail = f"{context.display_path(unit.source)} was compiled with line tables only, and no variables"
        fix = _rebuild_advice(context, binary, "with `-g` in place of `-g1`")
        yield Cause(code="no-debug-info", detail=detail, fix=fix)
    yield from check_optimisation(context, binary, unit)


def explain_path_mismatch(context: BreakpointContext, binary: Binary, recorded: Path, file: Path) -> Cause:
    """The cause for a binary whose debug information has `file` under another path, `recorded`."""
    old_folder, new_folder = _differing_folders(recorded, file)
    command = f"{context.launch.tool.source_map_command} {shlex.join((str(old_folder), str(new_folder)))}"
    detail = f"{context.display_path(binary.path)} was built from {recorded}, but your breakpoint is in {file}"
    fix = _wheel_advice(context, binary) or f"rebuild it here, or give the debugger `{command}`"
    return Cause(code=SOURCE_PATH_MISMATCH, detail=detail, fix=fix)


def _differing_folders(one: Path, other: Path) -> tuple[Path, Path]:
    """The folders that are left of two files' paths without their common ending."""
    if one.name != other.name:
        return one.parent, other.parent
    while one.name and one.name == other.name:
        one, other = one.parent, other.parent
    return one, other

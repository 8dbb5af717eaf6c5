"""Causes in how one binary was built."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.elf import Binary
from devenv.verify.causes.source_match import Source
from devenv.verify.report import Cause
from devenv.verify.trial import Trial


def _rebuild(trial: Trial, binary: Binary, how: str) -> str:
    if binary.path in trial.provenance.artifacts:
        return f"run `devenv build --clean`; if the project calls its compiler by path, make it build {how}"
    return f"rebuild {how}, or run `devenv up`"


def without_lines(trial: Trial, binary: Binary, *, is_sure: bool = True) -> Cause:
    """The binary has no debug information for the place."""
    name = trial.shown(binary.path)
    what = trial.shown(trial.place.file) if trial.place.file else f"`{trial.place.function}`"
    name += "" if is_sure else f", which the program loaded and which may hold {what},"
    if binary.debug_link and binary.debug_file is None:
        other = binary.linked_debug_files
        state = f"{trial.shown(other[0])} belongs to another build" if other else "that is not beside it"
        detail = f"{name} had its debug information moved to {binary.debug_link}, and {state}"
        return Cause(code="stripped", detail=detail, fix=f"put this build's {binary.debug_link} beside it")
    if not binary.source_names and not binary.units:
        lost = "debug sections" if ".symtab" in binary.sections else "symbol table"
        fix = _rebuild(trial, binary, "with `-O0 -g`, and with no `-s`, `strip` or `install --strip`")
        return Cause(code="stripped", detail=f"{name} was stripped: it has no {lost}", fix=fix)
    fact = f"has debug information, but none for {what}" if binary.units else "has symbols, but no debug information"
    fix = _rebuild(trial, binary, "with `CFLAGS='-O0 -g' CXXFLAGS='-O0 -g'` or `-DCMAKE_BUILD_TYPE=Debug`")
    return Cause(code="no-debug-info", detail=f"{name} {fact}: it was compiled without -g, or linked with -S", fix=fix)


def lost_split_file(trial: Trial, binary: Binary, unit: CompileUnit) -> Iterator[Cause]:
    if unit.dwo is None:
        return
    places = (unit.dwo, binary.path.with_name(unit.dwo.name), Path(f"{binary.path}.dwp"))
    if not any(place.is_file() for place in places):
        detail = f"{trial.shown(binary.path)} keeps its debug information in {trial.shown(unit.dwo)}, which is gone"
        yield Cause(code="split-dwarf-missing", detail=detail, fix=_rebuild(trial, binary, "without `-gsplit-dwarf`"))


def optimised(trial: Trial, binary: Binary, unit: CompileUnit) -> Iterator[Cause]:
    if level := binary.optimisation(unit):
        detail = f"{trial.shown(unit.source)} was compiled with {level} in {trial.shown(binary.path)}"
        yield Cause(
            code="optimized", detail=detail, fix=_rebuild(trial, binary, "with `-O0` after every other -O flag")
        )


def hiding_values(trial: Trial, binary: Binary, file: Path) -> Iterator[Cause]:
    """What keeps a debugger from showing the true lines and values at a stop in `file`."""
    units = Source(file, trial.root).units_in(binary)
    if unit := units.get(file) or next(iter(units.values()), None):
        yield from lost_split_file(trial, binary, unit)
        if unit.has_only_lines:
            detail = f"{trial.shown(unit.source)} was compiled with line tables only, and no variables"
            yield Cause(code="no-debug-info", detail=detail, fix=_rebuild(trial, binary, "with `-g` in place of `-g1`"))
        yield from optimised(trial, binary, unit)


def elsewhere(trial: Trial, binary: Binary, recorded: Path, file: Path) -> Cause:
    """The binary knows the file by another path."""
    shared = next((n for n in range(len(recorded.parts), 0, -1) if recorded.parts[-n:] == file.parts[-n:]), 1)
    built, here = (str(Path(*path.parts[:-shared])) for path in (recorded, file))
    pair = shlex.join((built, here))
    command = (
        f"settings set target.source-map {pair}" if trial.launch.debugger == "lldb" else f"set substitute-path {pair}"
    )
    detail = f"{trial.shown(binary.path)} was built from {recorded}, but your breakpoint is in {file}"
    return Cause(code="source-path-mismatch", detail=detail, fix=f"rebuild it here, or give the debugger `{command}`")

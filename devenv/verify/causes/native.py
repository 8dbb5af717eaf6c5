"""Explains why a native breakpoint was missed, by comparing what the program loaded with what the workspace built."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from devenv.binaries import wheels
from devenv.binaries.dwarf import CompileUnit
from devenv.binaries.elf import Binary
from devenv.build.dependencies import kept
from devenv.inputs.paths import is_users, is_within
from devenv.verify import staleness
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes import builds, copies, debugger_warnings, source_match
from devenv.verify.causes.diagnosis import (
    NEVER_LOADED,
    NO_CODE_AT_LINE,
    Diagnosis,
    not_reached,
)
from devenv.verify.causes.search_paths import import_name
from devenv.verify.causes.source_match import SourceFile
from devenv.verify.observation import Observation
from devenv.verify.report import Cause


def explain(context: BreakpointContext, observation: Observation) -> Diagnosis:
    """Explains a missed breakpoint on a line or a function of native code."""
    if not observation.bound and (unreadable := debugger_warnings.explain_unreadable(context, observation.warnings)):
        return Diagnosis.bad_setup(unreadable)
    miss = _NativeMiss(context, observation)
    if context.location.file:
        return miss.explain_line(SourceFile(context.location.file, context.root))
    return miss.explain_function(context.location.function)


def _first(binaries: Iterable[Binary], test: Callable[[Binary], bool]) -> Binary | None:
    return next(filter(test, binaries), None)


class _NativeMiss:
    """One missed breakpoint, with the binaries that the program did and did not load."""

    def __init__(self, context: BreakpointContext, observation: Observation) -> None:
        self.context = context
        self.observation = observation
        self.loaded = [Binary(path) for path in observation.loaded]

    @cached_property
    def unloaded(self) -> list[Binary]:
        """The workspace's binaries that the program did not load."""
        paths = dict.fromkeys((*self.context.build_state.artifacts, *source_match.binaries_in(self.context.root)))
        return [Binary(path) for path in paths if path not in self.observation.loaded]

    @cached_property
    def _stripped_wheels(self) -> dict[Binary, str]:
        """The loaded binaries that came with a requirement and have no symbol table, each with that one's name."""
        stripped = (binary for binary in self.loaded if binary.module and ".symtab" not in binary.sections)
        return {binary: name for binary in stripped if (name := wheels.distribution_of(binary.path))}

    def explain_function(self, function: str) -> Diagnosis:
        context, stop = self.context, self.observation.stop
        name = function.partition("(")[0].rpartition("::")[2]
        # A stop is a miss only if it has no source line.
        if stop and stop.binary:
            return Diagnosis.bad_setup(builds.explain_no_lines(context, Binary(stop.binary)))
        if foreign_stop := self.observation.elsewhere:
            return self._explain_name_clash(name, foreign_stop.binary)
        if self.observation.bound:
            return Diagnosis.did_not_run(not_reached(context, "the breakpoint was set"), binary=self._own_with(name))
        if built := _first(self.unloaded, lambda binary: binary.defines(name)):
            return self._explain_not_loaded(built)
        for binary in self.loaded:
            if is_users(binary.path, context.root) and ".symtab" not in binary.sections:
                return Diagnosis.bad_setup(builds.explain_no_lines(context, binary, is_certain=False))
        detail = f"none of the {len(self.loaded)} files that the program loaded has a function `{function}`"
        fix = "check its name, or `--break` at FILE:LINE"
        if packages := sorted(set(self._stripped_wheels.values())):
            example = packages[0] if len(packages) == 1 else "NAME"
            fix += f". If it is in {' or '.join(packages)}, {wheels.debug_build_advice(example)}"
        return Diagnosis.did_not_run(Cause(code=NEVER_LOADED, detail=detail, fix=fix))

    def _explain_name_clash(self, name: str, other_library: Path | None) -> Diagnosis:
        """Explains a run that stopped only in another library's function of the same name."""
        own = self._own_with(name)
        if not own and (built := _first(self.unloaded, lambda binary: binary.defines(name))):
            return self._explain_not_loaded(built)
        other = other_library.name if other_library else "another library"
        unreached = not_reached(self.context, f"{other} has a `{name}` of its own, which ran")
        return Diagnosis.did_not_run(unreached, binary=own)

    def _own_with(self, function: str) -> Binary | None:
        """The project's loaded binary that defines a function."""
        return _first(self.loaded, lambda binary: self.context.is_own_binary(binary.path) and binary.defines(function))

    def explain_line(self, source: SourceFile) -> Diagnosis:
        """Looks for the file's code, from the strongest evidence to the weakest."""
        # The loaded binaries whose debug information has a file of this name, in any folder.
        units_by_binary = {binary: units for binary in self.loaded if (units := source.units_in(binary))}
        for binary, units in units_by_binary.items():
            if source.file in units:
                return self._explain_loaded(source, binary, units[source.file])
        if self.observation.bound and units_by_binary:
            binary, units = next(iter(units_by_binary.items()))
            return self._explain_loaded(source, binary, next(iter(units.values())))

        # A loaded binary may have the code all the same: built in another folder, or with no debug information.
        relocated = _first(units_by_binary, lambda binary: source_match.probably_contains(binary, source))
        with_code = relocated or _first(self.loaded, lambda binary: source_match.contains(binary, source))
        if built := _first(self.unloaded, lambda binary: source.file in source.units_in(binary)):
            return self._explain_not_loaded(built, loaded_instead=with_code)
        if relocated:
            return self._explain_relocated(source.file, relocated, units_by_binary[relocated])
        if with_code:
            return Diagnosis.bad_setup(builds.explain_no_lines(self.context, with_code))
        return self._explain_not_found(source)

    def _explain_relocated(self, file: Path, binary: Binary, units: dict[Path, CompileUnit]) -> Diagnosis:
        """Explains a binary that was built from this file in another folder."""
        most_similar = max(units, key=lambda path: len(set(path.parts) & set(file.parts)))
        unit = units[most_similar]
        recorded = _in_sandbox(unit, most_similar) or most_similar
        return Diagnosis.bad_setup(
            builds.explain_path_mismatch(self.context, binary, recorded, file),
            *builds.check_split_dwarf(self.context, binary, unit),
        )

    def _explain_not_found(self, source: SourceFile) -> Diagnosis:
        """Explains a file that no debug information has by its path, and that no loaded binary is known to hold."""
        context = self.context
        if built := _first(self.unloaded, lambda binary: source_match.contains(binary, source)):
            diagnosis = self._explain_not_loaded(built)
            if not source.units_in(built):
                diagnosis.not_executed.append(builds.explain_no_lines(context, built))
            return diagnosis
        package = kept.package_of(source.file)
        of_package = (binary for binary, name in self._stripped_wheels.items() if name == package)
        possible = _first(self.loaded, lambda binary: source_match.may_contain(binary, source))
        if possible := possible or next(of_package, None):
            return Diagnosis.bad_setup(builds.explain_no_lines(context, possible, is_certain=False))
        name = context.display_path(source.file)
        detail = f"none of the {len(self.loaded)} files that the program loaded was built from {name}"
        build = "add it to the build and run `devenv build`" if context.is_managed else "build it, as `devenv up` does"
        fix = f"{build}, and give a command that loads it"
        return Diagnosis.did_not_run(Cause(code=NEVER_LOADED, detail=detail, fix=fix))

    def _explain_loaded(self, source: SourceFile, binary: Binary, unit: CompileUnit) -> Diagnosis:
        """Explains a miss although the program loaded a binary with this file's lines."""
        context, bound = self.context, self.observation.bound
        name = context.display_path(binary.path)
        stale = list(staleness.check_binary(context, binary.path, source.file))
        optimised = list(builds.check_optimisation(context, binary, unit))
        if any(location.line == context.location.line for location in bound):
            unreached = not_reached(context, f"the program loaded {name} and the breakpoint was set")
            if earlier := list(self._check_earlier_copies(binary)):
                return Diagnosis.did_not_run(*stale, *earlier, unreached, *optimised)
            return Diagnosis.did_not_run(*stale, unreached, *optimised, binary=binary)
        if not bound and self.observation.timed_out and self.observation.followed_children:
            # The time may have run out while a child's debugger was attaching.
            return Diagnosis.did_not_run(*stale, not_reached(context, f"the program loaded {name}"), *optimised)
        if missing_dwo := list(builds.check_split_dwarf(context, binary, unit)):
            return Diagnosis.bad_setup(*missing_dwo)

        no_code = f"{context.at} has no code in {name}"
        lines = {line for _, line in source.rows_in(binary)}
        before = max((line for line in lines if line < context.location.line), default=None)
        fix = "`--break` on a statement that is compiled in this build"
        if before and not stale:
            fix += f", as with `--break {context.display_path(source.file)}:{before}`"
        if bound:
            detail = f"{no_code}, and the debugger moved it to line {bound[0].line}, which was not reached"
            return Diagnosis.did_not_run(*stale, *optimised, Cause(code=NO_CODE_AT_LINE, detail=detail, fix=fix))
        recorded = _in_sandbox(unit, source.file)
        if context.launch.tool.matches_paths_as_written and unit.source == source.file:
            recorded = Path(unit.written)
        if recorded and recorded != source.file:
            return Diagnosis.bad_setup(builds.explain_path_mismatch(context, binary, recorded, source.file))
        if context.location.line in lines and not stale:
            # The library may also have failed to load, and been gone before the debugger looked.
            unset = debugger_warnings.unreadable(context, binary, f"it set no breakpoint, though {context.at} has code")
            return Diagnosis.did_not_run(unset, *optimised, binary=binary)
        detail = f"{no_code}, and nor has any after it"
        return Diagnosis.bad_setup(*stale, *optimised, Cause(code=NO_CODE_AT_LINE, detail=detail, fix=fix))

    def _check_earlier_copies(self, binary: Binary) -> Iterator[Cause]:
        """Yields a cause for each copy of the binary that was loaded before it, since calls go to the first copy."""
        for earlier in self.loaded[: self.loaded.index(binary)]:
            if copies.are_named_alike(earlier, binary):
                yield copies.explain(self.context, binary, loaded_instead=earlier)

    def _import_name(self, module: Binary) -> str:
        record = self.context.build_state.artifacts.get(module.path)
        return (record and record.module) or import_name(module.path)

    def _explain_not_loaded(self, built: Binary, loaded_instead: Binary | None = None) -> Diagnosis:
        """Explains a workspace's binary that has the code, and that the program did not load."""
        if loaded_instead is None or not copies.may_stand_in(loaded_instead, built):
            loaded_instead = _first(self.loaded, lambda binary: copies.are_copies(binary, built))
        if loaded_instead:
            return Diagnosis.bad_setup(copies.explain(self.context, built, loaded_instead))
        if other_python := builds.explain_other_python(self.context, built, self.observation.loaded):
            return Diagnosis.bad_setup(other_python)
        detail = f"{self.context.at} is in {self.context.display_path(built.path)}, which the program never loaded"
        fix = (
            f"give a command that does `import {self._import_name(built)}`"
            if built.module
            else "give a command that loads it"
        )
        return Diagnosis.did_not_run(Cause(code=NEVER_LOADED, detail=detail, fix=fix), binary=built)


def _in_sandbox(unit: CompileUnit, file: Path) -> Path | None:
    """The path under which a sandboxed build has recorded one of a unit's files. None for any other build."""
    if not is_within(unit.folder, builds.SANDBOX_FOLDER):
        return None
    # Our reader has followed that link, to this process's own folder.
    return Path(unit.folder, os.path.relpath(file, os.path.realpath(unit.folder)))

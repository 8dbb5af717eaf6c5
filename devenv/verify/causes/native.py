"""Why a line of native code was missed: what the program loaded, against what the workspace has built."""

import shlex
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.inputs.paths import is_users
from devenv.verify import staleness
from devenv.verify.causes import builds, source_match
from devenv.verify.causes.python import not_reached
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

Causes = tuple[list[Cause], list[Cause]]


def explain(trial: Trial, seen: Observation) -> Causes:
    """The faults of the set-up, and what the program left out."""
    inquiry = _Inquiry(trial, seen)
    return inquiry.of_line(trial.place.file) if trial.place.file else inquiry.of_function(trial.place.function)


class _Inquiry:
    def __init__(self, trial: Trial, seen: Observation) -> None:
        self.trial = trial
        self.seen = seen
        self.loaded = [Binary(path) for path in seen.loaded]

    @cached_property
    def unloaded(self) -> list[Binary]:
        paths = dict.fromkeys((*self.trial.provenance.artifacts, *source_match.binaries_in(self.trial.root)))
        return [Binary(path) for path in paths if path not in self.seen.loaded]

    def of_function(self, function: str) -> Causes:
        trial, name = self.trial, function.partition("(")[0].rpartition("::")[2]
        if self.seen.stop and self.seen.stop.binary:
            return [builds.without_lines(trial, Binary(self.seen.stop.binary))], []
        namesake = self.seen.elsewhere
        if self.seen.bound and not namesake:
            return [], [not_reached(trial, "the breakpoint was set")]
        own = (b for b in self.loaded if b.path in trial.provenance.artifacts or is_users(b.path, trial.root))
        is_loaded = namesake and any(binary.defines(name) for binary in own)
        if not is_loaded and (holder := next((binary for binary in self.unloaded if binary.defines(name)), None)):
            return self._not_loaded(holder)
        if namesake:
            other = namesake.binary.name if namesake.binary else "another library"
            return [], [not_reached(trial, f"{other} has a `{name}` of its own, which ran")]
        local = (b for b in self.loaded if is_users(b.path, trial.root))
        if bare := next((binary for binary in local if ".symtab" not in binary.sections), None):
            return [builds.without_lines(trial, bare, is_sure=False)], []
        detail = f"none of the {len(self.loaded)} files that the program loaded has a function `{function}`"
        return [], [Cause(code="never-loaded", detail=detail, fix="check its name, or `--break` at FILE:LINE")]

    def of_line(self, file: Path) -> Causes:
        trial, source = self.trial, source_match.Source(file, self.trial.root)
        named = {binary: units for binary in self.loaded if (units := source.units_in(binary))}
        if holder := next((binary for binary, units in named.items() if file in units), None):
            return self._in_loaded(source, holder)
        if self.seen.bound and named:
            return self._in_loaded(source, next(iter(named)))
        built = next((binary for binary in self.unloaded if file in source.units_in(binary)), None)
        moved = next((binary for binary in named if source.is_akin(binary)), None)
        sure = moved or next((binary for binary in self.loaded if source.surely_made(binary)), None)
        if built:
            return self._not_loaded(built, sure)
        if moved:
            recorded = max(named[moved], key=lambda path: len(set(path.parts) & set(file.parts)))
            lost = builds.lost_split_file(trial, moved, named[moved][recorded])
            return [builds.elsewhere(trial, moved, recorded, file), *lost], []
        if sure:
            return [builds.without_lines(trial, sure)], []
        if bare := next((binary for binary in self.unloaded if source.surely_made(binary)), None):
            faults, omissions = self._not_loaded(bare)
            return faults, [*omissions, *([] if source.units_in(bare) else [builds.without_lines(trial, bare)])]
        if likely := next((binary for binary in self.loaded if source.may_have_made(binary)), None):
            return [builds.without_lines(trial, likely, is_sure=False)], []
        detail = f"none of the {len(self.loaded)} files that the program loaded was built from {trial.shown(file)}"
        fix = "add it to the build and run `devenv build`" if trial.is_managed else "build it, as `devenv up` does"
        return [], [Cause(code="never-loaded", detail=detail, fix=f"{fix}, and give a command that loads it")]

    def _in_loaded(self, source: source_match.Source, holder: Binary) -> Causes:
        """The program had a binary with this file's lines."""
        trial, bound, name = self.trial, self.seen.bound, self.trial.shown(holder.path)
        units = source.units_in(holder)
        unit = units.get(source.file) or next(iter(units.values()))
        stale = list(staleness.of_binary(trial, holder.path, source.file))
        optimised = list(builds.optimised(trial, holder, unit))
        if any(place.line == trial.place.line for place in bound):
            fact = f"the program loaded {name} and the breakpoint was set"
            return [], [*stale, *self._twins(holder), not_reached(trial, fact), *optimised]
        if lost := list(builds.lost_split_file(trial, holder, unit)):
            return lost, []
        if (
            not bound
            and unit.source == source.file
            and unit.written != str(source.file)
            and trial.launch.debugger == "lldb"
        ):
            return [builds.elsewhere(trial, holder, Path(unit.written), source.file)], []
        where = (
            f"the debugger moved it to line {bound[0].line}, which was not reached" if bound else "nor has any after it"
        )
        fix = "`--break` on a statement that is compiled in this build"
        empty = Cause(code="no-code-at-line", detail=f"{trial.at} has no code in {name}, and {where}", fix=fix)
        causes = [*stale, *optimised, empty]
        return ([], causes) if bound else (causes, [])

    def _twins(self, holder: Binary) -> Iterator[Cause]:
        """With two copies in one process, calls go to the one that came first."""
        for other in self.loaded[: self.loaded.index(holder)]:
            if _are_copies(other, holder):
                yield self._shadowed(other, holder)

    def _not_loaded(self, built: Binary, instead: Binary | None = None) -> Causes:
        instead = instead or next((binary for binary in self.loaded if _are_copies(binary, built)), None)
        if instead:
            return [self._shadowed(instead, built)], []
        name = self.trial.shown(built.path)
        fix = f"give a command that does `import {built.module}`" if built.module else "give a command that loads it"
        detail = f"{self.trial.at} is in {name}, which the program never loaded"
        return [], [Cause(code="never-loaded", detail=detail, fix=fix)]

    def _shadowed(self, loaded: Binary, built: Binary) -> Cause:
        theirs, ours = (self.trial.shown(binary.path) for binary in (loaded, built))
        ours = ours if "/" in ours else f"./{ours}"
        kind = "your debug build" if built.debug_file else "your build"
        variable = "PYTHONPATH" if built.module else "LD_LIBRARY_PATH"
        if built.path in self.trial.provenance.artifacts:
            fix = f"take its folder off `{variable}` and `sys.path`, or remove it and run `devenv build`"
        else:
            first = f"{variable}={shlex.quote(str(built.path.parent))}"
            fix = f"put its folder first, as with `{first}`, or run `cp {shlex.join((ours, theirs))}`"
        return Cause(code="shadowed-library", detail=f"the program loaded {theirs}, but {kind} is {ours}", fix=fix)


def _are_copies(one: Binary, other: Binary) -> bool:
    """Many packages have a `_core`, so a module in a package is a copy only of one under the same name."""
    if source_match.library_name(one.path) != source_match.library_name(other.path):
        return False
    packages = (binary.path.parent for binary in (one, other) if (binary.path.parent / "__init__.py").is_file())
    paths = [str(binary.path).lower().replace("-", "_") for binary in (one, other)]
    return not one.module or all(package.name.lower() in path for package in packages for path in paths)

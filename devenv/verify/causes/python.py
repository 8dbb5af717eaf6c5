"""Explains why a breakpoint in Python code was missed."""

import glob
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.binaries.elf import Binary
from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes import jit
from devenv.verify.causes.diagnosis import (
    NEVER_LOADED,
    SHADOWED_LIBRARY,
    SOURCE_PATH_MISMATCH,
    Diagnosis,
    not_reached,
    set_env_advice,
)
from devenv.verify.causes.search_paths import comes_first, import_root, is_installed, is_searched
from devenv.verify.observation import Observation
from devenv.verify.report import Cause


@dataclass(frozen=True)
class _Remarks:
    """The facts in an observation's `remarks`, which come from debugpy and from our probe in the program."""

    # The probe ran, so the observation lists every Python file that the program loaded.
    has_probe: bool
    # The location of the code that replaced the trace hook, if any did.
    tracer: str
    # debugpy gives its reason for rejecting a breakpoint only as a sentence.
    is_filtered_out: bool
    # Threads that Python did not start have run Python code, under a Python in which debugpy misses those.
    has_native_threads: bool

    @classmethod
    def parse(cls, remarks: Mapping[str, str]) -> "_Remarks":
        rejection = remarks.get("breakpoint", "")
        return cls(
            has_probe="probe" in remarks,
            tracer=remarks.get("tracer", ""),
            is_filtered_out="excluded by filters" in rejection,
            has_native_threads="native-threads" in remarks,
        )


def explain(context: BreakpointContext, observation: Observation) -> Diagnosis:
    """Explains a missed breakpoint on a line or a function of Python code."""
    file = context.location.file
    if file is None:
        return Diagnosis.did_not_run(not_reached(context, "the program ran"))
    remarks = _Remarks.parse(observation.remarks)
    if errors := list(_check_setup(context, file, observation, remarks)):
        return Diagnosis.bad_setup(*errors)
    if file in observation.loaded:
        unreached = not_reached(context, f"{context.display_path(file)} ran")
        if remarks.has_native_threads and not context.condition:
            return Diagnosis.did_not_run(_explain_native_threads(context), unreached)
        return Diagnosis.did_not_run(unreached)
    if remarks.has_probe:
        detail = f"the program never imported or ran {context.display_path(file)}"
        return Diagnosis.did_not_run(Cause(code=NEVER_LOADED, detail=detail, fix="give a command that imports it"))
    return Diagnosis.did_not_run(not_reached(context, "the program ran"))


def _check_setup(
    context: BreakpointContext, file: Path, observation: Observation, remarks: _Remarks
) -> Iterator[Cause]:
    name, is_loaded = context.display_path(file), file in observation.loaded
    if not is_loaded and (other := _explain_other_copy(context, file, observation)):
        yield other
    if remarks.is_filtered_out:
        yield _explain_filter(context, name)
    elif is_loaded and (mapped := _map_path(context, file)) not in (None, file):
        detail = f"the entry's `pathMappings` send {name} to {mapped}, which the program did not run"
        yield Cause(code=SOURCE_PATH_MISMATCH, detail=detail, fix="remove `pathMappings` from the launch entry")
    if is_loaded and remarks.tracer:
        yield _explain_tracer(context, remarks.tracer)
    if is_loaded and (compiled := jit.explain(context, observation.code_readers)):
        yield compiled


def _explain_other_copy(context: BreakpointContext, file: Path, observation: Observation) -> Cause | None:
    """The cause for a module that was imported from another file: a copy, or a binary that was compiled from it."""
    name = context.display_path(file)
    beside = (*file.parent.glob(f"{glob.escape(file.stem)}.so"), *file.parent.glob(f"{glob.escape(file.stem)}.*.so"))
    # Without the probe, nothing says which extension modules were imported.
    has_probe = "probe" in observation.remarks
    imported = (path for path in beside if path.resolve() in observation.extensions or not has_probe)
    if binary := next((path for path in imported if Binary(path).module), None):
        module = context.display_path(binary)
        detail = f"Python imports {module} in place of {name}, and that has none of its lines"
        fix = f"run `mv {shlex.join((module, f'{module}.off'))}`, so that Python runs the source"
        if binary.resolve() in context.build_state.artifacts:
            fix = "break in the C that was generated from it, or turn its compilation off under `[build.env]`"
        return Cause(code="compiled-module", detail=detail, fix=fix)
    copy = _find_copy(file, (*observation.loaded, *observation.extensions))
    if copy is None:
        return None
    if mismatch := _explain_mapping_order(context, file, copy):
        return mismatch
    detail = f"the program imported {context.display_path(copy)}, but your breakpoint is in {name}"
    launch, folder = context.launch, import_root(file)
    is_overridable = is_installed(copy) or is_searched(launch, "PYTHONPATH", import_root(copy))
    if is_overridable and not comes_first(launch, "PYTHONPATH", folder):
        fix = set_env_advice(launch, {"PYTHONPATH": str(folder)}, are_lists=True)
    else:
        # The script's own folder, and what a program adds to `sys.path`, come before PYTHONPATH.
        fix = f"take {context.display_path(import_root(copy))} off the front of `sys.path`, or rename one of the two"
    if copy.suffix == ".py":
        fix += f"; or pass `--break {shlex.quote(f'{context.display_path(copy)}:{context.location.line}')}`"
    return Cause(code=SHADOWED_LIBRARY, detail=detail, fix=fix)


def _explain_filter(context: BreakpointContext, name: str) -> Cause:
    if context.launch.options.get("justMyCode") is False:
        detail = f"the entry's `rules` tell debugpy to leave out {name}"
        return Cause(code="just-my-code", detail=detail, fix="remove that rule from the launch entry")
    detail = f"`justMyCode` is on, as it is by default, and debugpy takes {name} for a library's code"
    return Cause(code="just-my-code", detail=detail, fix='add `"justMyCode": false` to the launch entry')


def _mappings(context: BreakpointContext, file: Path) -> list[tuple[Path, Path]]:
    """Each of the entry's `pathMappings` that fits a file: its local folder, and the path that it makes of the file."""
    fitting = []
    for mapping in context.launch.options.get("pathMappings") or ():
        local, remote = ((context.launch.cwd / mapping.get(key, "")).resolve() for key in ("localRoot", "remoteRoot"))
        if file.is_relative_to(local):
            fitting.append((local, remote / file.relative_to(local)))
    return fitting


def _map_path(context: BreakpointContext, file: Path) -> Path | None:
    """The path that debugpy makes of a file. It uses the first mapping that fits."""
    return next((mapped for _, mapped in _mappings(context, file)), None)


def _explain_mapping_order(context: BreakpointContext, file: Path, copy: Path) -> Cause | None:
    fitting = _mappings(context, file)
    right = next((local for local, mapped in fitting[1:] if mapped == copy), None)
    if right is None or fitting[0][1] == copy:
        return None
    first, mapped = fitting[0]
    name = context.display_path(file)
    detail = f"the first of the `pathMappings` that fits sends {name} to {mapped}, but the program ran {copy}"
    fix = f"put the mapping of {right} before that of {first}"
    return Cause(code=SOURCE_PATH_MISMATCH, detail=detail, fix=fix)


def _explain_tracer(context: BreakpointContext, location: str) -> Cause:
    words = (context.launch.options.get("module"), *context.launch.args)
    if "/coverage/" not in location:
        tracer, fix = "the program", "turn that tracer off"
    elif "pytest" in words and "coverage" not in words and "--no-cov" not in words:
        tracer, fix = "coverage.py", "give pytest `--no-cov`"
    else:
        tracer, fix = "coverage.py", "run the program without `coverage run`"
    detail = f"{tracer} took the trace hook that debugpy needs, at {location}"
    return Cause(code="coverage-tracer", detail=detail, fix=f"{fix}; Python 3.12 and later have no such conflict")


def _explain_native_threads(context: BreakpointContext) -> Cause:
    detail = (
        f"a thread that native code started has run Python, and debugpy does not trace it; {context.at} may run there"
    )
    fix = "have that thread first run `import debugpy; debugpy.debug_this_thread()`, or use Python 3.12 or later"
    return Cause(code="untraced-thread", detail=detail, fix=fix)


def _find_copy(file: Path, loaded: Iterable[Path]) -> Path | None:
    """A loaded file or extension module with the same module name. A module of the standard library is no copy."""
    package = file.parent.relative_to(import_root(file))
    for other in loaded:
        if other.name.partition(".")[0] != file.stem:
            continue
        folder = import_root(other)
        is_standard_library = (folder / "os.py").is_file() or folder.name == "lib-dynload"
        if other.parent.relative_to(folder) == package and not is_standard_library:
            return other
    return None

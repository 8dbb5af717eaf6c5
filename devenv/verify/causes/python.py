"""Explains why a breakpoint in Python code was missed."""

import glob
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.verify.breakpoint_context import BreakpointContext
from devenv.verify.causes.diagnosis import NEVER_LOADED, SHADOWED_LIBRARY, SOURCE_PATH_MISMATCH, Diagnosis, not_reached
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
    is_file_missing: bool

    @classmethod
    def parse(cls, remarks: Mapping[str, str]) -> "_Remarks":
        rejection = remarks.get("breakpoint", "")
        return cls(
            has_probe="probe" in remarks,
            tracer=remarks.get("tracer", ""),
            is_filtered_out="excluded by filters" in rejection,
            is_file_missing="not exist" in rejection,
        )


def explain(context: BreakpointContext, observation: Observation) -> Diagnosis:
    """Explains a missed breakpoint on a line or a function of Python code."""
    file = context.location.file
    if file is None:
        return Diagnosis.did_not_run(not_reached(context, "the program ran"))
    remarks = _Remarks.parse(observation.remarks)
    if errors := list(_check_setup(context, file, observation.loaded, remarks)):
        return Diagnosis.bad_setup(*errors)
    if file in observation.loaded:
        return Diagnosis.did_not_run(not_reached(context, f"{context.display_path(file)} ran"))
    if remarks.has_probe:
        detail = f"the program never imported or ran {context.display_path(file)}"
        return Diagnosis.did_not_run(Cause(code=NEVER_LOADED, detail=detail, fix="give a command that imports it"))
    return Diagnosis.did_not_run(not_reached(context, "the program ran"))


def _check_setup(context: BreakpointContext, file: Path, loaded: list[Path], remarks: _Remarks) -> Iterator[Cause]:
    name, is_loaded = context.display_path(file), file in loaded
    if not is_loaded and (copy := _find_copy(file, loaded)):
        detail = f"the program imported {context.display_path(copy)}, but your breakpoint is in {name}"
        folder = shlex.quote(str(_import_root(file)))
        fix = f"run with `PYTHONPATH={folder}`, or `pip install -e .` in place of that copy"
        yield Cause(code=SHADOWED_LIBRARY, detail=detail, fix=fix)
    if not is_loaded and (module := next(file.parent.glob(f"{glob.escape(file.stem)}.*so"), None)):
        detail = f"Python imports {context.display_path(module)} in place of {name}, and that has none of its lines"
        fix = "break in the C that was generated from it, or turn its compilation off under `[build.env]`"
        yield Cause(code="compiled-module", detail=detail, fix=fix)
    if remarks.is_filtered_out:
        detail = f"`justMyCode` is on, as it is by default, and debugpy takes {name} for a library's code"
        yield Cause(code="just-my-code", detail=detail, fix='add `"justMyCode": false` to the launch entry')
    elif is_loaded and remarks.is_file_missing and context.launch.options.get("pathMappings"):
        detail = f"the entry's `pathMappings` send {name} to a file that does not exist"
        yield Cause(code=SOURCE_PATH_MISMATCH, detail=detail, fix="remove `pathMappings` from the launch entry")
    if is_loaded and remarks.tracer:
        yield _explain_tracer(remarks.tracer)


def _explain_tracer(location: str) -> Cause:
    if "/coverage/" in location:
        tracer, fix = "coverage.py", "pass `--no-cov` to pytest, or run without `coverage run`"
    else:
        tracer, fix = "the program", "turn that tracer off"
    detail = f"{tracer} took the trace hook that debugpy needs, at {location}"
    return Cause(code="coverage-tracer", detail=detail, fix=f"{fix}; Python 3.12 and later have no such conflict")


def _import_root(file: Path) -> Path:
    """The folder that must be on `sys.path` to import the file: the one above its outermost package."""
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder = folder.parent
    return folder


def _find_copy(file: Path, loaded: Iterable[Path]) -> Path | None:
    """A loaded file that has the same module name. A module of the standard library is no copy."""
    module_path = file.relative_to(_import_root(file))
    for other in loaded:
        if other.name != file.name:
            continue
        folder = _import_root(other)
        is_standard_library = (folder / "os.py").is_file()
        if other.relative_to(folder) == module_path and not is_standard_library:
            return other
    return None

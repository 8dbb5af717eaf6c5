"""Why a line of Python was missed."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial


def explain(trial: Trial, seen: Observation) -> tuple[list[Cause], list[Cause]]:
    """The faults of the set-up, and what the program left out."""
    file = trial.place.file
    faults = list(_faults(trial, seen, file)) if file else []
    if faults:
        return faults, []
    if file and "probe" in seen.remarks and file not in seen.loaded:
        detail = f"the program never imported or ran {trial.shown(file)}"
        return [], [Cause(code="never-loaded", detail=detail, fix="give a command that imports it")]
    return [], [not_reached(trial, f"{trial.shown(file)} ran" if file in seen.loaded and file else "the program ran")]


def not_reached(trial: Trial, fact: str) -> Cause:
    if condition := trial.check.condition:
        detail = f"{fact}, but {trial.at} was not reached with `{condition}` true"
        return Cause(code="not-reached", detail=detail, fix="run the check without its condition, and `--print` it")
    detail = f"{fact}, but {trial.at} was not reached"
    return Cause(
        code="not-reached", detail=detail, fix="`--break` on an earlier line, or give a command that gets there"
    )


def _faults(trial: Trial, seen: Observation, file: Path) -> Iterator[Cause]:
    refused, name = seen.remarks.get("breakpoint", ""), trial.shown(file)
    if file not in seen.loaded and (copy := _other_copy(file, seen.loaded)):
        top = _import_root(file)
        fix = f"run with `PYTHONPATH={shlex.quote(str(top))}`, or `pip install -e .` in place of that copy"
        detail = f"the program imported {trial.shown(copy)}, but your breakpoint is in {name}"
        yield Cause(code="shadowed-library", detail=detail, fix=fix)
    if "excluded by filters" in refused:
        detail = f"`justMyCode` is on, as it is by default, and debugpy takes {name} for a library's code"
        yield Cause(code="just-my-code", detail=detail, fix='add `"justMyCode": false` to the launch entry')
    elif trial.launch.options.get("pathMappings") and file in seen.loaded and "not exist" in refused:
        detail = f"the entry's `pathMappings` send {name} to a file that does not exist"
        yield Cause(code="source-path-mismatch", detail=detail, fix="remove `pathMappings` from the launch entry")
    if (tracer := seen.remarks.get("tracer")) and file in seen.loaded:
        is_coverage = "/coverage/" in tracer
        detail = (
            f"{'coverage.py' if is_coverage else 'the program'} took the trace hook that debugpy needs, at {tracer}"
        )
        fix = "pass `--no-cov` to pytest, or run without `coverage run`" if is_coverage else "turn that tracer off"
        yield Cause(code="coverage-tracer", detail=detail, fix=f"{fix}; Python 3.12 and later have no such conflict")


def _import_root(file: Path) -> Path:
    return next(folder for folder in file.parents if not (folder / "__init__.py").is_file() or folder == folder.parent)


def _other_copy(file: Path, loaded: list[Path]) -> Path | None:
    """A file that has the same module name. A namesake in the standard library is no copy."""
    name = file.relative_to(_import_root(file))
    namesakes = (
        other for other in loaded if other.name == file.name and other.relative_to(_import_root(other)) == name
    )
    return next((other for other in namesakes if not (_import_root(other) / "os.py").is_file()), None)

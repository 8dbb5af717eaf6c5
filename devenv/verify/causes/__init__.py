"""Why a check did not hit, from evidence. The most likely cause comes first."""

from devenv.target import ptrace
from devenv.target.errors import FailureKind
from devenv.verify.causes import native, python, running
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

__all__ = ["native", "of_failure", "of_miss", "python"]


def of_miss(trial: Trial, seen: Observation) -> list[Cause]:
    """Faults of the build or the entry, then what cut the run short, then what the program did not do."""
    if seen.refusal:
        return [Cause(code="breakpoint-refused", detail=seen.refusal, fix="mend the check's place or condition")]
    in_python = trial.launch.debugger == "mixed" and trial.place.file and trial.place.file.suffix == ".py"
    faults, omissions = (python if in_python or trial.launch.debugger == "debugpy" else native).explain(trial, seen)
    ending = running.ending(trial, seen)
    may_be_in_a_child = seen.children and not (faults or seen.device_fault or seen.elsewhere)
    children = running.in_a_child(trial, seen) if may_be_in_a_child else []
    if children:
        return [*children, *ending]
    return [*faults, *ending, *omissions, *running.child_not_followed(trial, seen)]


def of_failure(trial: Trial, seen: Observation) -> Cause:
    """The debugger could not do its part."""
    debugger = trial.launch.debugger
    is_absent = seen.failure_kind is FailureKind.NOT_INSTALLED
    if debugger != "debugpy" and not is_absent and (denial := ptrace.denial()):
        return Cause(code="ptrace-denied", detail=denial[0], fix=denial[1])
    if seen.failure_kind is FailureKind.SETUP_COMMAND:
        fix = "mend or remove that command"
    elif seen.failure_kind is FailureKind.CANNOT_DISABLE_ASLR:
        fix = 'add `"disableASLR": false` to the launch entry'
    elif is_absent and debugger in ("gdb", "lldb"):
        fix = f'install {debugger}, or add `toolchain.conda = ["{debugger}"]` to devenv.toml and run `devenv up`'
    elif is_absent:
        fix = f"install {debugger}, put it on PATH or its folder in `debug.search`, and run `devenv up`"
    else:
        fix = "run `devenv doctor`"
    return Cause(code="debugger-broken", detail=seen.failure, fix=fix)

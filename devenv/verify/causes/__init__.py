"""Explains from evidence why a check did not hit. In each list of causes, the most likely one comes first."""

from devenv.binaries.elf import Binary
from devenv.config.debuggers import Debugger
from devenv.launch.entry import Launch
from devenv.target import cython, ptrace
from devenv.target.errors import FailureKind
from devenv.vendors import VENDOR_OF_DEBUGGER
from devenv.verify.causes import failed_imports, interposition, native, python, running, sanitizer_runtime
from devenv.verify.causes.diagnosis import is_users_entry
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial


def explain_miss(trial: Trial, observation: Observation) -> list[Cause]:
    """Explains a miss on the host: errors in the set-up, then what cut the run short, then what did not execute."""
    if observation.refusal or observation.invalid_condition:
        out_of_scope = f"the condition `{observation.invalid_condition}` names something that is not in scope there"
        fix = "fix the check's location or condition"
        return [Cause(code="breakpoint-refused", detail=observation.refusal or out_of_scope, fix=fix)]
    if _is_python_breakpoint(trial):
        diagnosis = python.explain(trial, observation)
    else:
        diagnosis = native.explain(trial, observation)
    early_end = running.explain_early_end(trial, observation)
    if not diagnosis.setup_errors and (load_error := _explain_loading(trial, observation, diagnosis.binary)):
        # If the program failed as well, that error is the likely reason.
        return [load_error]
    is_explained = diagnosis.setup_errors or observation.device_fault or observation.elsewhere
    if observation.children and not is_explained and (in_child := running.rerun_with_children(trial, observation)):
        return [in_child, *early_end]
    unfollowed = running.explain_unfollowed_children(trial, observation.children)
    return [*diagnosis.setup_errors, *early_end, *diagnosis.not_executed, *unfollowed]


def _explain_loading(trial: Trial, observation: Observation, binary: Binary | None) -> Cause | None:
    """Why code that is in order cannot have run. `binary` is the one that has it, unless it is Python."""
    if binary is None:
        file = trial.location.file
        return failed_imports.explain_python(trial, observation, file) if file else None
    if observation.exit_status and (cause := sanitizer_runtime.explain(trial, observation, binary, observation.output)):
        return cause
    return failed_imports.explain_binary(trial, observation, binary) or interposition.explain(
        trial, observation, binary
    )


def _is_python_breakpoint(trial: Trial) -> bool:
    debugger, file = trial.launch.tool, trial.location.file
    if debugger.is_python_only:
        return True
    return debugger.stops_in_python and file is not None and cython.is_interpreted(file)


def explain_failure(launch: Launch, observation: Observation) -> Cause:
    """Explains a run in which the debugger itself failed."""
    debugger, kind = launch.tool, observation.failure_kind
    has_used_ptrace = debugger.stops_in_native_code and kind is not FailureKind.NOT_INSTALLED
    if has_used_ptrace and (denial := ptrace.denial()):
        detail, fix = denial
        return Cause(code="ptrace-denied", detail=detail, fix=fix)
    if kind is FailureKind.SETUP_COMMAND:
        fix = "fix or remove that command"
    elif kind is FailureKind.CANNOT_DISABLE_ASLR:
        fix = 'add `"disableASLR": false` to the launch entry'
    elif kind is FailureKind.NOT_INSTALLED and is_users_entry(launch) and "/" in launch.debugger_command[0]:
        fix = f"correct the path {launch.debugger_command[0]} in the launch entry"
    elif kind is FailureKind.NOT_INSTALLED:
        fix = _how_to_install(debugger)
    else:
        fix = "run `devenv doctor`"
    return Cause(code="debugger-broken", detail=observation.failure, fix=fix)


def _how_to_install(debugger: Debugger) -> str:
    name = debugger.name
    if debugger.is_lockable and name not in VENDOR_OF_DEBUGGER:
        return f'install {name}, or add `toolchain.conda = ["{name}"]` to devenv.toml and run `devenv up`'
    return f"install {name}, put it on PATH or its folder in `debug.search`, and run `devenv up`"

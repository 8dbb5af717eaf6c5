"""Explains why a breakpoint in a kernel was missed, in the steps that every vendor shares."""

from collections.abc import Sequence

from devenv.vendors import VENDOR_OF_DEBUGGER
from devenv.vendors.source import Kernel
from devenv.vendors.vendor import Vendor
from devenv.verify import causes
from devenv.verify.accelerators.base import THIS_MACHINE, Accelerator
from devenv.verify.causes import running
from devenv.verify.causes.diagnosis import FUNCTION_NAME_LIMIT, Outcome, not_reached, set_env_advice
from devenv.verify.device import DeviceCheck
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial


def explain(trial: Trial, device: DeviceCheck, observation: Observation) -> Outcome | None:
    """Explains a run that had no stop. None if the check is for the host, and the usual causes apply."""
    early_end = running.explain_early_end(trial, observation)
    if device.kernel and (no_debug_option := _explain_no_debug_option(trial, device.kernel, observation)):
        return Outcome("missed", [no_debug_option, *early_end])
    accelerator = device.missed_accelerator(observation)
    if accelerator is None:
        return None
    if device.simulator:
        detail = f"this run uses the simulator of {device.simulator}, which is no device"
        fix = "run the check without the simulator"
        return Outcome("unproven", [Cause(code="no-device", detail=detail, fix=fix)])
    if outcome := accelerator.explain_miss(trial, observation):
        return outcome
    if not accelerator.runs_on_cpu(observation):
        has_launched = any(each.has_launched_kernel(observation) for each in device.accelerators)
        if problems := _explain_machine(trial, accelerator, observation, has_launched=has_launched):
            return Outcome("unproven", [*_suggest_simulator(trial, device.kernel), *problems])
    return Outcome("missed", [*early_end, _explain_not_executed(trial, device.accelerators, observation)])


def _explain_no_debug_option(trial: Trial, kernel: Kernel, observation: Observation) -> Cause | None:
    """The cause for a Python function that is compiled without line information."""
    if observation.bound or trial.launch.tool.is_python_only or not kernel.lacks_debug_info(trial.launch.env):
        return None
    fix = f"add `debug=True` to the decorator of `{kernel.name}`"
    if not kernel.language.takes_debug_option:
        fix = set_env_advice(trial.launch, {kernel.language.debug_variable: "1"})
    return Cause(
        code="no-device-debug-info" if kernel.vendor else "no-debug-info",
        detail=f"`{kernel.name}` is compiled by {kernel.language.name} without debug information, so it has no lines",
        fix=fix,
    )


def _suggest_simulator(trial: Trial, kernel: Kernel | None) -> list[Cause]:
    """The cause for a kernel under a Python debugger, which can stop there only in the language's simulator."""
    if kernel is None or trial.wants_device or not trial.launch.tool.is_python_only:
        return []
    language = kernel.language
    if not language.simulator_variable:
        return []
    detail = f"{language.name} compiles `{kernel.name}` for a device, so Python never runs its lines"
    fix = set_env_advice(trial.launch, {language.simulator_variable: "1"})
    return [Cause(code="jit-compiled", detail=detail, fix=fix)]


def _explain_machine(
    trial: Trial, accelerator: Accelerator, observation: Observation, *, has_launched: bool
) -> list[Cause]:
    """What makes a stop on the device impossible here: no device, no suitable debugger, or a driver's set-up."""
    if not has_launched and not accelerator.is_present():
        return [_no_device(trial, accelerator)]
    if observation.failure:
        return [causes.explain_failure(trial.launch, observation)]
    vendor = accelerator.vendor
    if vendor is None:
        return []
    if wrong_debugger := _explain_wrong_debugger(trial, vendor):
        return [wrong_debugger]
    if has_launched:
        return []
    errors = (finding for finding in vendor.findings(THIS_MACHINE, trial.launch.env) if finding.state == "fault")
    return [Cause(code="debugger-broken", detail=error.detail, fix=error.fix) for error in errors]


def _no_device(trial: Trial, accelerator: Accelerator) -> Cause:
    device_name = accelerator.vendor.DEVICE if accelerator.vendor else "accelerator"
    detail = f"this machine has no {device_name}"
    if accelerator.has_confirmed_debug_info():
        detail = f"{trial.at} has device code with debug information, but {detail}"
    fix = "run it on a machine that has one; until then, `--allow-unproven` gives status 0"
    return Cause(code="no-device", detail=detail, fix=fix)


def _explain_wrong_debugger(trial: Trial, vendor: Vendor) -> Cause | None:
    if VENDOR_OF_DEBUGGER.get(trial.launch.debugger) is vendor:
        return None
    if trial.launch.tool.steps_across_languages:
        # It runs on top of the vendor's own, unless its entry names another.
        named = trial.launch.options.get("debugger")
        if named in (None, vendor.DEBUGGER):
            return None
        fix = f'use an entry with `"debugger": "{vendor.DEBUGGER}"`'
        return Cause(code="debugger-broken", detail=f"{named} cannot stop on an {vendor.DEVICE}", fix=fix)
    detail = f"{trial.launch.debugger} cannot stop on an {vendor.DEVICE}"
    fix = f"install {vendor.DEBUGGER} if need be, and pass `--debugger {vendor.DEBUGGER}`"
    return Cause(code="debugger-broken", detail=detail, fix=fix)


def _explain_not_executed(trial: Trial, accelerators: Sequence[Accelerator], observation: Observation) -> Cause:
    """The cause for a kernel that could have been stopped in, had the program run it."""
    for accelerator in accelerators:
        if not_loaded := accelerator.explain_not_loaded(observation):
            return not_loaded
    if host_stop := observation.passed_over:
        function = host_stop.stack[0].function[:FUNCTION_NAME_LIMIT]
        detail = f"it stopped only on the host, in `{function}`, and never on the device"
        fix = "check that the kernel is launched, and run `devenv doctor`"
        return Cause(code="not-reached", detail=detail, fix=fix)
    return not_reached(trial, "the program ran")

"""Checks on an accelerator: which they are, which stops count, and why none came."""

from functools import cached_property
from pathlib import Path

from devenv.inputs.paths import is_users
from devenv.launch.entry import ONE_PROCESS_ONLY
from devenv.target.values import Stop
from devenv.vendors import VENDORS, ascend, intel, nvidia, source
from devenv.verify import causes
from devenv.verify.causes import cuda, running, source_match
from devenv.verify.observation import Observation
from devenv.verify.report import Cause, Verdict
from devenv.verify.trial import Trial

Outcome = tuple[Verdict, list[Cause]]
_MACHINE = Path("/")
_UNTIL_A_DEVICE = "run it on a machine that has one; until then, `--allow-unproven` gives status 0"


def evidence(stop: Stop) -> dict[str, str] | None:
    found = ((name, vendor.evidence(stop)) for name, vendor in VENDORS.items())
    return next(({"vendor": name, **facts} for name, facts in found if facts), None)


class DeviceCheck:
    """Debuggers slide a kernel's line to the host stub and stop there, so such a stop is passed over."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.file, self.line = trial.place.file, trial.place.line
        self.kernel = source.kernel_at(self.file, self.line) if self.file else None
        self.lines = cuda.DeviceLines(trial, self.file) if self.file else None

    @cached_property
    def simulator(self) -> str | None:
        """The simulator that runs this kernel as plain Python."""
        kernel = self.kernel
        return kernel.language if kernel and kernel.vendor and kernel.is_simulated(self.trial.launch.env) else None

    def vendor(self, binaries: list[Path]) -> str | None:
        """None for a check on the host."""
        asked = self.trial.check.device
        if asked is False or (self.simulator and not asked):
            return None
        if self.kernel and self.kernel.vendor:
            return self.kernel.vendor
        if self.lines and any(self.line in code.lines for path in binaries for code in self.lines.in_binary(path)):
            return "nvidia"
        by_debugger = (name for name, vendor in VENDORS.items() if self.trial.launch.debugger == vendor.DEBUGGER)
        return next(by_debugger, self.trial.vendor or "") if asked else None

    def accept(self, stop: Stop) -> bool:
        if evidence(stop):
            return self.trial.check.device is not False
        return not self._is_stub(stop) and self.vendor([stop.binary] if stop.binary else []) is None

    def _is_stub(self, stop: Stop) -> bool:
        """nvcc leaves a function on the host, under the kernel's name and on its lines, that only launches it."""
        top = stop.stack[0]
        if "__device_stub_" in top.function or any(name.startswith("__cuda_") for name in stop.names):
            return True
        # The stub of a template, or of a kernel with no parameters, has no such mark.
        if self.file or self.trial.check.device is False or not (top.file and top.file.is_file()):
            return False
        kernel = source.kernel_at(top.file, top.line)
        return kernel is not None and kernel.language == "CUDA"

    def explain(self, seen: Observation) -> Outcome | None:
        """For a check that had no stop. None if it is on the host, and the usual causes apply."""
        vendor = self.vendor(seen.loaded) if not seen.refusal else None
        if vendor is None and self.trial.check.device is not False and not seen.refusal:
            has_stopped_in_stub = seen.passed_over and self._is_stub(seen.passed_over)
            own = (p for p in seen.loaded if p in self.trial.provenance.artifacts or is_users(p, self.trial.root))
            vendor = "nvidia" if has_stopped_in_stub or cuda.is_kernel_name(self.trial.place.function, own) else None
        if undebugged := self._without_debug_option(seen):
            return "missed", [undebugged, *running.ending(self.trial, seen)]
        if vendor is None:
            return None
        if self.simulator:
            detail = f"this run uses the simulator of {self.simulator}, which is no device"
            return "unproven", [Cause(code="no-device", detail=detail, fix="run the check without the simulator")]
        if vendor == "intel":
            return self._on_intel(seen)
        if vendor == "nvidia" and (found := self._in_cuda(seen)):
            return "missed", found
        return self._on_machine(vendor, seen)

    def _in_cuda(self, seen: Observation) -> list[Cause]:
        """Causes in the build, then what kept the kernel from running. Each code is given once."""
        is_compiled = self.lines and self.lines.file.suffix != ".py"
        found = list(cuda.of_build(self.trial, seen, self.lines)) if self.lines and is_compiled else []
        if seen.device_fault:
            found += running.ending(self.trial, seen)
        elif failed := cuda.of_launch(self.trial, seen):
            found += [*failed, *running.ending(self.trial, seen)]
        return [cause for index, cause in enumerate(found) if all(cause.code != c.code for c in found[:index])]

    def _without_debug_option(self, seen: Observation) -> Cause | None:
        kernel, variables = self.kernel, self.trial.launch.env
        if not kernel or kernel.has_debug is not False or seen.bound or self.trial.launch.debugger == "debugpy":
            return None
        by_variable = {"numba": "NUMBA_DEBUGINFO", "numba-cuda": "NUMBA_CUDA_DEBUGINFO"}.get(kernel.language, "")
        if kernel.language == "triton" or variables.get(by_variable, "0") != "0":
            return None
        detail = f"`{kernel.name}` is compiled by {kernel.language} without `debug=True`, so it has no lines"
        code = "no-device-debug-info" if kernel.vendor else "no-debug-info"
        return Cause(code=code, detail=detail, fix=f"add `debug=True` to the decorator of `{kernel.name}`")

    def _on_machine(self, name: str, seen: Observation) -> Outcome:
        trial, vendor = self.trial, VENDORS.get(name)
        has_run = bool(ascend.launched(seen.transcript))
        has_device = any(each.has_device(_MACHINE) for each in ([vendor] if vendor else VENDORS.values()))
        if not (has_run or has_device or (name == "nvidia" and nvidia.architectures(trial.launch.env))):
            is_checked = name == "nvidia" and self.file and self.file.suffix != ".py"
            built = f"{trial.at} has device code with debug information, but " if is_checked else ""
            detail = f"{built}this machine has no {vendor.DEVICE if vendor else 'accelerator'}"
            return "unproven", [Cause(code="no-device", detail=detail, fix=_UNTIL_A_DEVICE)]
        if seen.failure:
            return "unproven", [causes.of_failure(trial, seen)]
        can_be_mixed = vendor and vendor.DEBUGGER not in ONE_PROCESS_ONLY and trial.launch.debugger == "mixed"
        if vendor and trial.launch.debugger != vendor.DEBUGGER and not can_be_mixed:
            detail = f"{trial.launch.debugger} cannot stop on an {vendor.DEVICE}"
            fix = f"install {vendor.DEBUGGER} if need be, and pass `--debugger {vendor.DEBUGGER}`"
            if trial.check.follow_children and vendor.DEBUGGER in ONE_PROCESS_ONLY:
                fix += " and the command that launches the kernel, without `--follow-children`"
            return "unproven", [Cause(code="debugger-broken", detail=detail, fix=fix)]
        faults = [f for f in vendor.findings(_MACHINE, trial.launch.env) if f.state == "fault"] if vendor else []
        if faults and not has_run:
            return "unproven", [Cause(code="debugger-broken", detail=fault.detail, fix=fault.fix) for fault in faults]
        return "missed", [*running.ending(trial, seen), self._not_on_device(seen)]

    def _on_intel(self, seen: Observation) -> Outcome:
        trial, loaded = self.trial, {source_match.library_name(path) for path in seen.loaded}
        ending = running.ending(trial, seen)
        if seen.failure:
            return "unproven", [causes.of_failure(trial, seen)]
        if loaded.isdisjoint((intel.CPU_RUNTIME, *intel.GPU_RUNTIMES)):
            if not any(name.startswith(("libOpenCL", "libsycl", "libze_loader")) for name in loaded):
                detail = "the program loaded neither OpenCL nor SYCL"
                return "missed", [
                    *ending,
                    Cause(code="never-loaded", detail=detail, fix="give a command that runs the kernel"),
                ]
            detail = "the program found neither an Intel GPU nor the OpenCL CPU device"
            fix = "run `devenv up --profile gpu-debug`, which brings the CPU device"
            return "unproven", [Cause(code="no-device", detail=detail, fix=fix), *ending]
        if not loaded.isdisjoint(intel.GPU_RUNTIMES) and intel.has_device(_MACHINE):
            return self._on_machine("intel", seen)
        language = self.kernel.language if self.kernel else ""
        if not seen.bound and not ending and language in ("OpenCL C", "SYCL") and self.file:
            how = (
                f"the options `-g -cl-opt-disable -s {self.file}`" if language == "OpenCL C" else "`icpx -fsycl -g -O0`"
            )
            detail = f"the OpenCL CPU device got no debug information for {trial.shown(self.file)}"
            return "missed", [Cause(code="no-device-debug-info", detail=detail, fix=f"build the kernel with {how}")]
        return "missed", [*ending, self._not_on_device(seen)]

    def _not_on_device(self, seen: Observation) -> Cause:
        if self.lines and (absent := cuda.not_loaded(self.trial, seen, self.lines)):
            return absent
        if host := seen.passed_over:
            detail = f"it stopped only on the host, in `{host.stack[0].function[:80]}`, and never on the device"
            return Cause(
                code="not-reached", detail=detail, fix="check that the kernel is launched, and run `devenv doctor`"
            )
        return causes.python.not_reached(self.trial, "the program ran")

"""What is particular to breakpoints on an Intel GPU or on the OpenCL CPU device."""

from devenv import languages
from devenv.vendors import intel
from devenv.vendors.kernel_languages import OPENCL_C, SYCL
from devenv.verify import causes
from devenv.verify.accelerators.base import Accelerator
from devenv.verify.causes import running, source_match
from devenv.verify.causes.diagnosis import NEVER_LOADED, Outcome
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial

_DEBUG_BUILDS = {
    OPENCL_C: f"the options `{languages.OPENCL.debug_flags} -s {{file}}`",
    SYCL: f"`{languages.SYCL.debug_command}`",
}


class IntelDevice(Accelerator):
    """An Intel GPU or the OpenCL CPU device. The runtime libraries that the program loaded tell which."""

    def runs_on_cpu(self, observation: Observation) -> bool:
        has_gpu_runtime = not _library_names(observation).isdisjoint(intel.GPU_RUNTIMES)
        return not (has_gpu_runtime and self.is_present())

    def explain_miss(self, trial: Trial, observation: Observation) -> Outcome | None:
        if observation.failure:
            return Outcome("unproven", [causes.explain_failure(trial.launch, observation)])
        libraries = _library_names(observation)
        early_end = running.explain_early_end(trial, observation)
        if libraries.isdisjoint((intel.CPU_RUNTIME, *intel.GPU_RUNTIMES)):
            return _explain_no_runtime(libraries, early_end)
        if observation.bound or early_end or not self.runs_on_cpu(observation):
            return None
        return self._explain_unbound_on_cpu()

    def _explain_unbound_on_cpu(self) -> Outcome | None:
        file = self.context.location.file
        if file is None or self.kernel is None or self.kernel.language not in _DEBUG_BUILDS:
            return None
        detail = f"the OpenCL CPU device got no debug information for {self.context.display_path(file)}"
        fix = f"build the kernel with {_DEBUG_BUILDS[self.kernel.language].format(file=file)}"
        return Outcome("missed", [Cause(code="no-device-debug-info", detail=detail, fix=fix)])


def _library_names(observation: Observation) -> set[str]:
    return {source_match.library_name(path) for path in observation.loaded}


def _explain_no_runtime(libraries: set[str], early_end: list[Cause]) -> Outcome:
    """Explains a run that loaded no device's runtime: it either found no device, or never looked for one."""
    if any(name.startswith(intel.API_LIBRARIES) for name in libraries):
        detail = "the program found neither an Intel GPU nor the OpenCL CPU device"
        fix = "run `devenv up --profile gpu-debug`, which brings the CPU device"
        return Outcome("unproven", [Cause(code="no-device", detail=detail, fix=fix), *early_end])
    detail = "the program loaded neither OpenCL nor SYCL"
    fix = "give a command that runs the kernel"
    return Outcome("missed", [*early_end, Cause(code=NEVER_LOADED, detail=detail, fix=fix)])

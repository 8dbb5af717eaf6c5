"""What is particular to breakpoints on an Ascend NPU."""

from pathlib import Path

from devenv.vendors import ascend
from devenv.verify.accelerators.base import Accelerator
from devenv.verify.causes.diagnosis import Outcome
from devenv.verify.observation import Observation
from devenv.verify.report import Cause
from devenv.verify.trial import Trial


class AscendNpu(Accelerator):
    """An Ascend NPU, whose debugger announces each launch of a kernel."""

    def has_launched_kernel(self, observation: Observation) -> bool:
        return bool(ascend.launched(observation.transcript))

    def explain_miss(self, trial: Trial, observation: Observation) -> Outcome | None:
        named = trial.launch.env.get(ascend.OBJECT_VARIABLE)
        if not named or not observation.failure:
            return None
        # Releases differ in what they refuse, so it counts only if this one's error names the file or its folder.
        path = trial.launch.cwd / named
        finding = ascend.check_object(path)
        if finding.state == "ok" or str(Path(named).parent) not in observation.failure:
            return None
        return Outcome("unproven", [Cause(code="kernel-object-refused", detail=finding.detail, fix=finding.fix)])

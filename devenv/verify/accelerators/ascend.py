"""What is particular to breakpoints on an Ascend NPU."""

from devenv.vendors import ascend
from devenv.verify.accelerators.base import Accelerator
from devenv.verify.observation import Observation


class AscendNpu(Accelerator):
    """An Ascend NPU, whose debugger announces each launch of a kernel."""

    def has_launched_kernel(self, observation: Observation) -> bool:
        return bool(ascend.launched(observation.transcript))

"""The table of accelerators that have causes or host stubs of their own. Any other vendor gets `base.Accelerator`."""

from devenv import vendors
from devenv.verify.accelerators.ascend import AscendNpu
from devenv.verify.accelerators.base import Accelerator
from devenv.verify.accelerators.intel import IntelDevice
from devenv.verify.accelerators.nvidia import NvidiaGpu

ACCELERATORS: dict[str, type[Accelerator]] = {
    vendors.nvidia.NAME: NvidiaGpu,
    vendors.intel.NAME: IntelDevice,
    vendors.ascend.NAME: AscendNpu,
}

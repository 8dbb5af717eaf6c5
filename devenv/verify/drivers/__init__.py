"""The drivers, each of which does the check loop's steps under one kind of debugger."""

from devenv.verify.drivers.base import Driver
from devenv.verify.drivers.debugpy import DebugpyDriver
from devenv.verify.drivers.gdb import GdbDriver
from devenv.verify.drivers.lldb import LldbDriver
from devenv.verify.drivers.mixed import MixedDriver
from devenv.verify.drivers.msdebug import MsdebugDriver

# By the `driver` of each debugger in `config/debuggers.py`.
DRIVERS: dict[str, type[Driver]] = {
    "gdb": GdbDriver,
    "lldb": LldbDriver,
    "mixed": MixedDriver,
    "msdebug": MsdebugDriver,
    "debugpy": DebugpyDriver,
}

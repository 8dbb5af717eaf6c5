"""The drivers, each of which does the check loop's steps under one kind of debugger."""

import pkgutil

from devenv.config.debuggers import Debugger
from devenv.verify.drivers.base import Driver

# By the `driver` of each debugger in `config/debuggers.py`. Only the one that a check needs is imported.
DRIVERS = {
    "gdb": "gdb:GdbDriver",
    "lldb": "lldb:LldbDriver",
    "mixed": "mixed:MixedDriver",
    "msdebug": "msdebug:MsdebugDriver",
    "debugpy": "debugpy:DebugpyDriver",
}


def driver_for(debugger: Debugger) -> type[Driver]:
    driver: type[Driver] = pkgutil.resolve_name(f"{__name__}.{DRIVERS[debugger.driver]}")
    return driver

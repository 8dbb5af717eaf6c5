"""The drivers, each of which does the check loop's steps under one kind of debugger."""

import pkgutil

from devenv.launch.entry import Launch
from devenv.verify.drivers.base import Driver

# By the `driver` of each debugger in `config/debuggers.py`. Only the one that a check needs is imported.
DRIVERS = {
    "gdb": "gdb:GdbDriver",
    "lldb": "lldb:LldbDriver",
    "mixed": "mixed:MixedDriver",
    "msdebug": "msdebug:MsdebugDriver",
    "debugpy": "debugpy:DebugpyDriver",
}
ATTACH_DRIVERS = {"gdb": "attaching:GdbAttachDriver", "lldb": "attaching:LldbAttachDriver"}
PIPE_DRIVERS = {"gdb": "piped:PipedDriver"}


def driver_for(launch: Launch) -> type[Driver]:
    table = DRIVERS
    if launch.attachment:
        table = ATTACH_DRIVERS
    elif launch.pipe:
        table = PIPE_DRIVERS
    driver: type[Driver] = pkgutil.resolve_name(f"{__name__}.{table[launch.tool.driver]}")
    return driver

"""Drivers that run one program to one breakpoint."""

from devenv.config.debuggers import DEBUGGERS
from devenv.verify.drivers import debugpy, gdb, lldb, mixed, msdebug
from devenv.verify.observation import Driver

_GDBS = [name for name, debugger in DEBUGGERS.items() if debugger.speaks_mi]
DRIVERS: dict[str, Driver] = {
    **dict.fromkeys(_GDBS, gdb.observe),
    "lldb": lldb.observe,
    "mixed": mixed.observe,
    "msdebug": msdebug.observe,
    "debugpy": debugpy.observe,
}
# Those that can also run one program to many breakpoints.
TOGETHER = {**dict.fromkeys(_GDBS, gdb.observe_all), "debugpy": debugpy.observe_all}

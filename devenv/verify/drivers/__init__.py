"""Drivers that run one program to one breakpoint."""

from devenv.launch.entry import GDB_FAMILY
from devenv.verify.drivers import debugpy, gdb, lldb, mixed, msdebug
from devenv.verify.observation import Driver

DRIVERS: dict[str, Driver] = {
    **dict.fromkeys(GDB_FAMILY, gdb.observe),
    "lldb": lldb.observe,
    "mixed": mixed.observe,
    "msdebug": msdebug.observe,
    "debugpy": debugpy.observe,
}
# Those that can also run one program to many breakpoints.
TOGETHER = {**dict.fromkeys(GDB_FAMILY, gdb.observe_all), "debugpy": debugpy.observe_all}

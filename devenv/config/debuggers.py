"""The table of debuggers: what each one can do. Other code asks this table, and never compares a debugger's name."""

import dataclasses
from dataclasses import dataclass

# The processors that the mixed debugger is written for, as `platform.machine` names them.
MIXED_PROCESSORS = ("x86_64", "aarch64")


@dataclass(frozen=True)
class Debugger:
    """What devenv knows of one debugger."""

    name: str
    # The module of `verify/drivers` that runs a check under it.
    driver: str
    stops_in_native_code: bool = True
    stops_in_python: bool = False
    # It is gdb, or a vendor's build of gdb. The mixed debugger and `trace` run on top of such a one.
    speaks_mi: bool = False
    # It shows a GPU thread by moving its focus there, and no other debugger can stop in its vendor's kernels.
    has_gpu_focus: bool = False
    # It comes with a vendor's toolkit. Where a machine lacks it, gdb debugs the host's code.
    is_vendors: bool = False
    # A shell script that it needs to have been sourced, by its path from a folder above the program.
    activation_script: str = ""
    # Its editor extension cannot load the printers, so its script in the state folder does.
    script_loads_printers: bool = False
    # conda-forge has it under this name, so a lock can hold it.
    is_lockable: bool = False
    # The programs of that package which editors run.
    other_programs: tuple[str, ...] = ()
    # It refuses a script as the program of a launch entry.
    loads_only_binaries: bool = False
    # It must be told which object file holds the kernel before the program starts.
    needs_kernel_object: bool = False
    # Its editor extension refuses a program or a working folder outside the home folder, unless that is /root.
    editor_needs_home: bool = False
    # Several checks can share one run of the program: checks on the host, and checks on a device.
    can_batch: bool = False
    can_batch_kernels: bool = False
    # False if it can follow only the first child of a program.
    follows_every_child: bool = True
    # What a user adds to a launch entry to follow children, if that works, and the command that maps a source folder.
    follow_children_setting: str = ""
    source_map_command: str = "set substitute-path"
    # The key of `[debug]` with the commands that it runs before the program starts.
    commands_setting: str = "gdb_commands"
    # It compares a breakpoint's path with the one that the compiler wrote, without resolving symbolic links in that.
    matches_paths_as_written: bool = False
    # The arguments that make it run `{code}` in its embedded Python and exit. Empty if it is not known to have one.
    run_python_args: tuple[str, ...] = ()

    @property
    def steps_across_languages(self) -> bool:
        return self.stops_in_native_code and self.stops_in_python

    @property
    def can_follow_a_rank(self) -> bool:
        """Whether devenv itself follows the program's children, and so can choose among them."""
        return self.speaks_mi or self.steps_across_languages

    @property
    def is_python_only(self) -> bool:
        return not self.stops_in_native_code


GDB = Debugger(
    "gdb",
    driver="gdb",
    speaks_mi=True,
    is_lockable=True,
    loads_only_binaries=True,
    can_batch=True,
    follow_children_setting="set follow-fork-mode child",
    run_python_args=("-nx", "-batch", "-ex", "python {code}"),
)
CUDA_GDB = dataclasses.replace(
    GDB,
    name="cuda-gdb",
    is_vendors=True,
    script_loads_printers=True,
    has_gpu_focus=True,
    can_batch_kernels=True,
    # It would follow the driver's helper process.
    follow_children_setting="",
)
GDB_ONEAPI = dataclasses.replace(
    GDB, name="gdb-oneapi", is_vendors=True, activation_script="env/vars.sh", is_lockable=False
)
ROCGDB = dataclasses.replace(GDB, name="rocgdb", is_vendors=True, is_lockable=False)
LLDB = Debugger(
    "lldb",
    driver="lldb",
    is_lockable=True,
    other_programs=("lldb-dap",),
    loads_only_binaries=True,
    follows_every_child=False,
    follow_children_setting="settings set target.process.follow-fork-mode child",
    source_map_command="settings set target.source-map",
    commands_setting="lldb_commands",
    matches_paths_as_written=True,
    run_python_args=("--no-lldbinit", "--batch", "-o", "script {code}"),
)
MSDEBUG = Debugger(
    "msdebug",
    driver="msdebug",
    is_vendors=True,
    needs_kernel_object=True,
    editor_needs_home=True,
    follow_children_setting=LLDB.follow_children_setting,
)
DEBUGPY = Debugger(
    "debugpy",
    driver="debugpy",
    stops_in_native_code=False,
    stops_in_python=True,
    can_batch=True,
    follow_children_setting='"subProcess": true',
)
MIXED = Debugger("mixed", driver="mixed", stops_in_python=True, follow_children_setting='"followChildren": true')

DEBUGGERS = {each.name: each for each in (GDB, LLDB, CUDA_GDB, GDB_ONEAPI, ROCGDB, MSDEBUG, DEBUGPY, MIXED)}

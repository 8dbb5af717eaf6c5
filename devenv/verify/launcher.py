"""Finds the launch that a check or a debug session runs: an entry of launch.json, or an equivalent one in memory."""

import dataclasses
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from devenv import data
from devenv.config.debuggers import DEBUGGERS, GDB, Debugger
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import UsageError
from devenv.launch import handwritten, read
from devenv.launch.context import LaunchContext
from devenv.launch.entry import Launch
from devenv.launch.factory import LaunchFactory
from devenv.launch.make import Entries, entry_name
from devenv.launch.names import full_name
from devenv.launch.tools import DEVENV, INHERITED_PATH, STATE_FOLDER, Tools, find_lldb
from devenv.launch.vscode_keys import Entry
from devenv.progress import Progress
from devenv.state import current
from devenv.toolchain import debuggers


@dataclass(frozen=True)
class Launcher:
    """Makes the launches of one environment."""

    plan: Plan
    environment: Environment
    progress: Progress

    @cached_property
    def has_no_env(self) -> bool:
        """Whether launches use only the tools on PATH. Otherwise this raises unless the environment is usable."""
        return current.works_without_up(self.plan, self.environment)

    @cached_property
    def native(self) -> Debugger:
        """The profile's debugger, or gdb where this machine lacks the vendor's."""
        wanted = self._profile_debugger
        if wanted.is_vendors and not self._find(wanted):
            return GDB
        return wanted

    @property
    def gdb(self) -> Debugger:
        """The gdb for the mixed debugger: the profile's debugger if that is one, or else plain gdb."""
        return self.native if self.native.speaks_mi else GDB

    @property
    def host_gdb(self) -> Debugger:
        """The gdb for host code alone. Plain gdb, where there is one, leaves a GPU at its full speed."""
        return GDB if self.gdb.has_gpu_focus and self._find(GDB) else self.gdb

    def for_target(self, name: str, debugger: Debugger) -> Launch:
        """The target's entry as launch.json has it, since that is what the editor will run."""
        wanted = self._profile_debugger
        stands_in = debugger is self.native and debugger is not wanted
        if stands_in and wanted.speaks_mi and not self.has_no_env:
            # The entry names the vendor's debugger, and that name leads to gdb here.
            return dataclasses.replace(self._for_target(name, wanted), debugger=debugger.name)
        return self._for_target(name, debugger)

    def for_command(self, command: Sequence[str], cwd: Path, debugger: Debugger) -> Launch:
        """The launch of a command line, set up like the entries that devenv writes."""
        return self._factory(debugger, command[0]).for_command(command, cwd, debugger.name)

    def for_no_program(self, cwd: Path, debugger: Debugger) -> Launch:
        """A launch of which only the debugger and its set-up count, for a running process or a core file."""
        return self.for_command(("python", "-c", ""), cwd, debugger)

    def for_entry(self, entry: Entry, open_file: Path | None) -> Launch:
        """Any entry of launch.json. One of the user's own needs no environment of devenv's."""
        entry = handwritten.with_defaults(entry, self.plan.root)
        if open_file is None:
            handwritten.require_no_open_file(entry)
        return dataclasses.replace(read.launch(entry, self.context_of(entry, open_file)), is_in_editor=True)

    def context_of(self, entry: Entry, open_file: Path | None) -> LaunchContext:
        """What the editor knows when it starts this entry."""
        root = self.plan.root
        context = self._context if full_name(entry) else LaunchContext(root, dict(os.environ), sys.executable)
        return dataclasses.replace(context, editor=handwritten.variables(root, os.environ, open_file))

    def with_own_adapter(self, launch: Launch) -> Launch:
        """Make a launch of the mixed debugger start this same devenv, in this same environment."""
        if not launch.tool.steps_across_languages:
            return launch
        choices = ("--profile", self.plan.profile, "--runtime", self.environment.kind.runtime)
        return dataclasses.replace(launch, debugger_command=(*DEVENV, "-C", str(self.plan.root), "dap", *choices))

    @property
    def _profile_debugger(self) -> Debugger:
        return DEBUGGERS[self.plan.settings.debug.native]

    def _find(self, debugger: Debugger) -> str | None:
        return debuggers.find(debugger.name, self.plan, self.environment)

    @cached_property
    def _context(self) -> LaunchContext:
        environment = self.environment
        adapter_python = sys.executable
        moved: dict[str, str] = {}
        if not self.has_no_env:
            if any(environment.site_packages.glob("debugpy")):
                adapter_python = str(environment.python)
            if not current.is_current(environment):
                moved = {f"{STATE_FOLDER}/{name}": str(target) for name, target in environment.links.items()}
        return LaunchContext(self.plan.root, dict(os.environ), adapter_python=adapter_python, moved=moved)

    def _is_in_launch_json(self, debugger: Debugger) -> bool:
        """Whether devenv writes entries for this debugger, and they lead to this environment."""
        # Slow to import, and a command that is given on the command line never comes here.
        from devenv.render import editors

        if self.has_no_env or not current.is_current(self.environment):
            return False
        has_entries = debugger is self._profile_debugger or debugger.stops_in_python
        is_written = "vscode" in editors.chosen(self.plan) and not self.plan.is_off_limits(Path(read.LAUNCH_FILE))
        return has_entries and is_written

    def _for_target(self, name: str, debugger: Debugger) -> Launch:
        target = self.plan.targets[name]
        expected = Entries(self.plan).launch(name, target, debugger.name)
        if not self._is_in_launch_json(debugger) or expected is None:
            return self._factory(debugger, "python").for_target(name, target, debugger.name)
        written = read.entries(self.plan.root).get(entry_name(name, debugger.name))
        if written is None:
            raise UsageError(f"{read.LAUNCH_FILE} has no entry `{expected['name']}`", hint="run `devenv render`")
        if written != expected and name != "pytest":
            self.progress.warn(f"`{expected['name']}` differs from the settings; `devenv render` rewrites it")
        return dataclasses.replace(read.launch(written, self._context), is_in_editor=True)

    def _factory(self, debugger: Debugger, first_word: str) -> LaunchFactory:
        if not self.has_no_env:
            return LaunchFactory(self.plan, self._context, Tools())
        on_path = Tools(
            python=_python_on_path(first_word),
            gdb=GDB.name,
            gdb_init=str(data.DEBUGGER_INIT),
            scripts=None,
            path=INHERITED_PATH,
            lldb=find_lldb(os.environ.get("PATH")),
            vendors={debugger.name: self._find(debugger) or debugger.name},
        )
        return LaunchFactory(self.plan, self._context, on_path)


def _python_on_path(first_word: str) -> str:
    """The name of the machine's Python: the one that the command begins with, if that exists."""
    if first_word == "python3" and shutil.which(first_word):
        return first_word
    return "python" if shutil.which("python") else "python3"

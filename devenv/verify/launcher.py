"""Finds the launch entry that a check or a debug session runs."""

import dataclasses
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from devenv import data
from devenv.config.debuggers import DEBUGGERS
from devenv.errors import UsageError
from devenv.launch import handwritten, read
from devenv.launch.context import LaunchContext
from devenv.launch.entry import Launch
from devenv.launch.factory import LaunchFactory
from devenv.launch.make import PREFIX, Entries, entry_name
from devenv.launch.tools import DEVENV, STATE_FOLDER, Tools, find_lldb
from devenv.render import editors
from devenv.runtimes.choice import Session
from devenv.toolchain import debuggers, venv


@dataclass(frozen=True)
class Launcher:
    session: Session

    @cached_property
    def is_bare(self) -> bool:
        """The `system` runtime before any `up`: the tools on PATH, and nothing in the workspace."""
        if self.session.runtime == "system" and venv.recorded(self.session) is None:
            return True
        venv.require(self.session)
        return False

    @cached_property
    def _context(self) -> LaunchContext:
        session, environment = self.session, self.session.environment
        locked = not self.is_bare and any(environment.site_packages.glob("debugpy"))
        elsewhere = not self.is_bare and not session.is_current
        return LaunchContext(
            session.root,
            dict(os.environ),
            adapter_python=str(environment.python) if locked else sys.executable,
            moved={f"{STATE_FOLDER}/{name}": str(to) for name, to in environment.links.items()} if elsewhere else {},
        )

    @cached_property
    def native(self) -> str:
        """The profile's debugger, or gdb where this machine lacks the vendor's."""
        session, wanted = self.session, self.session.plan.settings.debug.native
        return wanted if wanted == "lldb" or debuggers.find(wanted, session.plan, session.environment) else "gdb"

    def non_stop_gdb(self, feature: str, asked: str | None = None) -> str:
        """The gdb for a feature that follows children: the one asked for, or the profile's if it can, or plain gdb."""
        if asked in DEBUGGERS and DEBUGGERS[asked].is_single_process:
            hint = (
                f"leave the choice of debugger to devenv, which uses gdb for host code; {asked} alone stops in kernels"
            )
            raise UsageError(f"{feature} cannot run under {asked}, which would hang at the first CUDA call", hint=hint)
        if asked:
            return asked
        native = DEBUGGERS[self.native]
        if native.is_single_process and not debuggers.find("gdb", self.session.plan, self.session.environment):
            raise UsageError(
                f"{feature} cannot run under {self.native}, and there is no gdb to run it under",
                hint="install gdb, or use `--runtime local`, which brings it",
            )
        return self.native if native.can_host_mixed else "gdb"

    def for_target(self, name: str, debugger: str) -> Launch:
        """The entry as launch.json has it, since that is what the editor will run."""
        plan = self.session.plan
        if (
            debugger == self.native != plan.settings.debug.native
            and DEBUGGERS[plan.settings.debug.native].speaks_mi
            and not self.is_bare
        ):
            # The entry names the vendor's debugger, and that name leads to gdb here.
            return dataclasses.replace(self._written(name, plan.settings.debug.native), debugger=debugger)
        return self._written(name, debugger)

    def _written(self, name: str, debugger: str) -> Launch:
        plan = self.session.plan
        target = plan.targets[name]
        made = Entries(plan).launch(name, target, debugger)
        is_written = debugger in (plan.settings.debug.native, "debugpy", "mixed") and "vscode" in editors.chosen(plan)
        if self.is_bare or not self.session.is_current or not is_written or made is None:
            return self._factory(debugger, "python").for_target(name, target, debugger)
        written = read.entries(self.session.root).get(entry_name(name, debugger))
        if written is None:
            raise UsageError(f"{read.LAUNCH_FILE} has no entry `{made['name']}`", hint="run `devenv render`")
        if written != made and name != "pytest":
            self.session.progress.warn(f"`{made['name']}` differs from the settings; `devenv render` rewrites it")
        return dataclasses.replace(read.launch(written, self._context), is_in_editor=True)

    def with_adapter(self, launch: Launch) -> Launch:
        """Our own adapter is to work in the same environment as we do."""
        session = self.session
        chosen = ("-C", str(session.root), "dap", "--profile", session.plan.profile, "--runtime", session.runtime)
        return (
            dataclasses.replace(launch, debugger_command=(*DEVENV, *chosen)) if launch.debugger == "mixed" else launch
        )

    def named(self, name: str, open_file: Path | None) -> Launch:
        """Any entry of launch.json. One of the user's own needs no environment of ours."""
        root = self.session.root
        entry = handwritten.with_defaults(handwritten.find(root, name), root)
        context = self._context if name.startswith(PREFIX) else LaunchContext(root, dict(os.environ), sys.executable)
        context = dataclasses.replace(context, editor=handwritten.variables(root, os.environ, open_file))
        return dataclasses.replace(read.launch(entry, context), is_in_editor=True)

    def for_command(self, command: Sequence[str], debugger: str) -> Launch:
        """The launch of a command line, set up like the entries that devenv writes."""
        return self._factory(debugger, command[0]).for_command(command, self.session.cwd, debugger)

    def _factory(self, debugger: str, first_word: str) -> LaunchFactory:
        tools = Tools()
        if self.is_bare:
            names = [first_word] if first_word in ("python", "python3") and shutil.which(first_word) else []
            python = (*names, "python" if shutil.which("python") else "python3")[0]
            tools = Tools(
                python,
                "gdb",
                str(data.DEBUGGER_INIT),
                None,
                "${env:PATH}",
                find_lldb(os.environ.get("PATH")),
            )
            vendors = {debugger: debuggers.find(debugger, self.session.plan, self.session.environment) or debugger}
            tools = dataclasses.replace(tools, vendors=vendors)
        return LaunchFactory(self.session.plan, self._context, tools)

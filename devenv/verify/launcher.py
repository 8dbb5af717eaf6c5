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
from devenv.config.model import TargetSettings
from devenv.errors import UsageError
from devenv.launch import handwritten, read
from devenv.launch.entry import GDB_FAMILY, ONE_PROCESS_ONLY, Launch
from devenv.launch.make import PREFIX, STATE_FOLDER, Entries, Entry, Tools, entry_name
from devenv.launch.types import DEVENV, find_lldb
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
    def _reader(self) -> read.Reader:
        session, environment = self.session, self.session.environment
        locked = not self.is_bare and any(environment.site_packages.glob("debugpy"))
        elsewhere = not self.is_bare and not session.is_current
        return read.Reader(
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
        if asked in ONE_PROCESS_ONLY:
            hint = (
                f"leave the choice of debugger to devenv, which uses gdb for host code; {asked} alone stops in kernels"
            )
            raise UsageError(f"{feature} cannot run under {asked}, which would hang at the first CUDA call", hint=hint)
        if asked:
            return asked
        if self.native in ONE_PROCESS_ONLY and not debuggers.find("gdb", self.session.plan, self.session.environment):
            raise UsageError(
                f"{feature} cannot run under {self.native}, and there is no gdb to run it under",
                hint="install gdb, or use `--runtime local`, which brings it",
            )
        return self.native if self.native in GDB_FAMILY and self.native not in ONE_PROCESS_ONLY else "gdb"

    def for_target(self, name: str, debugger: str) -> Launch:
        """The entry as launch.json has it, since that is what the editor will run."""
        plan = self.session.plan
        if (
            debugger == self.native != plan.settings.debug.native
            and plan.settings.debug.native in GDB_FAMILY
            and not self.is_bare
        ):
            # The entry names the vendor's debugger, and that name leads to gdb here.
            return dataclasses.replace(self._written(name, plan.settings.debug.native), debugger=debugger)
        return self._written(name, debugger)

    def _written(self, name: str, debugger: str) -> Launch:
        plan = self.session.plan
        made = self._entry(name, plan.targets[name], debugger, "python")
        is_written = debugger in (plan.settings.debug.native, "debugpy", "mixed") and "vscode" in editors.chosen(plan)
        if self.is_bare or not self.session.is_current or not is_written:
            return self._reader.launch(made)
        written = read.entries(self.session.root).get(entry_name(name, debugger))
        if written is None:
            raise UsageError(f"{read.LAUNCH_FILE} has no entry `{made['name']}`", hint="run `devenv render`")
        if written != made and name != "pytest":
            self.session.progress.warn(f"`{made['name']}` differs from the settings; `devenv render` rewrites it")
        return dataclasses.replace(self._reader.launch(written), is_in_editor=True)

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
        reader = self._reader if name.startswith(PREFIX) else read.Reader(root, dict(os.environ), sys.executable)
        reader = dataclasses.replace(reader, editor=handwritten.variables(root, os.environ, open_file))
        return dataclasses.replace(reader.launch(entry), is_in_editor=True)

    def for_command(self, command: Sequence[str], debugger: str) -> Launch:
        """An entry like those that we write. The shell has had its say, so no word of the command is a variable."""
        literal = tuple(word.replace("${", "${$}{") for word in command)
        target = TargetSettings.model_construct(command=literal, cwd=str(self.session.cwd).replace("${", "${$}{"))
        return self._reader.launch(self._entry("command", target, debugger, command[0]))

    def _entry(self, name: str, target: TargetSettings, debugger: str, first_word: str) -> Entry:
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
        entry = Entries(self.session.plan, tools).launch(name, target, debugger)
        if entry is None:
            raise UsageError(
                f"{debugger} needs a Python script, module or `-c`, and `{' '.join(target.command)}` is none",
                hint="begin the command with `python`",
            )
        return entry

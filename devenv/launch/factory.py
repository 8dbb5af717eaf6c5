"""Makes a `Launch` for a target or a command line, with no launch.json involved."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv import ranks
from devenv.config.debuggers import DEBUGGERS, GDB, MIXED
from devenv.config.model import TargetSettings
from devenv.config.plan import Plan
from devenv.errors import UsageError
from devenv.launch.context import LaunchContext
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.entry import Launch
from devenv.launch.kinds import ENTRY_KINDS
from devenv.launch.make import entry_name
from devenv.launch.requests import MIXED_TYPE
from devenv.launch.runs import NativeRun, PythonRun, TargetResolver
from devenv.launch.tools import DEVENV, Tools
from devenv.launch.types import as_usage_errors


@dataclass(frozen=True)
class LaunchFactory:
    """Makes the same `Launch` that reading devenv's own entry from launch.json would give."""

    plan: Plan
    context: LaunchContext
    tools: Tools = dataclasses.field(default_factory=Tools)

    def for_target(self, name: str, target: TargetSettings, debugger: str) -> Launch:
        """The launch of a target of the settings, whose text may hold `${...}` variables."""
        run = self._resolve(target, debugger, self.tools)
        name = entry_name(name, debugger)
        with as_usage_errors(f"`{name}`"):
            return self._launch(name, run.with_command_expanded(self.context.expand), debugger)

    def for_command(self, command: Sequence[str], cwd: Path, debugger: str) -> Launch:
        """The launch of a command line. The shell has already expanded it, so every word stays as it is."""
        expand = self.context.expand
        scripts = self.tools.scripts and expand(self.tools.scripts)
        tools = dataclasses.replace(self.tools, python=expand(self.tools.python), scripts=scripts)
        target = TargetSettings.model_construct(command=tuple(command), cwd=str(self.context.root / cwd))
        name = entry_name("command", debugger)
        if DEBUGGERS[debugger].steps_across_languages and ranks.launcher_in(command[:1]):
            return self._of_launcher(name, target, tools)
        run = self._resolve(target, debugger, tools)
        with as_usage_errors(f"`{name}`"):
            return self._launch(name, run, debugger)

    def _of_launcher(self, name: str, target: TargetSettings, tools: Tools) -> Launch:
        """A command such as `mpirun python main.py`, under the mixed debugger."""
        native = self._launch(name, self._resolve(target, GDB.name, tools), GDB.name)
        options = {"type": MIXED_TYPE, "request": "launch", "program": native.program}
        return dataclasses.replace(
            native, debugger=MIXED.name, debugger_command=(*DEVENV, "dap"), setup=(), options=options
        )

    def _resolve(self, target: TargetSettings, debugger: str, tools: Tools) -> NativeRun | PythonRun:
        resolver = TargetResolver.for_plan(self.plan, tools)
        run: NativeRun | PythonRun | None = ENTRY_KINDS[debugger].resolve(resolver, target)
        if run is None:
            raise UsageError(
                f"{debugger} needs a Python script, module or `-c`, and `{' '.join(target.command)}` is none",
                hint="begin the command with `python`",
            )
        return run

    def _launch(self, name: str, run: NativeRun | PythonRun, debugger: str) -> Launch:
        if isinstance(run, PythonRun) and not run.subject:
            raise UsageError(f"its `{run.kind}` is empty", hint="give Python something to run")
        setup = DebuggerSetup(self.plan.settings.debug, self.tools)
        start = ENTRY_KINDS[debugger].start(run, setup, self.context)
        own_env = {variable: self.context.expand(value) for variable, value in run.env.items()}
        return Launch(
            name=name,
            debugger=start.debugger,
            debugger_command=start.command,
            program=start.program,
            args=run.args,
            cwd=self.context.root / run.cwd,
            env={**self.context.environ, **own_env},
            setup=start.setup,
            options=start.options,
        )

"""Makes the named entries of VS Code's launch.json for a plan's targets."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from devenv.config.debuggers import DEBUGGERS, DEBUGPY, GDB, MIXED
from devenv.config.model import TargetSettings
from devenv.config.plan import Plan
from devenv.launch.debugger_setup import DebuggerSetup
from devenv.launch.kinds import ENTRY_KINDS
from devenv.launch.names import PREFIX
from devenv.launch.runs import TargetResolver
from devenv.launch.tools import INHERITED_PATH, Tools
from devenv.launch.vscode_keys import Entry, cppdbg_in_container, mixed_core

BUILD_TASK = f"{PREFIX}build"
VERIFY_TASK = f"{PREFIX}verify"
IN_CONTAINER = "(native, in the container)"


def remote_build_task(remote: str) -> str:
    return f"{BUILD_TASK} on {remote}"


def entry_name(target: str, debugger: str) -> str:
    """The name that editors show for a target under a debugger."""
    return f"{PREFIX}{target} ({ENTRY_KINDS[debugger].label})"


@dataclass(frozen=True)
class Entries:
    """Makes VS Code's entries. They hold `${...}` variables, and no path of this machine."""

    plan: Plan

    @cached_property
    def setup(self) -> DebuggerSetup:
        return DebuggerSetup(self.plan.settings.debug, Tools())

    @cached_property
    def _resolver(self) -> TargetResolver:
        return TargetResolver.for_plan(self.plan, self.setup.tools)

    def launch(self, name: str, target: TargetSettings, debugger: str) -> Entry | None:
        """The entry that runs a target under a debugger, or None if the debugger cannot run it."""
        kind = ENTRY_KINDS[debugger]
        run = kind.resolve(self._resolver, target)
        if run is None:
            return None
        return {"name": entry_name(name, debugger), **kind.launch_keys(run, self.setup), "preLaunchTask": BUILD_TASK}

    def in_container(self, name: str, target: TargetSettings) -> Entry:
        """The entry for an editor on the host: gdb runs in the container, where the workspace has the same path."""
        # The editor's PATH is the host's. `devenv run` has set the container's, and only a target's own replaces it.
        path = target.env.get("PATH")
        if path is not None:
            path = path.replace(INHERITED_PATH, self.setup.tools.path)
        keys = cppdbg_in_container(self._resolver.native(target), self.setup, path)
        return {"name": f"{PREFIX}{name} {IN_CONTAINER}", **keys, "preLaunchTask": BUILD_TASK}

    def on_host_only(self, name: str, target: TargetSettings) -> Entry | None:
        """In a CUDA profile, the mixed entry under plain gdb. Kernels run at full speed there, and do not stop."""
        entry = self.launch(name, target, MIXED.name) if DEBUGGERS[self.setup.gdb].has_gpu_focus else None
        return entry and entry | {"name": f"{PREFIX}{name} (Python + native, host only)", "debugger": GDB.name}

    def on_remote(self, name: str, target: TargetSettings, remote: str) -> Entry | None:
        """The mixed entry, through a remote. The editor's PATH means nothing there."""
        entry = self.launch(name, target, MIXED.name)
        if entry is None:
            return None
        env = {variable: value for variable, value in entry["env"].items() if variable != "PATH"}
        keys = {"remote": remote, "env": env, "console": "internalConsole", "preLaunchTask": remote_build_task(remote)}
        return entry | {"name": f"{PREFIX}{name} (Python + native, on {remote})", **keys}

    def simulated(self, name: str, target: TargetSettings, packages: Collection[str]) -> Iterator[Entry]:
        """An entry for each simulator that the environment has. Its name says that it is not the device."""
        for package, env in self.plan.settings.debug.simulators.items():
            if package not in packages:
                continue
            in_simulator = target.model_copy(update={"env": {**target.env, **env}})
            if entry := self.launch(name, in_simulator, DEBUGPY.name):
                yield entry | {"name": f"{PREFIX}{name} ({package} simulator, not the device)"}

    def attach(self, debugger: str) -> Entry:
        """The entry that attaches a debugger to a process that the user picks."""
        keys = ENTRY_KINDS[debugger].attach_keys(self.setup)
        return {"name": entry_name("attach to a process or Jupyter kernel", debugger), **keys}

    def core_file(self) -> Entry:
        """The entry that opens a core file that the user picks."""
        return {"name": entry_name("open a core file", MIXED.name), **mixed_core()}

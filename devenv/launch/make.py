"""Makes VS Code launch entries from targets. They hold variables, and no path of this machine."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from devenv.config.model import TargetSettings
from devenv.config.plan import Plan
from devenv.config.variables import WORKSPACE
from devenv.config.workspace import STATE
from devenv.launch.command import PythonCommand, as_python
from devenv.launch.entry import GDB_FAMILY, ONE_PROCESS_ONLY

Entry = dict[str, Any]

PREFIX = "devenv: "
BUILD_TASK = f"{PREFIX}build"
IN_CONTAINER = "(native, in the container)"
STATE_FOLDER = f"{WORKSPACE}/{STATE}"
_SIDES = {"debugpy": "Python", "mixed": "Python + native"}
# Programs use these for their own ends, and gdb would stop at each.
_PASSED_SIGNALS = "SIGPIPE SIGUSR1 SIGUSR2 SIGHUP"


@dataclass(frozen=True)
class Tools:
    """Where an entry finds things. By default that is through the links that `up` keeps in the state folder."""

    python: str = f"{STATE_FOLDER}/bin/python"
    gdb: str = f"{STATE_FOLDER}/bin/gdb"
    gdb_init: str = f"{STATE_FOLDER}/debugger/init.py"
    scripts: str | None = f"{STATE_FOLDER}/bin"
    path: str = f"{STATE_FOLDER}/bin:{STATE_FOLDER}/toolchain/bin:${{env:PATH}}"
    lldb: str = f"{STATE_FOLDER}/bin/lldb-dap"
    vendors: Mapping[str, str] = field(default_factory=dict)

    def debugger(self, name: str) -> str:
        return {**self.vendors, "gdb": self.gdb, "lldb": self.lldb}.get(name) or f"{self.scripts}/{name}"


def entry_name(target: str, debugger: str) -> str:
    return f"{PREFIX}{target} ({_SIDES.get(debugger, 'native')})"


def all_targets(plan: Plan, packages: Collection[str]) -> dict[str, TargetSettings]:
    """What editors get entries for. `packages` are those that the environment has."""
    # pytest-cov takes the trace hook that debugpy needs.
    pytest = ("pytest", *(["--no-cov"] if "pytest-cov" in packages else []))
    general = {"current file": TargetSettings(command=("python", "${file}")), "pytest": TargetSettings(command=pytest)}
    return {**plan.settings.targets, **general, **plan.targets}


@dataclass(frozen=True)
class Entries:
    plan: Plan
    tools: Tools = Tools()

    @property
    def gdb(self) -> str:
        """The gdb that suits the profile, for the entries that can have no other kind of debugger."""
        native = self.plan.settings.debug.native
        return native if native in GDB_FAMILY else "gdb"

    @property
    def mixed_comes_first(self) -> bool:
        """False where the mixed debugger cannot stop in the profile's kernels, and the native entry can."""
        return self.plan.settings.debug.native not in ONE_PROCESS_ONLY

    @property
    def printer_commands(self) -> list[str]:
        names = self.plan.settings.debug.printers
        return [f"devenv-printers {_from(WORKSPACE, name) if name.endswith('.py') else name}" for name in names]

    @property
    def loading_printers(self) -> list[str]:
        """The arguments that make a gdb load the printers. One that has no Python reports an error, and goes on."""
        return [
            word for command in (f"source {self.tools.gdb_init}", *self.printer_commands) for word in ("-iex", command)
        ]

    def launch(self, name: str, target: TargetSettings, debugger: str) -> Entry | None:
        """None if the debugger cannot run this target."""
        makers = {
            "debugpy": self._python,
            "lldb": self._lldb,
            "cuda-gdb": self._nsight,
            "msdebug": self._msdebug,
            "mixed": self._mixed,
        }
        body = makers[debugger](target) if debugger in makers else self.cppdbg(target, debugger)
        return body and {"name": entry_name(name, debugger), **body, "preLaunchTask": BUILD_TASK}

    def piped(self, name: str, target: TargetSettings) -> Entry:
        """For an editor on the host: gdb runs in the container, where the workspace has the same path."""
        body = {key: value for key, value in self.cppdbg(target, self.gdb).items() if key != "miDebuggerPath"}
        # The editor's PATH is the host's. `devenv run` has set the container's.
        own = {"PATH": target.env["PATH"].replace("${env:PATH}", self.tools.path)} if "PATH" in target.env else {}
        variables = {**{k: v for k, v in self._variables(target).items() if k != "PATH"}, **own}
        return {
            "name": f"{PREFIX}{name} {IN_CONTAINER}",
            **body,
            "environment": [{"name": name, "value": value} for name, value in variables.items()],
            "pipeTransport": {
                "pipeCwd": WORKSPACE,
                "pipeProgram": f"{STATE_FOLDER}/bin/devenv",
                "pipeArgs": ["run", "--runtime", "container", "--", "sh", "-c"],
                "debuggerPath": self.gdb,
            },
            "preLaunchTask": BUILD_TASK,
        }

    def attach(self, debugger: str) -> Entry:
        name = entry_name("attach to a process or Jupyter kernel", debugger)
        picked = {"request": "attach", "processId": "${command:pickProcess}"}
        if debugger == "debugpy":
            return {"name": name, "type": "debugpy", **picked, "justMyCode": False}
        if debugger == "lldb":
            return {
                "name": name,
                "type": "lldb-dap",
                "request": "attach",
                "pid": picked["processId"],
                **self._lldb_keys(),
            }
        return {"name": name, "type": "cppdbg", **picked, "program": self.tools.python, **self._gdb(self.gdb)}

    def cppdbg(self, target: TargetSettings, debugger: str) -> Entry:
        program, *args = self._executable(target)
        return {
            "type": "cppdbg",
            "request": "launch",
            "program": program,
            "args": args,
            "cwd": _from(WORKSPACE, target.cwd),
            "environment": [{"name": name, "value": value} for name, value in self._variables(target).items()],
            **self._gdb(debugger),
        }

    def _nsight(self, target: TargetSettings) -> Entry:
        """The extension aborts on a failed `initCommands`, so the state's `cuda-gdb` runs those that need Python."""
        entry = self.cppdbg(target, "cuda-gdb")
        # With no state folder, the entry is for one command, and no editor reads it.
        arguments = {} if self.tools.scripts else {"miDebuggerArgs": self.loading_printers}
        return {
            **{key: entry[key] for key in ("type", "request", "program", "args", "cwd", "environment")},
            "type": "cuda-gdb",
            "debuggerPath": entry["miDebuggerPath"],
            **arguments,
            "initCommands": [step["text"] for step in entry["setupCommands"] if not step.get("ignoreFailures")],
        }

    def _mixed(self, target: TargetSettings) -> Entry | None:
        entry = self._python(target)
        own = {"type": "devenv"} if self.mixed_comes_first else {"type": "devenv", "debugger": "gdb"}
        return entry and {key: value for key, value in entry.items() if key != "justMyCode"} | own

    def _msdebug(self, target: TargetSettings) -> Entry:
        program, *args = self._executable(target)
        return {
            "type": "msdebug-mi",
            "request": "launch",
            "target": program,
            "targetArgs": args,
            "cwd": _from(WORKSPACE, target.cwd),
            "environment": [{"name": name, "value": value} for name, value in self._variables(target).items()],
            "msdebugMiPath": self.tools.debugger("msdebug") + "-mi",
        }

    def simulated(self, name: str, target: TargetSettings, packages: Collection[str]) -> Iterator[Entry]:
        """An entry for each simulator that the environment has. Its name says that it is not the device."""
        for package, variables in self.plan.settings.debug.simulators.items():
            entry = self.launch(name, target.model_copy(update={"env": {**target.env, **variables}}), "debugpy")
            if entry and package in packages:
                yield entry | {"name": f"{PREFIX}{name} ({package} simulator, not the device)"}

    def _lldb(self, target: TargetSettings) -> Entry:
        program, *args = self._executable(target)
        return {
            "type": "lldb-dap",
            "request": "launch",
            "program": program,
            "args": args,
            "cwd": _from(WORKSPACE, target.cwd),
            "env": self._variables(target),
            # A container's seccomp profile forbids it, and lldb then does not start.
            "disableASLR": False,
            **self._lldb_keys(),
        }

    def _lldb_keys(self) -> Entry:
        return {
            "debugAdapterExecutable": self.tools.lldb,
            "initCommands": [
                "settings set target.process.stop-on-exec false",
                # Unlike gdb, lldb compares paths as text. An older one lacks this setting, hence the `?`.
                "?settings set target.source-realpath-prefixes /",
                f'?command script import "{self.tools.gdb_init}"',
                *(f"?{command}" for command in self.printer_commands),
                f"process handle --stop false --notify false --pass true {_PASSED_SIGNALS}",
                *self.plan.settings.debug.lldb_commands,
            ],
        }

    def _gdb(self, debugger: str) -> Entry:
        commands = [f"handle {_PASSED_SIGNALS} nostop noprint pass", *self.plan.settings.debug.gdb_commands]
        return {
            "MIMode": "gdb",
            "miDebuggerPath": self.tools.debugger(debugger),
            "setupCommands": [
                # The printers need a gdb with Python, and breakpoints do not.
                {"text": "-enable-pretty-printing", "ignoreFailures": True},
                {"text": f"source {self.tools.gdb_init}", "ignoreFailures": True},
                *({"text": command, "ignoreFailures": True} for command in self.printer_commands),
                *({"text": command} for command in commands),
            ],
        }

    def _python(self, target: TargetSettings) -> Entry | None:
        command = self._as_python(target)
        if command is None:
            return None
        cwd = _from(WORKSPACE, target.cwd)
        return {
            "type": "debugpy",
            "request": "launch",
            "python": self._interpreter(command, target),
            **({"pythonArgs": list(command.flags)} if command.flags else {}),
            command.kind: _from(cwd, command.subject) if command.kind == "program" else command.subject,
            "args": list(command.args),
            "cwd": cwd,
            "env": self._variables(target),
            "console": "integratedTerminal",
            "justMyCode": False,
        }

    def _as_python(self, target: TargetSettings) -> PythonCommand | None:
        first, *rest = target.command
        if self.tools.scripts and any(first in project.metadata.scripts for project in self.plan.projects):
            return PythonCommand(None, (), "program", f"{self.tools.scripts}/{first}", tuple(rest))
        return as_python(target.command)

    def _interpreter(self, command: PythonCommand, target: TargetSettings) -> str:
        named = command.interpreter or self.tools.python
        return _from(_from(WORKSPACE, target.cwd), named) if "/" in named else named

    def _executable(self, target: TargetSettings) -> tuple[str, ...]:
        """cppdbg needs a binary, by its path. `env` finds any other program, and gdb follows it there."""
        python = self._as_python(target)
        first, *args = (self._interpreter(python, target), *python.arguments) if python else target.command
        if "/" in first and not self._is_script(target):
            return (_from(_from(WORKSPACE, target.cwd), first), *args)
        return ("/usr/bin/env", first, *args)

    def _is_script(self, target: TargetSettings) -> bool:
        if "/" not in target.command[0]:
            return False
        cwd, program = (text.replace(WORKSPACE, str(self.plan.root)) for text in (target.cwd, target.command[0]))
        try:
            with (self.plan.root / cwd / program).open("rb") as stream:
                return stream.read(2) == b"#!"
        except OSError:
            return False

    def _variables(self, target: TargetSettings) -> dict[str, str]:
        variables = {"PATH": "${env:PATH}"}
        for layer in ({"PATH": self.tools.path}, self.plan.settings.env, target.env):
            # A layer's PATH extends the one before it, as it does under `devenv run`.
            path = layer.get("PATH", "${env:PATH}").replace("${env:PATH}", variables["PATH"])
            variables = {**variables, **layer, "PATH": path}
        return variables


def _from(folder: str, path: str) -> str:
    if path.startswith(("/", "${")):
        return path
    return folder if posixpath.normpath(path) == "." else f"{folder}/{posixpath.normpath(path)}"

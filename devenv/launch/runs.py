"""What a target runs, under a native debugger and under a Python one. Every editor's entries are rendered from this.

A target's run holds `${...}` variables and no path of this machine, so that the rendered files can be committed.
"""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from devenv import preload
from devenv.config.model import TargetSettings
from devenv.config.plan import Plan
from devenv.config.variables import WORKSPACE
from devenv.launch.command import PythonCommand, SubjectKind, as_python
from devenv.launch.tools import INHERITED_PATH, STATE_FOLDER, Tools, resolve_path

CURRENT_FILE = "current file"
_SHEBANG = b"#!"


@dataclass(frozen=True)
class NativeRun:
    """A target as a native debugger starts it. `program` is the path of a binary."""

    program: str
    args: tuple[str, ...]
    cwd: str
    # Added to the editor's environment.
    env: Mapping[str, str]

    def with_command_expanded(self, expand: Callable[[str], str]) -> "NativeRun":
        """A copy with `expand` applied to the command's words and to the folder."""
        return NativeRun(expand(self.program), tuple(map(expand, self.args)), expand(self.cwd), self.env)


@dataclass(frozen=True)
class PythonRun:
    """A target as a Python debugger starts it."""

    interpreter: str
    flags: tuple[str, ...]
    kind: SubjectKind
    # The script's path, the module's name or the code.
    subject: str
    args: tuple[str, ...]
    cwd: str
    # Added to the editor's environment.
    env: Mapping[str, str]

    def with_command_expanded(self, expand: Callable[[str], str]) -> "PythonRun":
        """A copy with `expand` applied to the command's words and to the folder."""
        return PythonRun(
            interpreter=expand(self.interpreter),
            flags=tuple(map(expand, self.flags)),
            kind=self.kind,
            subject=expand(self.subject),
            args=tuple(map(expand, self.args)),
            cwd=expand(self.cwd),
            env=self.env,
        )


Run = TypeVar("Run", NativeRun, PythonRun)


def editor_targets(plan: Plan, packages: Collection[str]) -> dict[str, TargetSettings]:
    """The targets that editors get entries for. `packages` are those that the environment has."""
    pytest = ["pytest"]
    if "pytest-cov" in packages:
        # pytest-cov takes the trace hook that debugpy needs.
        pytest.append("--no-cov")
    general = {
        CURRENT_FILE: TargetSettings(command=("python", "${file}")),
        "pytest": TargetSettings(command=tuple(pytest)),
    }
    # The settings' targets are listed first, and a target of the plan's wins over a general one of the same name.
    return {**plan.settings.targets, **general, **plan.targets}


@dataclass(frozen=True)
class TargetResolver:
    """Works out the program, arguments, folder and environment variables of a workspace's targets."""

    root: Path
    # The `[env]` table of the settings.
    shared_env: Mapping[str, str]
    # The names of the projects' console scripts that are installed in `tools.scripts`.
    console_scripts: Collection[str]
    tools: Tools
    # Whether programs get the sanitizers' libraries, which are in the state folder.
    is_sanitized: bool = False

    @classmethod
    def for_plan(cls, plan: Plan, tools: Tools) -> "TargetResolver":
        console_scripts: set[str] = set()
        if tools.scripts:
            console_scripts = {name for project in plan.projects for name in project.metadata.scripts}
        is_sanitized = plan.settings.build.sanitize and tools.scripts is not None
        return cls(plan.root, plan.settings.env, console_scripts, tools, is_sanitized)

    def native(self, target: TargetSettings) -> NativeRun:
        """The target under a native debugger."""
        cwd = resolve_path(WORKSPACE, target.cwd)
        if command := self._python_command(target):
            program, args = self._interpreter(command, cwd), command.arguments
        else:
            program, args = target.command[0], tuple(target.command[1:])
        if "/" in program and not self._starts_with_script(target):
            return NativeRun(resolve_path(cwd, program), args, cwd, self._env(target))
        # cppdbg needs a binary, by its path. `env` finds any other program, and gdb follows it there.
        return NativeRun("/usr/bin/env", (program, *args), cwd, self._env(target))

    def python(self, target: TargetSettings) -> PythonRun | None:
        """The target under a Python debugger, or None if it names no Python script, module or code."""
        command = self._python_command(target)
        if command is None:
            return None
        cwd = resolve_path(WORKSPACE, target.cwd)
        return PythonRun(
            interpreter=self._interpreter(command, cwd),
            flags=command.flags,
            kind=command.kind,
            subject=resolve_path(cwd, command.subject) if command.kind == "program" else command.subject,
            args=command.args,
            cwd=cwd,
            env=self._env(target),
        )

    def _python_command(self, target: TargetSettings) -> PythonCommand | None:
        first, *rest = target.command
        if first in self.console_scripts:
            return PythonCommand(None, (), "program", f"{self.tools.scripts}/{first}", tuple(rest))
        return as_python(target.command)

    def _interpreter(self, command: PythonCommand, cwd: str) -> str:
        interpreter = command.interpreter or self.tools.python
        return resolve_path(cwd, interpreter) if "/" in interpreter else interpreter

    def _starts_with_script(self, target: TargetSettings) -> bool:
        """Whether the command's first word is the path of a file that begins with `#!`."""
        if "/" not in target.command[0]:
            return False
        cwd = target.cwd.replace(WORKSPACE, str(self.root))
        program = target.command[0].replace(WORKSPACE, str(self.root))
        try:
            with (self.root / cwd / program).open("rb") as stream:
                return stream.read(len(_SHEBANG)) == _SHEBANG
        except OSError as error:
            logging.getLogger(__name__).debug("taking %s for a binary: %s", program, error)
            return False

    def _env(self, target: TargetSettings) -> dict[str, str]:
        env = {"PATH": self.tools.path}
        for layer in (self.shared_env, target.env):
            # A layer's PATH extends the one before it, as it does under `devenv run`.
            path = layer.get("PATH", INHERITED_PATH).replace(INHERITED_PATH, env["PATH"])
            env = {**env, **layer, "PATH": path}
        if self.is_sanitized:
            return preload.add_to_entry(env, f"{STATE_FOLDER}/{preload.FOLDER}")
        return env

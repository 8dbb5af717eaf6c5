"""Reads a workspace's targets from `targets.json`, and builds the workspace."""

from __future__ import annotations

import json
import os
import re
import subprocess
from typing import Any, NamedTuple

# `$$` is a dollar sign. The variables are `${root}`, `${basename}` and `${env:NAME}`.
_VARIABLE = re.compile(r"\$\$|\$\{([^{}]*)\}")


class CommandError(Exception):
    """One of devenv's commands has failed. The message is for the user."""


class PromptTarget(NamedTuple):
    """A program to debug."""

    program: str
    args: list[str]
    cwd: str
    # Added to the debugger's environment.
    env: dict[str, str]


class PromptWorkspace:
    """The content of `targets.json` in `folder`, with its variables filled in."""

    def __init__(self, folder: str) -> None:
        self.root = os.path.dirname(folder)
        self.host_env = dict(os.environ)
        with open(os.path.join(folder, "targets.json"), encoding="utf-8") as stream:
            content = json.load(stream)
        self.targets = {name: self._target(keys) for name, keys in content["targets"].items()}
        self.gdb_commands = [self._expand(command) for command in content["gdb_commands"]]
        self.printer_commands = [self._expand(command) for command in content["printer_commands"]]
        self.printers_script = self._expand(content["printers_script"])
        self._devenv = self._expand(content["devenv"])

    @property
    def first_target(self) -> str:
        return next(iter(self.targets), "")

    def prepare(self, name: str) -> PromptTarget:
        """The target with this name. If its program does not exist yet, the workspace is built first."""
        if name not in self.targets:
            raise CommandError(f"choose a target: {', '.join(self.targets)}")
        target = self.targets[name]
        if not os.path.exists(target.program):
            self.build()
        return target

    def build(self) -> None:
        """Runs `devenv build`."""
        if not os.path.exists(self._devenv):
            raise CommandError(f"{self.root} has no environment; run `devenv up`")
        if subprocess.call([self._devenv, "build"], cwd=self.root, stdin=subprocess.DEVNULL):
            raise CommandError("`devenv build` failed")

    def _target(self, keys: dict[str, Any]) -> PromptTarget:
        return PromptTarget(
            program=self._expand(keys["program"]),
            args=[self._expand(word) for word in keys["args"]],
            cwd=self._expand(keys["cwd"]),
            env={name: self._expand(value) for name, value in keys["env"].items()},
        )

    def _expand(self, text: str) -> str:
        return _VARIABLE.sub(self._value, text)

    def _value(self, match: re.Match[str]) -> str:
        name = match[1]
        if name is None:
            return "$"
        if name == "root":
            return self.root
        if name == "basename":
            return os.path.basename(self.root)
        return self.host_env.get(name.partition(":")[2], "")

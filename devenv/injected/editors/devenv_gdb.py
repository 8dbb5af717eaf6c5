"""gdb's commands `devenv-target` and `devenv-build`. `gdbinit.py` loads this."""

from __future__ import annotations

import importlib
import re
import shlex
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .devenv_targets import CommandError, PromptWorkspace
else:
    from devenv_targets import CommandError, PromptWorkspace

gdb: Any = importlib.import_module("gdb")


class _Command(gdb.Command):  # type: ignore[misc]
    """A command that calls `action` with its argument, and completes that to a target's name."""

    def __init__(self, name: str, summary: str, action: Callable[[str], None], targets: Collection[str]) -> None:
        # gdb takes the command's help from here.
        self.__doc__ = summary
        self._action = action
        self._targets = targets
        super().__init__(name, gdb.COMMAND_RUNNING)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            self._action(argument.strip())
        except (CommandError, gdb.error) as error:
            raise gdb.GdbError(str(error)) from None

    def complete(self, text: str, word: str | None) -> list[str]:
        # gdb replaces only the last word, and a target's name may have several.
        start = len(text) - len(word or "")
        return [name[start:] for name in self._targets if name.startswith(text)]


class _TargetSelector:
    """Sets gdb up for one target after another."""

    def __init__(self, workspace: PromptWorkspace) -> None:
        self._workspace = workspace
        # The environment variables that any target has set. The next target gets the host's values back.
        self._changed: set[str] = set()

    def select(self, name: str) -> None:
        target = self._workspace.prepare(name)
        _execute("file " + re.sub(r"""[\s\\'"]""", r"\\\g<0>", target.program))
        _execute(f"set cwd {target.cwd}")
        if _takes_any_text():
            gdb.selected_inferior().arguments = target.args
        else:
            _execute("set args " + " ".join(map(shlex.quote, target.args)))
        self._changed.update(target.env)
        env = {**self._workspace.host_env, **target.env}
        for variable in self._changed:
            _set_env(variable, env.get(variable))
        print(f"devenv: the target is `{name}`")


def _takes_any_text() -> bool:
    """Whether inferiors have `arguments` and `set_env`, which need no quoting. gdb 14 added them."""
    return hasattr(gdb.selected_inferior(), "set_env")


def _execute(command: str) -> None:
    if "\n" in command:
        raise CommandError(f"this gdb cannot take a line break in: {command}")
    gdb.execute(command)


def _set_env(name: str, value: str | None) -> None:
    if value is None:
        _execute(f"unset environment {name}")
    elif _takes_any_text():
        gdb.selected_inferior().set_env(name, value)
    else:
        _execute(f"set environment {name}={value}")


def _build_before(command: str) -> None:
    """Makes a command build first, unless the user has a hook of their own for it."""
    try:
        gdb.execute(f"help hook-{command}", to_string=True)
    except gdb.error:
        gdb.execute(f"define hook-{command}\ndevenv-build\nend")


def install(folder: str) -> None:
    """Defines the commands for the `targets.json` in `folder`, and selects the first target."""
    workspace = PromptWorkspace(folder)
    summary = "Set the program, arguments, folder and environment variables of a target."
    _Command("devenv-target", summary, _TargetSelector(workspace).select, workspace.targets)
    _Command("devenv-build", "Rebuild what has changed.", lambda argument: workspace.build(), ())
    _build_before("run")
    _build_before("start")
    for command in ("set breakpoint pending on", *workspace.gdb_commands, f"devenv-target {workspace.first_target}"):
        try:
            gdb.execute(command)
        except gdb.error as error:
            gdb.write(f"devenv: `{command}` failed: {error}\n", gdb.STDERR)

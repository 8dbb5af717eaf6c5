"""Makes the launch for `verify --launch`, from one entry of launch.json or from two that work together."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devenv.errors import UsageError
from devenv.launch import attach, pairing
from devenv.launch.entry import Launch
from devenv.verify import check_loop
from devenv.verify.launcher import Launcher


@dataclass(frozen=True)
class EntryChoice:
    """An entry or a compound by its name, with what the command line adds to it."""

    name: str
    # The file that `${file}` stands for.
    open_file: Path | None
    # Makes the debugpy launch of the command or the target, if the command line gives one.
    given_program: Callable[[], Launch] | None = None

    def launch(self, launcher: Launcher, timeout: float, *, is_python: bool) -> Launch:
        """The launch whose debugger stops in Python, or the one whose debugger stops in native code."""
        selection = pairing.select(launcher.plan.root, self.name, is_python=is_python)
        entry = selection.entry
        if self.given_program and (selection.program or not pairing.is_attach(entry)):
            message = f"both --launch and a command or --target are given, and `{self.name}` says what runs"
            raise UsageError(message, hint="keep one; only an `attach` entry takes a program")
        if not pairing.is_attach(entry):
            return launcher.for_entry(entry, self.open_file)

        attach.require_checkable(entry, is_given_the_id=selection.is_automatic)
        python = self._program(launcher, selection)
        native = attach.launch(entry, launcher.context_of(entry, self.open_file), python)
        if not selection.is_automatic:
            if not is_python:
                launcher.progress.note(_how_to_attach(native, python))
            return native
        if not is_python:
            return dataclasses.replace(native, name=self.name)
        if failure := check_loop.failure_to_start(native, timeout):
            message = f"`{self.name}` ends its Python session, since `{native.name}` cannot attach: {failure}"
            raise UsageError(message, hint=f"fix `{native.name}`")
        return dataclasses.replace(python, name=self.name)

    def _program(self, launcher: Launcher, selection: pairing.Selection) -> Launch:
        if self.given_program:
            return self.given_program()
        entry = selection.program or pairing.program_for(launcher.plan.root, selection.entry)
        return launcher.for_entry(entry, self.open_file)


def _how_to_attach(native: Launch, python: Launch) -> str:
    program = f"`{python.name}`" if python.is_in_editor else "the program"
    note = f"`{native.name}` attaches to {program} before its first line"
    if python.options.get("stopOnEntry"):
        return note
    return f"{note}; in the editor, hold it there with `stopOnEntry` or a Python breakpoint while you pick it"

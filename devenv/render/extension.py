"""Packs the VS Code extension and offers it. In a dev container it also installs it."""

import shlex
import shutil
from pathlib import Path

from devenv import __version__, process
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import display_path, write_atomic
from devenv.progress import Progress
from devenv.render import editors, vsix

_EDITOR_COMMANDS = ("code", "codium", "code-server", "cursor")
_EXTENSION_FOLDERS = (".vscode*/extensions", ".cursor*/extensions", ".local/share/code-server/extensions")


def _is_installed() -> bool:
    return any(any(Path.home().glob(f"{folder}/{vsix.IDENTITY}-{__version__}*")) for folder in _EXTENSION_FOLDERS)


def offer(plan: Plan, environment: Environment, cwd: Path, progress: Progress) -> None:
    """Write the extension into the state folder, and say how to install it from `cwd` unless the editor has it."""
    path = environment.state / vsix.NAME
    is_new = write_atomic(path, vsix.pack())
    if "vscode" not in editors.chosen(plan) or _is_installed():
        return
    editor = next(filter(shutil.which, _EDITOR_COMMANDS), None)
    if editor and environment.kind.holds_editor and environment.kind.uses_lock:
        if process.ask(process.Command((editor, "--install-extension", path))).ok:
            progress.note("installed the VS Code extension")
    elif is_new or editor:
        command = shlex.join((editor or "code", "--install-extension", display_path(path, cwd)))
        progress.note(f"to step from Python into C++ in VS Code, run `{command}`")

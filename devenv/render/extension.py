"""The VS Code extension: `up` packs it and offers it, and in a dev container also installs it."""

import shlex
import shutil
from pathlib import Path

from devenv import __version__, process
from devenv.files import display_path, write_atomic
from devenv.render import editors, vsix
from devenv.runtimes.choice import Session

_EDITORS = ("code", "codium", "code-server", "cursor")
_FOLDERS = (".vscode*/extensions", ".cursor*/extensions", ".local/share/code-server/extensions")


def _is_installed() -> bool:
    return any(any(Path.home().glob(f"{folder}/{vsix.IDENTITY}-{__version__}*")) for folder in _FOLDERS)


def offer(session: Session) -> None:
    path = session.environment.state / vsix.NAME
    is_new = write_atomic(path, vsix.pack())
    if "vscode" not in editors.chosen(session.plan) or _is_installed():
        return
    editor = next(filter(shutil.which, _EDITORS), None)
    if editor and session.place == "devcontainer":
        if process.ask(process.Command((editor, "--install-extension", path))).ok:
            session.progress.note("installed the VS Code extension")
    elif is_new or editor:
        command = shlex.join((editor or "code", "--install-extension", display_path(path, session.cwd)))
        session.progress.note(f"to step from Python into C++ in VS Code, run `{command}`")

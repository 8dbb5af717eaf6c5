"""Packs the VS Code extension and offers it. In a dev container it also installs it."""

import shlex
import shutil
from pathlib import Path

from devenv import __version__, process
from devenv.config.debuggers import DEBUGGERS
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import display_path, write_atomic
from devenv.progress import Progress
from devenv.render import editors, vsix

INTO_HOME = "move the workspace into the home folder, or open it in the dev container"
_EDITOR_COMMANDS = ("code", "codium", "code-server", "cursor")
_EXTENSION_FOLDERS = (".vscode*/extensions", ".cursor*/extensions", ".local/share/code-server/extensions")
# The folders in which VS Code, its forks and Codespaces keep their server and its extensions, and the program in each.
_SERVER_FOLDERS = (".vscode*-server*", ".vscodium-server*", ".cursor-server", ".vscode-remote")
_SERVER_PROGRAMS = ("bin/*/bin/*-server*", "cli/servers/*/server/bin/*-server*")


def _has_extension(folder: Path) -> bool:
    return any(folder.glob(f"{vsix.IDENTITY}-{__version__}*"))


def _is_installed() -> bool:
    return any(_has_extension(folder) for pattern in _EXTENSION_FOLDERS for folder in Path.home().glob(pattern))


def _servers() -> dict[Path, Path]:
    """The newest program of each editor's server in the home folder, by the folder of its extensions."""
    servers = {}
    for home in (folder for pattern in _SERVER_FOLDERS for folder in Path.home().glob(pattern)):
        if programs := [program for pattern in _SERVER_PROGRAMS for program in home.glob(pattern)]:
            servers[home / "extensions"] = max(programs, key=lambda program: program.stat().st_mtime)
    return servers


def offer(plan: Plan, environment: Environment, cwd: Path, progress: Progress) -> None:
    """Write the extension into the state folder, and say how to install it from `cwd` unless the editor has it."""
    path = environment.state / vsix.NAME
    is_new = write_atomic(path, vsix.pack())
    if "vscode" not in editors.chosen(plan):
        return
    if problem := outside_home(plan, environment):
        progress.warn(f"{problem}; {INTO_HOME}")
    may_install = environment.kind.holds_editor and environment.kind.uses_lock
    # A dev container's commands run before the editor has put `code` on PATH, but after it has unpacked its server.
    if may_install and (servers := _servers()):
        for folder, program in servers.items():
            if is_new or not _has_extension(folder):
                _install((program, "--extensions-dir", folder), path, progress)
        return
    if _is_installed():
        return
    editor = next(filter(shutil.which, _EDITOR_COMMANDS), None)
    if editor and may_install:
        _install((editor,), path, progress)
    elif is_new or editor:
        command = shlex.join((editor or "code", "--install-extension", display_path(path, cwd)))
        progress.note(f"to step from Python into C++ in VS Code, run `{command}`")


def _install(editor: tuple[str | Path, ...], path: Path, progress: Progress) -> None:
    answer = process.ask(process.Command((*editor, "--install-extension", path, "--force")))
    if answer.ok:
        progress.note("installed the VS Code extension")
    else:
        command = shlex.join(("code", "--install-extension", str(path)))
        progress.warn(f"the VS Code extension was not installed: {answer.tail(1)}; in its terminal, run `{command}`")


def outside_home(plan: Plan, environment: Environment) -> str | None:
    """The problem, if the native debugger's own extension would refuse this workspace for where it is."""
    debugger, home = DEBUGGERS[plan.settings.debug.native], Path.home()
    if not debugger.editor_needs_home or environment.kind.is_forwarded or home == Path("/root"):
        return None
    if plan.root.is_relative_to(home.resolve()):
        return None
    return f"{debugger.name}'s VS Code extension refuses a program outside {home}, so the `(native)` entries fail there"

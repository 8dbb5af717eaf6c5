"""The extension's installation in a dev container, by VS Code's real server, which code-server contains."""

import subprocess

import pytest

from devenv.config import runtimes
from devenv.config.plan import load_plan
from devenv.config.workspace import Environment
from devenv.render import extension, vsix
from tests.support import Warnings, Workspace, conda_tools

SERVER = "bin/0123abc/bin/code-server"


def install_server(folder, prefix, seen_as=None):
    """Lay the server out as VS Code does in `~/.vscode-server`. `seen_as` is the prefix's path where it will run."""
    main = next(prefix.rglob("vscode/out/server-main.js")).relative_to(prefix)
    at = seen_as or prefix
    script = f'#!/bin/sh\nexec {at}/bin/node {at}/{main} --server-data-dir "$HOME/.vscode-server" "$@"\n'
    program = Workspace(folder).write(SERVER, script)
    program.chmod(0o755)
    return program


def offer(workspace, kind):
    warnings = Warnings()
    environment = Environment(workspace.root, f"native-debug-{kind}")
    extension.offer(load_plan(workspace.root), environment, workspace.root, warnings)
    return warnings


def test_a_dev_container_installs_it_before_code_is_on_path(calc, tmp_path, monkeypatch):
    server = install_server(tmp_path / ".vscode-server", conda_tools("code-server", folder=tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))

    def installed():
        return subprocess.run([server, "--list-extensions"], capture_output=True, text=True, check=True).stdout.split()

    offer(calc, runtimes.LOCAL.name)
    assert installed() == []
    assert offer(calc, "devcontainer") == []
    assert installed() == [vsix.IDENTITY]


@pytest.mark.parametrize(
    "program", [f".vscode-server/{SERVER}", ".cursor-server/cli/servers/a/server/bin/cursor-server"]
)
def test_a_failed_installation_is_reported(calc, tmp_path, monkeypatch, program):
    Workspace(tmp_path).write(program, "#!/bin/sh\necho the disk is full >&2\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    (warning,) = offer(calc, "devcontainer")
    assert "the disk is full" in warning

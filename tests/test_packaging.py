"""devenv installed outside its checkout, where the profiles and templates must come from the package."""

import shutil
import subprocess
import sys

import pytest
import uv

from tests.support import REPOSITORY, Workspace


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_devenv_proves_a_breakpoint(tmp_path, source):
    copy = tmp_path / "copy"
    leftovers = shutil.ignore_patterns(".venv", ".git", ".*_cache", ".devenv-state", "__pycache__")
    shutil.copytree(REPOSITORY, copy, ignore=leftovers)
    if source == "wheel":
        run(uv.find_uv_bin(), "build", "--out-dir", tmp_path / "dist", cwd=copy)
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm t"):
            run("git", *command.split(), cwd=copy)
        package = f"git+{copy.as_uri()}"
    tool = tmp_path / "tool"
    run(uv.find_uv_bin(), "venv", "--python", sys.executable, tool)
    # The constraints pin this install, and they may be newer than the tests' cut-off time.
    pinned = ("--constraints", REPOSITORY / "scripts/constraints.txt", "--exclude-newer", "false")
    run(uv.find_uv_bin(), "pip", "install", "--python", tool, *pinned, package, cwd=tmp_path)
    shutil.rmtree(copy)
    workspace = Workspace.of("calc", tmp_path / "calc", program=str(tool / "bin/devenv-debug"))
    assert workspace.report("up")["ok"]
    # The installed devenv and the checkout must pack the same wheel for the image.
    Workspace(workspace.root).devenv("render", "--check")
    assert workspace.devenv("help", "settings").stdout == (REPOSITORY / "docs/settings.md").read_text()

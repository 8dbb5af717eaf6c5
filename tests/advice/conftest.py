"""Runs a check that fails, does what its first fix says, and runs the check again."""

import json
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass

import pytest

from tests.support import Workspace, codes

DEBUG = ("-O0", "-g")
CALL = "import plain\nprint(plain.scale(21))\n"
PURE = "def scale(n):\n    doubled = n * 2\n    total = doubled + 1\n    return total\n"


def quoted(fix):
    """The parts of a fix that are meant to be typed."""
    return re.findall("`([^`]*)`", fix)


@dataclass
class User:
    """Someone with one check, who changes it and the workspace as they are told."""

    workspace: Workspace
    at: str = "src/plain.c:6"
    expect: str = "doubled=42"
    options: tuple = ()
    subject: tuple = ("--", "python", "main.py")

    def check(self):
        return self.workspace.check(self.at, "--expect", self.expect, *self.options, *self.subject)

    def is_told(self, cause, verdict="missed", *, detail=""):
        """Runs the check, which must fail for this cause. Returns the fix."""
        check = self.check()
        assert (check["verdict"], codes(check)[:1]) == (verdict, [cause]), check
        assert detail in check["causes"][0]["detail"]
        return check["causes"][0]["fix"]

    def gets_a_hit(self):
        check = self.check()
        assert check["verdict"] == "hit", check

    def types(self, command):
        done = subprocess.run(
            command, shell=True, cwd=self.workspace.root, env=self.workspace.environ, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"

    def compiles(self, flags, **options):
        self.workspace.compile(*shlex.split(flags), **options)

    def sets(self, assignments):
        self.workspace.env |= dict(word.split("=", 1) for word in shlex.split(assignments))

    def passes(self, options):
        words = shlex.split(options)
        if words[0] == "--break":
            self.at = words[1]
        else:
            self.options += tuple(words)

    def writes_entry(self, **keys):
        entry = {"name": "mine", "request": "launch", "cwd": "${workspaceFolder}", **keys}
        self.workspace.write(".vscode/launch.json", json.dumps({"configurations": [entry]}))
        self.subject = ("--launch", "mine")


@pytest.fixture
def user(bare):
    return User(bare)


@pytest.fixture
def python(toolchain):
    return str(toolchain / "bin/python")


@pytest.fixture
def install(bare, python, tmp_path):
    """Installs Python packages where the workspace's programs find them."""

    def install(*packages, python=python):
        folder = tmp_path / "packages"
        command = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", python, "--target", folder]
        subprocess.run([*command, *packages], check=True)
        bare.env["PYTHONPATH"] = os.fspath(folder)

    return install

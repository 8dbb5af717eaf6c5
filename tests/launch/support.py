"""Writes launch.json for the tests of `verify --launch`."""

import json
import shutil

AT = ("src/plain.c:6", "--expect", "doubled=42")


def write(workspace, *entries, **more):
    workspace.write(".vscode/launch.json", json.dumps({"configurations": entries, **more}))


def python_of(workspace):
    return shutil.which("python", path=workspace.env["PATH"])


def cppdbg(workspace):
    return {"name": "mine", "type": "cppdbg", "program": python_of(workspace), "cwd": "${workspaceFolder}"}


def check(workspace, name, *args):
    return workspace.check(*AT, "--launch", name, *args)


def refusal(workspace, name, *args, at="src/plain.c:6"):
    """The error, on one line."""
    return " ".join(workspace.devenv("verify", "--break", at, "--launch", name, *args, status=2).stderr.split())

"""A workspace that the first release made still works. That release is run from the repository's history."""

import json
import re
import subprocess
import sys

import pytest

from devenv.launch import read
from devenv.launch.context import LaunchContext
from tests.support import REPOSITORY, Workspace

RELEASE = "0f5131e"
MAIN = "import sys; sys.path.insert(0, sys.argv.pop(1)); from devenv.entry import main; main()"
SETTINGS = """targets.demo.command = 'python main.py'
checks = [{at = 'src/scale.cpp:/return total/', expect = {total = 43}}]
"""


@pytest.fixture
def released(tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=REPOSITORY, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASE}")
    (tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], cwd=tmp_path / "release", input=archive.stdout, check=True)
    return {"prefix": (sys.executable, "-c", MAIN), "program": str(tmp_path / "release")}


def host_variables(text):
    return set(re.findall(r"localEnv:(\w+)", text))


def test_its_lock_state_entries_and_dev_container_keep_working(released, calc):
    calc.write("devenv.toml", SETTINGS)
    old = Workspace(calc.root, **released)
    assert old.report("up")["ok"]
    old.devenv("run", "--", "true")
    (record,) = calc.root.glob(".devenv-state/envs/*/records/build.json")
    assert "inputs" not in json.loads(record.read_text())
    lock, entries = calc.read("devenv.toml.lock"), read.entries(calc.root)
    container = calc.read(".devcontainer/native-debug/devcontainer.json")

    assert calc.python("import calc; print(calc.answer(21))") == "43"
    assert calc.report("verify")["ok"]
    calc.edit("src/scale.h", "FACTOR 2", "FACTOR 3")
    assert calc.report("verify", status=1)["checks"][0]["verdict"] == "stale"
    calc.edit("src/scale.h", "FACTOR 3", "FACTOR 2")

    assert calc.report("up", "--locked")["ok"]
    assert calc.read("devenv.toml.lock") == lock
    # The entries are now listed under short names, and their released names still lead to them.
    listed = json.loads(calc.read(".vscode/launch.json"))["configurations"]
    assert [name for entry in listed if (name := f"devenv: {entry['name']}") in entries] == list(entries)
    # cppdbg's arguments are now written for the shell that they go through, and give the same launch.
    rendered = read.entries(calc.root)
    context = LaunchContext(calc.root, {}, "python", editor={"file": "/a.py"})
    for name, entry in entries.items():
        assert entry == rendered[name] or read.launch(entry, context) == read.launch(rendered[name], context)
    for name in ("devenv: demo (native)", "demo (native)"):
        assert calc.check("PyInit__calc", "--launch", name)["verdict"] == "hit"
    # The dev container still takes each of the host's variables that it took, some by another way.
    before, now = json.loads(container), json.loads(calc.read(".devcontainer/native-debug/devcontainer.json"))
    assert host_variables(json.dumps(before["build"])) <= host_variables(json.dumps(now["build"]))
    del before["build"], now["build"]
    for name, value in before.pop("remoteEnv").items():
        assert now["remoteEnv"].get(name) == value or value in now["containerEnv"]["DEVENV_DEBUG_HOST_PROXIES"]
    del now["remoteEnv"], now["containerEnv"]["DEVENV_DEBUG_HOST_PROXIES"]
    assert now == before | {"remoteUser": "${localEnv:DEVENV_DEBUG_CONTAINER_USER:dev}"}
    assert all(stage["current"] for stage in calc.report("status")["stages"].values())
    calc.devenv("clean")
    assert not (calc.root / ".devenv-state").exists()
    assert not list(calc.root.rglob("*.so"))

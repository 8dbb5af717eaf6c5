"""The sanitizers and a requirement's debug build, in a container."""

import json
import re

import pytest

from tests.container.conftest import give_away, users_workspace

SOURCES = ".devenv-state/envs/asan-debug-container/sources/ujson"
LOADS = ("--", "python", "-c", "import ujson; ujson.loads('[21]')")


@pytest.mark.slow
def test_a_container_has_the_sanitizers_and_remembers_a_debug_dependency(client, tmp_path):
    with users_workspace("faults", tmp_path) as workspace:
        workspace.write("devenv.toml", 'toolchain.pip = ["ujson==5.10.0"]\ntargets.main.command = "python main.py 3"')
        give_away(tmp_path)
        workspace.devenv("up", "--profile", "asan-debug", "--runtime", "container", "--debug-dependency", "ujson")
        assert workspace.devenv("run", "--", "python", "main.py", "3").stdout == "7\n"
        assert "heap-buffer-overflow" in workspace.devenv("run", "--", "python", "main.py", "4", status=None).stderr

        # This is how the editor's entry starts gdb there.
        line = "gdb -batch -ex 'shell grep -c asan /proc/$PPID/maps' -ex run --args python main.py 4"
        debugged = workspace.devenv("run", "--", "sh", "-c", line, status=None).stdout
        assert debugged.startswith("0\n")
        assert "SIGABRT" in debugged
        entries = json.loads(re.sub(r"(?m)^\s*//.*", "", workspace.read(".vscode/launch.json")))["configurations"]
        environment = json.dumps([entry["environment"] for entry in entries if "pipeTransport" in entry])
        assert "LD_PRELOAD" in environment
        assert "${env:" not in environment

        assert "ujson is built in debug" in workspace.devenv("build").stderr
        assert workspace.check(f"{SOURCES}/lib/ultrajsondec.c:798", *LOADS)["verdict"] == "hit"
        workspace.devenv("up", "--no-debug-dependency", "ujson")
        assert workspace.check(f"{SOURCES}/lib/ultrajsondec.c:798", *LOADS)["verdict"] == "missed"

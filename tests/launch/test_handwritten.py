"""`verify --launch`, on entries of the user's own."""

import json
import shutil

import pytest

from tests.support import codes

AT = ("src/plain.c:6", "--expect", "doubled=42", "--launch", "mine")
ARGS = ["${workspaceFolder}${/}main.py", "${input:first}", "${config:my.second}"]
SCRIPT = (
    "import os, plain, sys\nplain.scale(sum(map(int, [*sys.argv[1:], os.environ['A'], os.environ['B']])))\nprint()\n"
)


def write(bare, *entries, **more):
    inputs = [{"id": "first", "type": "promptString", "default": "1"}]
    common = {"name": "mine", "cwd": "${workspaceFolder}"}
    text = json.dumps({"inputs": inputs, "configurations": [common | each for each in entries], **more})
    bare.write(".vscode/launch.json", "// mine\n" + text)


@pytest.fixture
def python(bare):
    bare.compile("-O0", "-g")
    bare.write("main.py", SCRIPT)
    bare.write("my.env", "# the entry sets A too\nA=100\nB=10\n")
    bare.write(".vscode/settings.json", '{"my.second": 2,}')
    return shutil.which("python", path=bare.env["PATH"])


def test_each_native_type(bare, python, debugger):
    common = {
        "request": "launch",
        "program": "/absent",
        "linux": {"program": python},
        "args": ARGS,
        "envFile": "my.env",
    }
    listed = [{"name": "A", "value": "8"}]
    cuda_gdb = bare.write("cuda-gdb", '#!/bin/sh\nexec gdb "$@"\n')
    cuda_gdb.chmod(0o755)
    # The file's A wins in the first two, and the entry's in CodeLLDB. lldb-dap reads no file.
    kinds = {
        "gdb": [
            ({"type": "cppdbg", "environment": listed}, "226"),
            ({"type": "cuda-gdb", "environment": listed, "debuggerPath": str(cuda_gdb)}, "226"),
        ],
        "lldb": [({"type": "lldb", "env": {"A": 8}}, "42"), ({"type": "lldb-dap", "env": ["A=8"]}, None)],
    }
    for keys, doubled in kinds[debugger]:
        write(bare, common | keys)
        check = bare.check("src/plain.c:6", "--print", "doubled", "--launch", "mine")
        assert (check["verdict"], check["values"].get("doubled")) == ("hit" if doubled else "missed", doubled)


def test_a_source_map_fixes_a_moved_checkout(bare, python, debugger):
    built = str(bare.root)
    bare.root = bare.root.rename(bare.root.with_name("moved"))
    entry = {"type": "cppdbg" if debugger == "gdb" else "lldb-dap", "program": python}
    entry["args"] = ["-c", "import plain; plain.scale(21)"]
    write(bare, entry)
    assert codes(bare.check(*AT)) == ["source-path-mismatch"]
    write(bare, entry | {"sourceFileMap" if debugger == "gdb" else "sourceMap": {built: "${workspaceFolder}"}})
    assert bare.check(*AT)["verdict"] == "hit"


def test_a_python_entry_takes_the_file_with_the_breakpoint_for_the_open_one(bare, python):
    bare.write(".env", "A=1\nB=2\n")
    bare.env["DEVENV_DEBUG_RUNTIME"] = None
    write(bare, {"type": "debugpy", "request": "launch", "program": "${file}"})
    assert bare.check("main.py:3", "--expect", "os.environ['B']='2'", "--launch", "mine")["verdict"] == "hit"
    assert not (bare.root / ".devenv-state").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"type": "node"}, "type `node`"),
        ({"type": None}, "type `None`"),
        ({"request": "atach"}, "did you mean `attach`"),
        ({"noDebug": True}, "noDebug"),
        ({"pipeTransport": {"pipeArgs": []}}, "`pipeTransport`"),
        ({"symbolLoadInfo": {"loadAll": False}}, "symbolLoadInfo"),
        ({"args": ["-c", "1\n2"]}, "line break"),
        ({"type": "cuda-gdb", "debuggerPath": "gdb"}, "not named cuda-gdb"),
        ({"type": "debugpy", "args": "*.txt"}, "the terminal's shell"),
        ({"MIMode": "lldb"}, "MIMode"),
        ({"program": "${workspaceFoldr}/a"}, "did you mean ${workspaceFolder}"),
        ({"program": "${command:cmake.launchTargetPath}"}, "${command:cmake.launchTargetPath}"),
        ({"program": "${nonsense}"}, "${nonsense}"),
        ({"program": "${file}"}, "--file PATH"),
        ({"cwd": ""}, "no `cwd`"),
        ({}, "on PATH"),
        ({"program": None}, "`program`"),
        ({"args": "'open"}, "`args`"),
        ({"envFile": "absent.env"}, "absent.env"),
        ({"type": "debugpy"}, "cannot stop in plain.c"),
        ({"name": "mind"}, "did you mean `mind`"),
    ],
)
def test_an_entry_that_cannot_be_checked_says_why(bare, keys, message):
    write(bare, {"type": "cppdbg", "program": "python", **keys})
    assert message in bare.devenv("verify", "--break", *AT, status=2).stderr


def test_with_no_settings_and_no_up_a_breakpoint_is_checked_with_the_tools_on_path(bare, python):
    bare.env["DEVENV_DEBUG_RUNTIME"] = None
    done = bare.devenv("verify", "--break", "src/plain.c:6", "--", "python", "-c", "import plain; plain.scale(1)")
    assert "runtime system" in done.stderr

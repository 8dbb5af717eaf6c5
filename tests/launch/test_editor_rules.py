"""Each extension's own rules for quoting, `envFile` and set-up commands, in what devenv writes and checks."""

import json
import os
import sys

import pytest

from devenv.config.model import TargetSettings
from devenv.config.plan import load_plan
from devenv.launch import quoting, read
from devenv.launch.context import LaunchContext
from devenv.launch.make import Entries
from tests.launch.support import check, cppdbg, python_of, refusal, write
from tests.mi import session
from tests.support import codes

WORDS = ["a b", 'print("hi", len("a b"))', "$HOME ${HOME} `x` \\", "*", "a;b", "it's", "", '"q"', "é", "1\n2\n", "~"]
FOLDER = """/it's "a" $(echo b)"""
SHOW = "import json, sys; json.dump(sys.argv[1:], open('seen.json', 'w'))"


@pytest.mark.parametrize(("name", "line_of"), [("gdb", quoting.cppdbg_line), ("cuda-gdb", quoting.nsight_line)])
def test_written_arguments_survive_the_extension_gdb_and_the_shell(bare, name, line_of):
    target = TargetSettings(command=["python", "-c", SHOW, *WORDS, "${$}{file}", "${workspaceFolder}/x"])
    entry = Entries(load_plan(bare.root)).launch("a", target, name)
    text = json.dumps(entry).replace("${workspaceFolder}", json.dumps(FOLDER)[1:-1]).replace("${file}", "no")
    entry = json.loads(text)
    with session(["gdb", "-nx", sys.executable], bare.environ, 60) as (gdb, stops):
        gdb.send(f"-environment-cd {bare.root}")
        for variable in entry["environment"]:
            gdb.send(f"set env {variable['name']} {variable['value']}")
        gdb.send(f"-exec-arguments {line_of(entry['args'])}")
        gdb.send("-exec-run")
        assert stops.take()["reason"] == "exited-normally"
    assert json.loads(bare.read("seen.json")) == [*WORDS, "${file}", f"{FOLDER}/x"]


@pytest.mark.parametrize("name", ["gdb", "cuda-gdb"])
def test_no_shell_reads_the_workspaces_path(tmp_path, name):
    root = tmp_path / FOLDER.lstrip("/")
    root.mkdir()
    target = TargetSettings(command=["python", "${workspaceFolder}/a.py", "-I${workspaceFolder}"])
    launch = read.launch(Entries(load_plan(root)).launch("a", target, name), LaunchContext(root, {}, "python"))
    assert (launch.args, launch.shell_args) == ((f"{root}/a.py", f"-I{root}"), None)


def test_cppdbgs_arguments_are_checked_as_the_shell_leaves_them(bare):
    bare.compile("-O0", "-g")
    entry = cppdbg(bare)
    code = 'import plain; plain.scale(len("a b") * 7)'
    write(bare, entry | {"args": ["-c", code]})
    assert "SyntaxError" in check(bare, "mine")["output"]
    write(bare, entry | {"args": quoting.ArgumentWriter().for_cppdbg(["-c", f"\n{code}"])})
    assert check(bare, "mine")["verdict"] == "hit"

    bare.write("sum.py", "import plain, sys\nplain.scale(int(sys.argv[1]) + int(input()))\n")
    bare.write("input.txt", "1\n")
    environment = [{"name": "N", "value": "20"}]
    write(bare, entry | {"args": ["su*.py", "$N", "<", "input.txt"], "environment": environment})
    assert check(bare, "mine")["verdict"] == "hit"


def test_the_open_file_is_given_with_a_flag(bare):
    bare.compile("-O0", "-g")
    bare.write("sub/other.py", "")
    write(bare, cppdbg(bare) | {"args": ["${relativeFile}"]})
    assert "--file PATH" in refusal(bare, "mine")
    assert check(bare, "mine", "--file", "main.py")["verdict"] == "hit"
    assert check(bare, "mine", "--file", "sub/other.py")["verdict"] == "missed"
    assert "no file absent.py" in refusal(bare, "mine", "--file", "absent.py")
    assert "says what runs" in refusal(bare, "mine", "--", "python", "main.py")


@pytest.mark.slow
def test_nsight_forgives_only_a_set_up_command_that_may_fail(bare):
    bare.compile("-O0", "-g")
    cuda_gdb = bare.write("cuda-gdb", '#!/bin/sh\nexec gdb "$@"\n')
    cuda_gdb.chmod(0o755)
    entry = {"name": "mine", "type": "cuda-gdb", "program": python_of(bare), "args": "main.py"}
    entry |= {"miDebuggerPath": str(cuda_gdb), "debuggerPath": "/absent/cuda-gdb"}
    write(bare, entry | {"setupCommands": [{"text": "no-such-command", "ignoreFailures": True}]})
    assert check(bare, "mine")["verdict"] == "hit"
    for keys in ({"setupCommands": [{"text": "no-such-command"}]}, {"initCommands": ["no-such-command"]}):
        write(bare, entry | keys)
        assert codes(check(bare, "mine")) == ["debugger-broken"]


ENV_FILE = "OWN=file\nexport EXPORTED=1\nQUOTED='a b'\nLATER=${QUOTED} # c\nunset GONE\nPYTHONPATH=/file\n"
NAMES = ("OWN", "EXPORTED", "QUOTED", "LATER", "GONE", "PYTHONPATH")


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("cppdbg", ("file", None, "a b", "${QUOTED} # c", "1", "/file")),
        ("cuda-gdb", ("file", None, "'a b'", "${QUOTED} # c", None, "/file")),
        ("debugpy", ("entry", None, "a b", "a b # c", "1", os.pathsep.join(("/file", "/entry", "/editor")))),
        ("lldb", ("entry", "1", "a b", "a b", "1", "/entry")),
        ("lldb-dap", ("entry", None, None, None, "1", "/entry")),
    ],
)
def test_each_extension_reads_an_env_file_in_its_own_way(empty, kind, values):
    empty.write("my.env", ENV_FILE)
    own = {"OWN": "entry", "PYTHONPATH": "/entry"}
    entry = {"name": "a", "type": kind, "program": "/a", "cwd": "/", "envFile": "my.env"}
    entry |= {"env": own, "environment": own}
    env = read.launch(entry, LaunchContext(empty.root, {"GONE": "1", "PYTHONPATH": "/editor"}, "python")).env
    assert tuple(map(env.get, NAMES)) == values

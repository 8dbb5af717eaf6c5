"""`verify --launch` on an entry with `pipeTransport`."""

import shutil
import subprocess

import psutil
import pytest

from devenv.launch.pipe_transport import PipeTransport
from tests.launch.support import check, cppdbg, python_of, refusal, write
from tests.support import codes, unavailable


def piped(workspace, pipe, **keys):
    entry = cppdbg(workspace) | {"name": "far", "args": ["main.py"]}
    write(workspace, entry | {"pipeTransport": {"debuggerPath": "gdb", **pipe}, **keys})


def test_gdb_runs_behind_the_pipe(bare):
    bare.compile("-O0", "-g")
    bare.write("main.py", "import os, plain\nplain.scale(int(os.environ['A']) + int(os.environ['B']))\n")
    pipe = {"pipeProgram": "sh", "pipeArgs": ["-c"], "pipeEnv": {"A": "20"}}
    piped(bare, pipe, environment=[{"name": "B", "value": "1"}])
    assert check(bare, "far")["verdict"] == "hit"
    piped(bare, pipe)
    assert "KeyError: 'B'" in check(bare, "far")["causes"][0]["detail"]
    piped(bare, pipe | {"pipeArgs": []})
    assert codes(check(bare, "far")) == ["debugger-broken"]


@pytest.mark.slow
def test_the_far_end_may_have_other_paths_and_process_ids(bare, tmp_path):
    far = tmp_path / "far"
    far.mkdir()
    isolated = ["unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*isolated, "true"]).returncode:
        unavailable("this test needs user namespaces")
    enter = bare.write("enter.sh", f'mount --bind "$SHARED" {far} && cd {far} && exec sh -c "$1"\n')
    build = f"gcc -shared -fPIC -g -I$(echo $(dirname {python_of(bare)})/../include/python3*) src/plain.c -o plain.so"
    subprocess.run([*isolated, "sh", enter, build], env=bare.environ | {"SHARED": str(bare.root)}, check=True)

    def share(folder, **keys):
        pipe = {"pipeProgram": "unshare", "pipeArgs": [*isolated[1:], "sh", str(enter)], "pipeEnv": {"SHARED": folder}}
        piped(bare, pipe, cwd=str(far), **{"sourceFileMap": {str(far): "${workspaceFolder}"}, **keys})

    share("${workspaceFolder}")
    assert check(bare, "far")["verdict"] == "hit"
    share("${workspaceFolder}", sourceFileMap={})
    assert check(bare, "far")["verdict"] == "missed"

    old = shutil.copytree(bare.root, tmp_path / "old")
    bare.edit("src/plain.c", "doubled + 1", "doubled + 2")
    share("${workspaceFolder}")
    assert check(bare, "far")["verdict"] == "stale"
    bare.compile("-g")
    share(str(old))
    assert "may be out of date" in refusal(bare, "far")


@pytest.mark.slow
def test_a_program_that_hangs_is_ended_through_gdb(bare):
    bare.compile("-O0", "-g")
    bare.write("main.py", "import os, plain, time\nprint(os.getpid(), file=open('pid', 'w'))\ntime.sleep(100)\n")
    piped(bare, {"pipeProgram": "setsid", "pipeArgs": ["--fork", "sh", "-c"]})
    assert "timeout" in codes(check(bare, "far", "--timeout", "10"))
    assert not psutil.pid_exists(int(bare.read("pid")))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"pipeArgs": ["a b", "'c"]}, ["a b", "'c", "gdb --interpreter=mi"]),
        ({"pipeArgs": ["exec -i box"], "quoteArgs": False}, ["exec", "-i", "box", "gdb", "--interpreter=mi"]),
        ({"pipeArgs": ["cd x; ${debuggerCommand}", 'a\\"b']}, ["cd x; gdb --interpreter=mi", 'a"b']),
        ({"pipeArgs": ["a"], "linux": {"pipeArgs": ["b"]}}, ["b", "gdb --interpreter=mi"]),
    ],
)
def test_the_pipes_command(keys, words):
    assert PipeTransport(pipeProgram="pipe", debuggerPath="gdb", **keys).command() == ("pipe", *words)

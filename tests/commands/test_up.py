"""One environment, used as a person would use it."""

import json
import signal
import subprocess

import pytest

from tests.support import Workspace
from tests.verify.test_batch import assert_text_arrives

SETTINGS = """
env.GREETING = "hello from ${workspaceFolder}"
targets.demo.command = ["python", "main.py"]

[[checks]]
at = "src/scale.cpp:/return total/"
expect = { total = 43, word = '"scaled"', steps = '/= \\{21, 42\\}/', named = '/\\["last"\\] = 42/' }

[[checks]]
at = "src/calc/__init__.py:/# answer/"
expect = { scaled = 43 }
"""


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    workspace = Workspace.of("calc", tmp_path_factory.mktemp("up") / "my calc")
    workspace.write("devenv.toml", SETTINGS)
    workspace.first = workspace.report("up")
    return workspace


@pytest.fixture
def up(ready):
    """The shared environment, with its launch.json put back afterwards."""
    before = ready.read(".vscode/launch.json")
    yield ready
    ready.write(".vscode/launch.json", before)


def entry(workspace, name):
    text = workspace.read(".vscode/launch.json").replace("${workspaceFolder}", str(workspace.root))
    return next(entry for entry in json.loads(text)["configurations"] if entry["name"] == name)


def test_up_proves_both_sides_with_standard_types_as_values(up):
    assert {"version": 1, "ok": True, "profile": "native-debug", "runtime": "local"}.items() <= up.first.items()
    assert [(check["debugger"], check["verdict"]) for check in up.first["checks"]] == [
        ("gdb", "hit"),
        ("debugpy", "hit"),
    ]


def test_a_second_up_changes_nothing(up):
    before = up.files()
    assert "build     up to date" in up.devenv("up", "--locked").stderr
    assert up.files() == before
    assert all(stage["current"] for stage in up.report("status")["stages"].values())


def test_verify_runs_the_entry_that_is_in_the_file(up):
    up.edit(".vscode/launch.json", "main.py", "setup.py")
    assert [check["verdict"] for check in up.report("verify", status=1)["checks"]] == ["missed"] * 2
    assert not up.report("status")["stages"]["editor"]["current"]
    up.write(".vscode/launch.json", "{}")
    assert "devenv render" in up.report("verify", status=2)["error"]["hint"]


def test_the_entrys_set_up_is_what_prints_containers(up):
    up.edit(".vscode/launch.json", "debugger/init.py", "absent.py")
    assert up.report("verify", status=1)["checks"][0]["verdict"] == "wrong-value"


def test_the_editors_interpreter_and_build_task_work_without_activation(up):
    settings = json.loads(up.read(".vscode/settings.json").replace("${workspaceFolder}", str(up.root)))
    assert subprocess.check_output([settings["python.defaultInterpreterPath"], "main.py"], cwd=up.root) == b"43\n"
    assert len(json.loads(up.read(settings["C_Cpp.default.compileCommands"]))) == 2
    task = json.loads(up.read(".vscode/tasks.json").replace("${workspaceFolder}", str(up.root)))["tasks"][0]
    done = subprocess.run([task["command"], *task["args"]], cwd=up.root, capture_output=True, text=True, check=True)
    assert "up to date" in done.stderr


@pytest.mark.parametrize("at", ["src/scale.cpp:/return total/", "src/calc/__init__.py:/# answer/"])
def test_a_pytest_run_stops(up, tmp_path, at):
    test = tmp_path / "test_it.py"
    test.write_text("import calc\ndef test_it(): calc.answer(1)\n")
    assert up.check(at, "--", "pytest", test)["verdict"] == "hit"


def test_the_attach_entry_stops_a_running_process(up):
    attach = entry(up, "attach to a process or Jupyter kernel (native)")
    allow_any_debugger = "ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1))"
    code = (
        f"import calc, ctypes, time\n{allow_any_debugger}\nprint(flush=True)\nwhile 1: calc.answer(5); time.sleep(.1)"
    )
    with subprocess.Popen([attach["program"], "-c", code], stdout=subprocess.PIPE) as running:
        try:
            running.stdout.readline()
            setup = [step["text"] for step in attach["setupCommands"] if step["text"][0] != "-"]
            steps = [*setup, f"attach {running.pid}", "break scale.cpp:12", "continue", "print steps"]
            command = [attach["miDebuggerPath"], "-batch", *(f"-ex={step}" for step in steps), attach["program"]]
            assert "= {5, 10}" in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        finally:
            running.kill()


def test_run_passes_everything_through(up):
    code = "import os, sys; print(os.getcwd(), os.environ['GREETING'], input(), sys.argv[1:]); sys.exit(7)"
    done = up.devenv("run", "python", "-c", code, "--json", "a b", input="typed", cwd="src", status=7)
    assert done.stdout == f"{up.root}/src hello from {up.root} typed ['--json', 'a b']\n"
    up.devenv("run", "--", "sh", "-c", "kill -PIPE $$", status=-signal.SIGPIPE)
    assert "cannot run `absent`" in up.devenv("run", "--", "absent", status=127).stderr


@pytest.mark.parametrize("seed", range(3))
def test_odd_text_reaches_the_program(up, seed):
    own = Workspace(up.root)
    for command in (["run"], ["run"], ["verify", "--break", "src/scale.cpp:12"]):
        assert_text_arrives(own, seed, *command)


def test_the_shell_keeps_our_python_first_whatever_bashrc_does(up, tmp_path):
    (tmp_path / ".bashrc").write_text("PATH=/usr/bin:$PATH")
    shell = Workspace(up.root, {"SHELL": "/bin/bash", "HOME": str(tmp_path)})
    assert shell.devenv("shell", input="python main.py; exit 3", status=3).stdout == "43\n"


@pytest.mark.parametrize(
    ("at", "typed", "answer"),
    [("src/scale.cpp:/return total/", "print steps", "= {21, 42}"), ("src/calc/__init__.py:6", "p -scaled", "-43")],
)
def test_debug_leaves_the_user_at_the_breakpoint(up, at, typed, answer):
    assert answer in up.devenv("debug", "--break", at, input=f"{typed}\nquit\n", status=None).stdout


def test_a_second_devenv_waits_and_says_so(up):
    import filelock

    with filelock.FileLock(up.root / ".devenv-state/mutex"):
        second = up.start("build")
        assert "waiting for another devenv" in second.stderr.readline()
        assert second.poll() is None
    second.communicate()
    assert second.returncode == 0

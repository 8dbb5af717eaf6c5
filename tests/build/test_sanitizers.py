"""The profile `asan-debug`: a report stops the program, and only the program gets the sanitizers' runtime."""

import json
import os
import re
import signal
import subprocess

import pexpect
import pytest

from tests.support import DEVENV, Workspace

TARGET = '[targets.main]\ncommand = "python main.py 3"\n'
FAULTY_LINE = "faults.cpp:10"
READ = "faults.cpp:/long found/"
# Run in a debugger's own Python, it prints whether that process has the runtime.
SHOW_OWN_RUNTIME = "print('runtime in debugger:', 'asan' in open('/proc/self/maps').read())"


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    """A sanitized workspace with a space in its path, and with files for more editors than VS Code."""
    workspace = Workspace.of("faults", tmp_path_factory.mktemp("sanitized") / "with space")
    workspace.write("devenv.toml", f'editor.use = ["vscode", "zed", "pycharm"]\n{TARGET}')
    workspace.devenv("up", "--profile", "asan-debug")
    return workspace


def call(workspace, expression):
    """Evaluates an expression of the module `faults` in the workspace's Python."""
    code = f"import faults; print(faults.{expression})"
    return workspace.devenv("run", "--", "python", "-W", "ignore", "-c", code, status=None)


def assert_reports(workspace, faulty, sound, report):
    failed, passed = call(workspace, faulty), call(workspace, sound)
    assert failed.returncode == -signal.SIGABRT, failed.stderr
    assert report in failed.stderr
    # Nor is there a word about CPython's leaks.
    assert (passed.returncode, passed.stderr) == (0, "")


def assert_is_sanitized(workspace):
    assert_reports(workspace, "read_vector(4)", "read_vector(3)", "heap-buffer-overflow")
    assert_reports(workspace, "power_of_two(40)", "power_of_two(4)", "shift exponent 40 is too large")
    assert call(workspace, "throw_and_catch()").stdout == "caught\n"


def test_a_report_ends_the_program_and_sound_code_runs(faults):
    assert_is_sanitized(faults)
    assert_reports(faults, "read_bytes(8)", "read_bytes(7)", "heap-buffer-overflow")


@pytest.mark.parametrize(("index", "stops"), [(4, True), (3, False)])
def test_gdb_stops_at_a_report_and_has_no_runtime_itself(faults, index, stops):
    typed = f"python {SHOW_OWN_RUNTIME}\nrun\nbacktrace\nquit\n"
    printed = faults.devenv("debug", "--", "python", "main.py", index, input=typed, status=None).stdout
    assert "runtime in debugger: False" in printed
    assert ("SIGABRT" in printed and FAULTY_LINE in printed) == stops
    assert ("exited normally" in printed) != stops


def test_a_gdb_that_run_starts_passes_the_runtime_on(faults):
    line = f'gdb -batch -ex "python {SHOW_OWN_RUNTIME}" -ex run --args python main.py 4'
    done = faults.devenv("run", "--", "sh", "-c", line, status=None)
    assert "runtime in debugger: False" in done.stdout
    assert "heap-buffer-overflow" in done.stderr


def test_pythons_debuggers_and_where_can_import_the_module(faults):
    assert faults.check("main.py:6", "--expect", "index=3")["verdict"] == "hit"
    assert faults.check("main.py:6", "--step-in", "faults.cpp:7")["verdict"] == "hit"
    assert "faults.cpp:6" in faults.devenv("where", "faults.read_vector").stdout


def test_the_users_own_preload_and_options_still_count(faults, toolchain, tmp_path):
    library = tmp_path / "libown.so"
    subprocess.run([toolchain / "bin/gcc", "-shared", "-x", "c", os.devnull, "-o", library], check=True)
    own = Workspace(faults.root, {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "abort_on_error=0:exitcode=42"})
    assert call(own, "read_vector(4)").returncode == 42
    is_loaded = "'libown' in open('/proc/self/maps').read()"
    assert (own.python(f"print({is_loaded})"), faults.python(f"print({is_loaded})")) == ("True", "False")
    assert list(own.check("main.py:6", "--print", is_loaded)["values"].values()) == ["True"]


def test_a_build_inside_the_environment_gets_no_preload(faults):
    # setup.py fails if it has the preload.
    assert "compiled 1 of 1" in faults.devenv("run", "--", "devenv", "build", "--clean").stderr
    direct = faults.devenv("run", "--", "python", "setup.py", "build_ext", status=1)
    assert "the build got the preload" in direct.stderr


def test_every_editor_gets_the_preload_and_no_path_of_this_machine(faults):
    zed = json.loads(re.sub(r"(?m)^\s*//.*", "", faults.read(".zed/debug.json")))
    assert {entry["adapter"] for entry in zed} == {"GDB", "Debugpy"}
    assert all("LD_PRELOAD" in json.dumps(entry) for entry in zed)
    for name in (".vscode/launch.json", ".run/devenv-main-python.run.xml"):
        assert "LD_PRELOAD" in faults.read(name)
        assert str(faults.root) not in faults.read(name)
    # PyCharm leaves the name of an unset variable as it is.
    assert "$LD_PRELOAD$" not in faults.read(".run/devenv-main-python.run.xml")


@pytest.mark.slow
def test_without_the_profile_nothing_is_reported(tmp_path):
    plain = Workspace.of("faults", tmp_path)
    plain.devenv("up", "--no-verify")
    assert call(plain, "read_vector(4)").returncode == 0
    assert "LD_PRELOAD" not in plain.read(".vscode/launch.json")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "runtime"),
    [
        ('profile = "clang-debug"', "local"),
        ('profile = "cuda-debug"', "local"),
        ("build.fast = true", "local"),
        ('toolchain.python = "3.14t"', "local"),
        ("", "system"),
    ],
)
def test_it_combines_with_other_profiles_and_runtimes(tmp_path, toolchain, settings, runtime):
    workspace = Workspace.of("faults", tmp_path, env={"DEVENV_DEBUG_RUNTIME": runtime})
    if runtime == "system":
        venv = tmp_path / ".venv"
        subprocess.run([toolchain / "bin/python", "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/python", "-m", "pip", "install", "--quiet", "setuptools"], check=True)
        path = os.pathsep.join((str(venv / "bin"), str(toolchain / "bin"), os.environ["PATH"]))
        workspace.env |= {"PATH": path, "VIRTUAL_ENV": str(venv)}
    workspace.write("devenv.toml", f'extends = ["asan-debug"]\n{settings}\n{TARGET}')
    workspace.devenv("up")
    assert_is_sanitized(workspace)
    assert workspace.check(READ, "--expect", "index=3")["verdict"] == "hit"


@pytest.mark.slow
@pytest.mark.parametrize(("index", "outcome"), [("4", "Heap buffer overflow"), ("3", "exited with status = 0")])
def test_lldb_stops_at_a_report_and_has_no_runtime_itself(tmp_path, index, outcome):
    workspace = Workspace.of("faults", tmp_path)
    workspace.write("devenv.toml", 'profile = "clang-debug"\nextends = ["asan-debug"]')
    workspace.devenv("up", "--no-verify")
    args = ["debug", "--", "python", "main.py", index]
    env = {**workspace.environ, "TERM": "dumb"}
    with pexpect.spawn(DEVENV, args, cwd=workspace.root, env=env, encoding="utf-8", timeout=120) as lldb:
        lldb.expect("Current executable set")
        lldb.sendline(f"script {SHOW_OWN_RUNTIME}")
        lldb.expect("runtime in debugger: (True|False)")
        assert lldb.match[1] == "False"
        lldb.sendline("run")
        lldb.expect_exact(outcome)

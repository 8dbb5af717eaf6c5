"""The launches and entries that devenv makes for targets and commands."""

import dataclasses
import shlex

import pytest

from devenv.config.debuggers import DEBUGGERS
from devenv.config.model import TargetSettings
from devenv.config.plan import load_plan
from devenv.errors import UsageError
from devenv.launch import read
from devenv.launch.context import LaunchContext
from devenv.launch.factory import LaunchFactory
from devenv.launch.make import Entries
from devenv.launch.msdebug import COMMAND_VARIABLE

SETTINGS = """
env = {SHARED = "${env:HOME}", PATH = "/x:${env:PATH}"}
debug.gdb_commands = ["directory ${workspaceFolder}"]
debug.lldb_commands = ["platform settings -w ${workspaceFolder}"]
"""


def factory(root):
    return LaunchFactory(load_plan(root), LaunchContext(root, {"PATH": "/bin", "HOME": "/h"}, "python"))


def launch(root, debugger, **target):
    return factory(root).for_target("a", TargetSettings(**target), debugger)


def past_start_script(launch):
    """The launch of the command that the start script runs, for an msdebug entry that has one."""
    env = dict(launch.env)
    program, *args = shlex.split(env.pop(COMMAND_VARIABLE, "")) or (launch.program, *launch.args)
    return dataclasses.replace(launch, program=program, args=tuple(args), env=env)


@pytest.mark.parametrize("debugger", DEBUGGERS)
@pytest.mark.parametrize("command", ["python -u a.py '${env:HOME}' '${$}{file}'", "pytest -x", "bin/python3 -c pass"])
def test_a_launch_made_in_memory_is_the_one_that_the_editor_reads(empty, debugger, command):
    empty.write("devenv.toml", SETTINGS)
    made = factory(empty.root)
    target = TargetSettings(command=command, cwd="sub", env={"OWN": "${workspaceFolder}"})
    entry = Entries(made.plan).launch("a", target, debugger)
    assert made.for_target("a", target, debugger) == past_start_script(read.launch(entry, made.context))


@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_no_word_of_a_command_line_is_a_variable(tmp_path, debugger):
    words = ("${file}", "${env:HOME}", "${$}{")
    made = factory(tmp_path).for_command(["python", "-m", "pkg", *words], tmp_path / "${file}", debugger)
    assert made.args[-len(words) :] == words
    assert (made.program, made.cwd) == (f"{tmp_path}/.devenv-state/bin/python", tmp_path / "${file}")
    with pytest.raises(UsageError, match=r"cannot fill in \$\{file\}"):
        launch(tmp_path, debugger, command=["python", "-m", "pkg", *words])


@pytest.mark.parametrize(
    ("command", "options", "args"),
    [
        ("python -m pkg -x", {"module": "pkg"}, ("-x",)),
        ("python3 -X dev -uc pass a", {"code": "pass", "pythonArgs": ["-X", "dev", "-u"]}, ("a",)),
        ("pytest -k one", {"module": "pytest"}, ("-k", "one")),
        ("python /a.py -c", {"program": "/a.py"}, ("-c",)),
    ],
)
def test_python_commands_become_debugpy_keys(tmp_path, command, options, args):
    made = launch(tmp_path, "debugpy", command=command)
    assert options.items() <= made.options.items()
    assert made.args == args


def test_a_program_that_is_not_python_gets_a_native_entry_only(tmp_path):
    assert Entries(load_plan(tmp_path)).launch("a", TargetSettings(command="build/app 1"), "debugpy") is None
    with pytest.raises(UsageError, match="needs a Python script"):
        launch(tmp_path, "debugpy", command="build/app 1")
    assert launch(tmp_path, "gdb", command="build/app 1", cwd="sub").program == f"{tmp_path}/sub/build/app"


def test_a_console_script_runs_under_the_environments_python(empty):
    empty.write("pyproject.toml", "[project]\nname = 'a'\nscripts = {tool = 'a:main'}")
    made = launch(empty.root, "gdb", command="tool -v")
    assert (made.program, *made.args) == (*(f"{empty.root}/.devenv-state/bin/{n}" for n in ("python", "tool")), "-v")


def test_variables_are_layered_and_path_keeps_the_environment(empty):
    empty.write("devenv.toml", "[env]\nA = 'all'\nB = '${env:HOME}/${SHELLS}'\nPATH = '/x:${env:PATH}'")
    env = launch(empty.root, "gdb", command="python a.py", env={"A": "${workspaceFolder}"}).env
    assert (env["A"], env["B"]) == (str(empty.root), "/h/${SHELLS}")
    assert env["PATH"].startswith(f"/x:{empty.root}/.devenv-state/bin:")

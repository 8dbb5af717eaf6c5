import pytest

from devenv.config.model import TargetSettings
from devenv.config.plan import load_plan
from devenv.launch.make import Entries
from devenv.launch.read import Reader


def launch(root, debugger, **target):
    entry = Entries(load_plan(root)).launch("a", TargetSettings(**target), debugger)
    return entry and Reader(root, {"PATH": "/bin", "HOME": "/h"}, "python").launch(entry)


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
    assert launch(tmp_path, "debugpy", command="build/app 1") is None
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

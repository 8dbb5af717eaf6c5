import re

import pytest
import typer

from devenv.cli.main import app
from devenv.config.model import Settings
from devenv.config.plan import load_plan
from devenv.config.validation import all_keys
from tests.support import REPOSITORY


def test_init_writes_settings_that_load_and_never_overwrites(calc):
    calc.devenv("init")
    written = calc.read("devenv.toml")
    assert "setuptools" in written
    calc.devenv("init", status=2)
    assert calc.read("devenv.toml") == written
    calc.write("devenv.toml", re.sub(r"(?m)^# (\[|\w+ = )", r"\1", written))
    assert load_plan(calc.root).settings.checks[0].target == "demo"


@pytest.mark.parametrize("command", ["init", "render", "status", "profiles"])
def test_looking_runs_none_of_the_projects_code(empty, command):
    empty.write("setup.py", "open('ran', 'w')")
    empty.devenv(command)
    assert not (empty.root / "ran").exists()
    assert not (empty.root / ".devenv-state").exists()


def test_profiles_lists_and_shows(empty):
    assert "native-debug" in [profile["name"] for profile in empty.report("profiles")["profiles"]]
    assert {"gdb", "binutils"} <= set(empty.report("profiles", "native-debug")["toolchain"]["conda"])


def test_a_flag_beats_its_variable_which_beats_the_settings(calc):
    calc.write("devenv.toml", "runtime = 'system'\nprofile = 'base'")
    calc.env = {"DEVENV_DEBUG_RUNTIME": None}
    assert {"runtime": "system", "profile": "base"}.items() <= calc.report("status").items()
    calc.env = {"DEVENV_DEBUG_RUNTIME": "local", "DEVENV_DEBUG_PROFILE": "native-debug"}
    assert {"runtime": "local", "profile": "native-debug"}.items() <= calc.report("status").items()
    assert calc.report("status", "--runtime", "system")["runtime"] == "system"


def test_the_reference_has_every_command_flag_and_setting():
    commands = (REPOSITORY / "docs/commands.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        shown = [parameter for parameter in command.params if not parameter.hidden]
        flags = [flag for parameter in shown for flag in parameter.opts if flag.startswith("--")]
        assert [word for word in (f"`{name}", *flags) if word not in commands] == []
    settings = (REPOSITORY / "docs/settings.md").read_text()
    assert [key for key in all_keys(Settings) if not re.search(rf"[`\[]{key[-1]}\b", settings)] == []

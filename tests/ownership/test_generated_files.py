import os
import stat

import pytest

from devenv.files import write_atomic
from tests.ownership.planting import Planted

HERE = ".devcontainer/native-debug"


@pytest.mark.parametrize("name", ["requirements.txt", "prepare.sh", ".gitignore"])
def test_a_file_of_the_users_keeps_devenv_out_of_the_dev_containers_folder(calc, name):
    planted = Planted()
    planted.files(calc.root / HERE, name)
    assert "left alone" in calc.devenv("render").stderr
    assert (planted.changed(), planted.others_in(calc.root / HERE)) == ([], [])


def test_only_devenvs_own_files_in_the_dev_containers_folder_are_renewed(calc, scratch):
    calc.devenv("render")
    here, planted = calc.root / HERE, Planted()
    (wheel,) = here.glob("*.whl")
    older = wheel.rename(here / "devenv_debug-0.0.0-py3-none-any.whl")
    planted.files(here, "devenv_debug-9-py3-none-any.whl")
    planted.files(here, ".gitignore", text=calc.read(f"{HERE}/.gitignore") + "secret.env\n")
    calc.devenv("render")
    assert (wheel.exists(), older.exists(), planted.changed()) == (True, False, [])

    planted.files(scratch, "requirements.txt")
    planted.link(here / "requirements.txt", scratch / "requirements.txt")
    planted.files(here, "toolchain.json")
    assert "left alone" in calc.devenv("render").stderr
    assert planted.changed() == []


@pytest.mark.parametrize(("name", "flags"), [("devenv.toml", ()), (".github/workflows/devenv.yml", ("--ci", "github"))])
def test_init_does_not_write_through_a_link(calc, scratch, name, flags):
    planted = Planted()
    planted.link(calc.root / name, scratch / "not-checked-out")
    calc.devenv("init", *flags, status=2)
    assert (planted.changed(), planted.others_in(scratch)) == ([], [])


def test_another_tools_file_is_not_taken_for_an_empty_lock(calc):
    planted = Planted()
    planted.files(calc.root, "devenv.toml.lock", text="[[package]]\nname = 'mine'\n")
    assert "did not make" in calc.devenv("lock", status=2).stderr
    assert planted.changed() == []


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomic(pipe, "report")
        assert reader.read() == b"report"
    assert stat.S_ISFIFO(pipe.stat().st_mode)

import shutil

import pytest

from tests.ownership.planting import Planted, as_first_release_left_it

STATE = ".devenv-state"
ENVIRONMENT = "envs/native-debug-system"


def test_clean_leaves_a_linked_folder_with_exactly_what_the_user_had_there(small, scratch):
    planted = Planted()
    planted.files(scratch, "results/thesis.txt", "logs/train.log", "host", "aside/libmine.so", "envs/my-local/venv/a")
    planted.link(small.root / STATE, scratch)
    small.devenv("up", "--no-verify")
    assert (scratch / "bin/python").exists()
    assert not (scratch / ".gitignore").exists()
    assert f"{STATE}/results" in small.devenv("clean").stderr
    assert (planted.changed(), planted.others_in(scratch)) == ([], [])
    assert not list(small.root.glob("*.so"))


def test_clean_touches_nothing_in_a_folder_that_devenv_never_used(small, scratch):
    planted = Planted()
    planted.files(scratch, ".gitignore", "mutex", "current.json", "logs/build.log", f"{ENVIRONMENT}/venv/a")
    planted.link(small.root / STATE, scratch)
    assert "nothing to remove" in small.devenv("clean").stderr
    assert (planted.changed(), planted.others_in(scratch)) == ([], [])


@pytest.mark.parametrize(
    ("taken", "file"), [("bin", "tool"), ("mutex", ""), ("logs/build.log", ""), (ENVIRONMENT, "venv/a")]
)
def test_a_name_that_is_taken_is_refused_until_it_is_moved(small, scratch, taken, file):
    planted = Planted()
    planted.files(scratch / taken, file)
    planted.link(small.root / STATE, scratch)
    error = small.report("up", "--no-verify", status=2)["error"]
    assert planted.changed() == []
    assert f"{STATE}/{taken}," in error["message"]
    assert "move or rename it" in error["hint"]
    (scratch / taken).rename(scratch / "moved")
    small.devenv("build")


def test_a_link_or_a_file_that_the_user_adds_later_is_not_replaced_or_written_through(small, scratch):
    small.devenv("up", "--no-verify")
    planted = Planted()
    planted.files(scratch, "gdb", "log")
    (small.root / STATE / "bin/gdb").unlink()
    (small.root / STATE / "bin/gdb").symlink_to(scratch / "gdb")
    small.devenv("build")
    assert "gdb" in small.read(f"{STATE}/bin/gdb")
    for name in ("compile_commands.json", "logs/packages.log"):
        planted.link(small.root / STATE / name, scratch / "log")
    assert "did not make" in small.devenv("up", "--no-verify", status=2).stderr
    small.devenv("clean")
    assert (planted.changed(), planted.others_in(small.root / STATE)) == ([], [])


@pytest.mark.parametrize("first_release", [False, True])
def test_a_half_made_environment_is_recovered_and_cleaned(small, first_release):
    def interrupt():
        shutil.rmtree(small.root / STATE / ENVIRONMENT / "records")
        if first_release:
            as_first_release_left_it(small.root)

    small.devenv("build")
    interrupt()
    small.devenv("build")
    interrupt()
    small.devenv("clean")
    assert not (small.root / STATE).exists()


def test_the_first_releases_state_is_cleaned_and_its_saved_library_put_back(small, scratch):
    (small.root / STATE).symlink_to(scratch)
    small.write("libtwice.so", "a release build")
    small.devenv("up", "--no-verify")
    as_first_release_left_it(scratch)
    planted = Planted()
    planted.files(scratch, "notes.txt", "aside/notes.txt", "envs/my-local/notes.txt", "shortcuts/notes.txt")
    small.devenv("clean")
    assert (planted.changed(), planted.others_in(scratch)) == ([], [])
    assert small.read("libtwice.so") == "a release build"


def test_a_link_to_a_copy_of_a_built_library_is_the_users(small, scratch):
    small.devenv("build")
    planted = Planted()
    planted.link(small.root / "libtwice.so", shutil.copy(small.root / "libtwice.so", scratch))
    small.devenv("clean")
    assert planted.changed() == []

"""What `up` leaves in someone else's repository."""

import subprocess

import pytest


def git(workspace, *args):
    command = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *args)
    return subprocess.run(command, cwd=workspace.root, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def checkout(calc):
    calc.write(".vscode/launch.json", '{"configurations": []}')
    git(calc, "init")
    git(calc, "add", ".")
    git(calc, "commit", "-m", "first")
    return calc


def test_private_leaves_git_status_as_it_was_and_is_remembered(checkout):
    exclude = checkout.write(".git/info/exclude", "/mine.log")
    checkout.write("notes.txt", "not committed yet")
    assert "left .vscode/launch.json alone" in checkout.devenv("up", "--private").stderr
    for command in ("up", "lock", "render", "clean", "up"):
        checkout.devenv(command)
        assert git(checkout, "status", "--porcelain") == "?? notes.txt\n", command
    assert not (checkout.root / ".devcontainer").exists()
    assert not (checkout.root / "devenv.toml.lock").exists()

    checkout.devenv("up", "--no-private")
    assert "?? devenv.toml.lock" in git(checkout, "status", "--porcelain")
    assert exclude.read_text() == "/mine.log\n"


@pytest.mark.slow
def test_a_first_up_names_what_it_added_and_its_advice_works(calc):
    git(calc, "init")
    calc.write(".gitignore", "*.lock\n.vscode/*\n!.vscode/launch.json\n")
    git(calc, "add", ".")
    git(calc, "commit", "-m", "first")
    said = calc.devenv("up").stderr
    assert "files in .devcontainer/" in said
    assert "`devenv up --private`" in said
    assert "git ignores devenv.toml.lock" in said
    assert git(calc, "status", "--porcelain")

    assert "--private" not in calc.devenv("up", "--no-verify").stderr
    calc.devenv("up", "--private")
    assert git(calc, "status", "--porcelain") == ""

    lock = calc.read("devenv.toml.lock") + "# a teammate's\n"
    calc.write("devenv.toml.lock", lock)
    calc.devenv("up", "--no-private", "--no-verify")
    assert calc.read("devenv.toml.lock") == lock


def test_a_tracked_link_to_the_editors_folder_is_left_alone(checkout):
    git(checkout, "mv", ".vscode", "ide")
    (checkout.root / ".vscode").symlink_to("ide")
    git(checkout, "add", ".")
    git(checkout, "commit", "-m", "second")
    checkout.devenv("up", "--private", "--no-verify")
    assert git(checkout, "status", "--porcelain") == ""

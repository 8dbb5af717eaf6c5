"""`up` and `run` with nothing changed, and each kind of change that they must not overlook."""

import os

import pytest

from tests.support import Workspace

SETTINGS = """env.WORD = 'one'
targets.demo.command = 'python main.py'
checks = [{at = 'src/scale.cpp:/return total/', expect = {total = 43}}]
"""


@pytest.fixture(scope="module")
def calc(tmp_path_factory):
    workspace = Workspace.of("calc", tmp_path_factory.mktemp("replay") / "my calc")
    workspace.write("devenv.toml", SETTINGS)
    workspace.env["PYTHONPROFILEIMPORTTIME"] = "1"
    return workspace


def is_skipped(workspace, *args, **options):
    return "typer" not in workspace.devenv(*args, **options).stderr


def same_size_and_date(calc):
    before = (calc.root / "src/scale.h").stat()
    calc.write("src/scale.h", calc.read("src/scale.h"))
    os.utime(calc.root / "src/scale.h", ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "a header, keeping its size and date": same_size_and_date,
    "a new module": lambda calc: calc.write("src/calc/more/__init__.py", ""),
    "the launch entries": lambda calc: (calc.root / ".vscode/launch.json").unlink(),
    "the library": lambda calc: next(calc.root.glob("src/calc/*.so")).unlink(),
    "a package": lambda calc: calc.write(".devenv-state/lib/python3.12/site-packages/new.py", ""),
    "a variable": lambda calc: calc.env.update(ANY="1"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_up_shows_the_last_proof_until_anything_changes(calc, change):
    first = calc.report("up")
    assert is_skipped(calc, "up", "--locked", cwd="src")
    assert calc.report("up") == first
    assert "return total" in calc.devenv("up").stdout
    CHANGES[change](calc)
    assert not is_skipped(calc, "up")


def test_another_workspaces_install_is_no_change(calc, tmp_path):
    calc.devenv("up")
    (tmp_path / "link").hardlink_to(next(calc.root.glob(".devenv-state/lib/*/site-packages/distutils*.pth")))
    assert is_skipped(calc, "up")


def test_a_failed_proof_is_never_shown_in_place_of_a_new_one(calc):
    calc.devenv("up")
    calc.edit("main.py", "21", "22")
    assert [is_skipped(calc, "up", status=1) for _ in range(2)] == [False, False]
    calc.edit("main.py", "22", "21")


def test_run_follows_the_settings_and_the_flags(calc):
    calc.devenv("up")
    show = ("run", "--", "sh", "-c", 'echo "$WORD $VIRTUAL_ENV $(pwd) $0"; exit 3', "a b")
    slow = calc.devenv("-C", "src", *show, status=3).stdout
    assert is_skipped(calc, *show, status=3)
    assert calc.devenv("-C", "src", *show, status=3).stdout == slow
    assert "cannot run" in calc.devenv("run", "absent-program", status=127).stderr
    assert not is_skipped(calc, "run", "--runtime", "system", "true")
    calc.edit("devenv.toml", "one", "two")
    assert calc.devenv(*show, status=3).stdout.startswith("two ")


def test_verbose_runs_in_full_and_leaves_the_next_run_quiet(calc):
    calc.devenv("up")
    calc.devenv("run", "true")
    assert "becoming true" in calc.devenv("--verbose", "run", "true").stderr
    assert is_skipped(calc, "run", "true")

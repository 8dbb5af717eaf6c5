"""`--verbose`, and the crash log of status 70."""

import json
import platform
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from devenv import __version__, crashlog

WITH_A_BUG = """
import devenv.commands.status, devenv.entry
devenv.commands.status.status = lambda *args: 1 / 0
devenv.entry.main()
"""
SHOW_VARIABLES = ("run", "--runtime", "system", "--", "env")


def crash(workspace, *args):
    command = [sys.executable, "-c", WITH_A_BUG, "status", *args]
    done = subprocess.run(command, cwd=workspace.root, env=workspace.environ, capture_output=True, text=True)
    assert done.returncode == 70, done.stderr
    return done


@pytest.fixture
def temporary(empty, tmp_path_factory):
    folder = tmp_path_factory.mktemp("temporary")
    empty.env["TMPDIR"] = str(folder)
    return folder


def test_verbose_logs_on_stderr_and_leaves_stdout_alone(empty):
    quiet = empty.devenv("status", "--json")
    verbose = empty.devenv("--verbose", "-C", ".", "status", "--json")
    assert quiet.stderr == ""
    assert "environment native-debug-local" in verbose.stderr
    assert verbose.stdout == quiet.stdout


def test_verbose_masks_a_secret_in_a_command(empty):
    empty.env["API_TOKEN"] = "hunter2hunter2"
    done = empty.devenv("--verbose", "run", "--runtime", "system", "--", "echo", "--token=hunter2hunter2")
    assert done.stdout == "--token=hunter2hunter2\n"
    assert "--token=***" in done.stderr
    assert "hunter2" not in done.stderr


def test_the_hosts_verbose_reaches_devenv_and_not_the_program(empty):
    assert empty.devenv(*SHOW_VARIABLES).stderr == ""
    empty.env["DEVENV_DEBUG_VERBOSE"] = "1"
    done = empty.devenv(*SHOW_VARIABLES)
    assert "becoming env" in done.stderr
    assert "DEVENV_DEBUG_VERBOSE" not in done.stdout


def test_a_bug_names_a_log_with_versions_the_traceback_and_the_latest_records(empty, temporary):
    done = crash(empty, "--json")
    log = Path(json.loads(done.stdout)["error"]["log"])
    assert f"log: {log}\n" in done.stderr
    assert log.parent == temporary
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    wanted = (f"devenv: {__version__}", platform.python_version(), platform.platform(), "ZeroDivisionError")
    assert [text for text in (*wanted, "environment native-debug-local") if text not in log.read_text()] == []


def test_a_crash_log_replaces_nothing(empty, temporary):
    crash(empty)
    (first,) = temporary.iterdir()
    first.write_text("my notes")
    crash(empty)
    assert first.read_text() == "my notes"
    assert len(list(temporary.iterdir())) == 2
    assert list(empty.root.iterdir()) == []


def test_wrong_usage_leaves_no_crash_log(empty, temporary):
    empty.devenv("status", "--runtime", "lokal", status=2)
    assert list(temporary.iterdir()) == []


def test_a_crash_log_that_cannot_be_written_is_no_second_crash(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    assert crashlog.write(ValueError()) is None

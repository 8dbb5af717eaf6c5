"""Running other programs: what is logged, and what is killed."""

import logging
import signal
import subprocess

import pytest

from devenv import process


def test_a_command_is_logged_with_its_status_and_without_credentials(caplog):
    args = (
        *("sh", "-c", "exit 3"),
        "https://me:p@ssword@example.org/simple",
        "https://example.org/t/conda-token/channel",
        "https://example.org/a.whl?signature=signed",
        "-DTOKEN=from-the-environment",
    )
    env = {"PATH": "/usr/bin:/bin", "API_TOKEN": "from-the-environment", "OTHER": "unrelated"}
    with caplog.at_level(logging.DEBUG, "devenv.process"):
        assert process.ask(process.Command(args, env=env)).status == 3
    assert "sh -c 'exit 3' 'https://***@example.org/simple'" in caplog.text
    assert "ended with status 3 after" in caplog.text
    for secret in ("ssword", "conda-token", "signed", "from-the-environment", "unrelated"):
        assert secret not in caplog.text


@pytest.mark.parametrize(("has_ended", "status"), [(False, -signal.SIGKILL), (True, 0)])
def test_a_guarded_process_is_killed_unless_it_is_said_to_have_ended(has_ended, status):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as child:
        with process.guarded(child.pid) as leader:
            leader.has_ended = has_ended
        child.stdin.close()
        assert child.wait() == status

"""The start on Windows, simulated: `sys.platform` says so, and the modules and names that Windows lacks are gone."""

import subprocess
import sys

import pytest

from devenv import __version__

AS_ON_WINDOWS = """
import os, runpy, signal, sys
sys.platform = "win32"
sys.modules.update(dict.fromkeys(("fcntl", "termios", "grp", "pwd", "resource", "pty", "tty")))
del os.getuid, os.geteuid, os.uname, os.fork, signal.SIGHUP, signal.SIGKILL
runpy.run_module("devenv", run_name="__main__")
"""


def devenv(*args):
    return subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, *args], capture_output=True, text=True, timeout=60)


def test_the_version():
    done = devenv("--version")
    assert (done.returncode, done.stdout) == (0, f"devenv {__version__}\n")


@pytest.mark.parametrize("args", [(), ("--help",), ("help",), ("up", "--help")])
def test_help_points_to_wsl_and_the_dev_container(args):
    done = devenv(*args)
    assert (done.returncode, "WSL" in done.stdout, "Reopen in Container" in done.stdout) == (0, True, True)


@pytest.mark.parametrize("args", [("up",), ("run", "python", "--help"), ("-C", ".", "doctor")])
def test_a_command_is_refused_with_the_next_step(args):
    done = devenv(*args)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: devenv debugs Linux programs")
    assert "hint: run `wsl --install`" in done.stderr

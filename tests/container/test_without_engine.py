"""The parts of the container runtime that need no engine."""

import os
import subprocess
import sys

from devenv.config.plan import load_plan
from devenv.runtimes.container import instance


def test_the_agent_runs_a_command_by_the_module_path_that_every_host_uses():
    no_terminals, no_size, umask = "", "00" * 8, str(0o27)
    agent = [sys.executable, "-I", "-m", "devenv.container.agent", "run", os.urandom(16).hex()]
    command = [*agent, no_terminals, no_size, umask, "sh", "-c", "umask; exit 7"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout.read() == b"0027\n"
        assert running.wait() == 7


def test_a_worktrees_repository_is_mounted_read_only(tmp_path):
    main, worktree = tmp_path / "the repository", tmp_path / "worktree"
    git = ["git", "-C", main, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    main.mkdir()
    for args in (["init"], ["commit", "--allow-empty", "-m", "First"], ["worktree", "add", worktree]):
        subprocess.run([*git, *args], check=True, capture_output=True)

    def folders(root):
        mounts = instance._mounts(load_plan(root))
        return {mount["Source"]: mount["ReadOnly"] for mount in mounts if mount["Source"].startswith(str(tmp_path))}

    assert folders(worktree) == {str(main / ".git"): True, str(worktree): False}
    assert folders(main) == {str(main): False}

"""The parts of the container runtime that need no engine."""

import http.server
import json
import os
import socketserver
import struct
import subprocess
import sys
import threading

from devenv.config.plan import load_plan
from devenv.runtimes.container import instance

REPLAY = """
import sys
from devenv.runtimes.container.replay import try_forward
record = {"socket": sys.argv[1], "container": sys.argv[2], "passed": [], "set": {"WORD": "one"}}
try_forward(record, ["run", "true"], "/folder", with_input=False)
print("left to the full run")
"""


class MockEngine(http.server.BaseHTTPRequestHandler):
    """Has one container, `ours`, in which any command prints on both streams and exits with 7."""

    def reply(self, status, body):
        self.wfile.write(b"HTTP/1.1 %d X\r\n\r\n%s" % (status, body))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/containers/ours/exec":
            self.server.created = body
            self.reply(201, b'{"Id": "1"}')
        elif self.path == "/exec/1/start" and self.headers["Upgrade"] == "tcp":
            self.reply(101, struct.pack("!BxxxI3sBxxxI3s", 1, 3, b"out", 2, 3, b"err"))
        else:
            self.reply(404, b"{}")

    def do_GET(self):
        self.reply(200, b'{"Running": false, "ExitCode": 7}')


def test_the_fast_path_forwards_to_a_running_container_and_to_no_other(tmp_path):
    def replay(container):
        command = [sys.executable, "-c", REPLAY, engine.server_address, container]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        return done.returncode, done.stdout, done.stderr

    with socketserver.UnixStreamServer(str(tmp_path / "sock"), MockEngine) as engine:
        threading.Thread(target=engine.serve_forever, daemon=True).start()
        try:
            assert replay("ours") == (7, "out", "err")
            assert replay("gone") == (0, "left to the full run\n", "")
        finally:
            engine.shutdown()
    assert (engine.created["Env"], engine.created["WorkingDir"]) == (["WORD=one"], "/folder")
    assert "devenv.container.agent" in engine.created["Cmd"]
    assert engine.created["Cmd"][-3:] == ["/opt/devenv/bin/devenv", "run", "true"]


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

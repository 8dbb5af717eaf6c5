"""Kills, full disks, failed downloads, no network, and the shared caches."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import time

import psutil
import pytest

from devenv.toolchain import lockfile
from tests.support import Workspace, conda_tools, is_running, wait_until

AT = ("src/scale.cpp:/return total/", "--expect", "total=43", "--", "python", "main.py")
MINE = '{"configurations": [\n  {"name": "mine"} // kept\n]}\n'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def assert_whole(workspace, before):
    after = workspace.files()
    assert [name for name in before if name != ".vscode/launch.json" and after.get(name) != before[name]] == []
    assert '{"name": "mine"}' in workspace.read(".vscode/launch.json")
    lockfile.read(workspace.root / "devenv.toml.lock")


@pytest.fixture
def mine(calc):
    calc.write(".vscode/launch.json", MINE)
    return calc


@pytest.mark.parametrize("seed", [*(pytest.param(n, marks=pytest.mark.slow) for n in range(19)), 19])
def test_up_succeeds_after_kill_9(mine, seed):
    """The moment is a seeded number of progress lines, and a little more, so that it falls alike on any machine."""
    before, chance = mine.files(), random.Random(seed)
    devenv = mine.start("up")
    for _ in range(1 + seed * 7 % 12):
        devenv.stderr.readline()
    time.sleep(chance.uniform(0, 0.5))
    family = psutil.Process(devenv.pid).children(recursive=True)
    devenv.kill()
    devenv.communicate()
    assert_whole(mine, before)
    assert mine.report("up")["ok"]
    assert_whole(mine, before)
    assert not any(map(is_running, family))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_compiler_outlives_devenv(empty, number):
    empty.write("devenv.toml", "build.command = 'mkfifo never.h; cc -include never.h -c -x c /dev/null'")
    devenv = empty.start("build")

    def with_a_compiler():
        with contextlib.suppress(psutil.Error):
            family = psutil.Process(devenv.pid).children(recursive=True)
            return any(member.name() == "cc1" for member in family) and family

    family = wait_until(with_a_compiler)
    devenv.send_signal(number)
    devenv.communicate()
    wait_until(lambda: not any(map(is_running, family)), 10)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("kilobytes", [4, 20_000])
def test_up_succeeds_after_a_full_disk(tmp_path, kilobytes):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=300m", "none", tmp_path], check=True)
    try:
        calc = Workspace.of("calc", tmp_path / "calc")
        calc.write(".vscode/launch.json", MINE)
        before, room = calc.files(), os.statvfs(tmp_path)
        with (tmp_path / "filler").open("wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, room.f_bavail * room.f_bsize - kilobytes * 1024)
        assert "free some disk space" in calc.devenv("up", status=3).stderr
        assert_whole(calc, before)
        (tmp_path / "filler").unlink()
        assert calc.report("up")["ok"]
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_linker_on_a_full_disk_is_not_taken_for_a_fault_in_the_source(empty):
    empty.write("main.c", "int main(void) { return 0; }\n")
    empty.write("devenv.toml", '[build]\ncommand = "cc main.c -o /dev/full"\n')
    assert "free some disk space" in empty.devenv("build", status=3).stderr


def test_a_warm_cache_needs_no_network_and_a_failed_download_loses_nothing(mine, tmp_path):
    mine.devenv("lock")
    nowhere = f"http://127.0.0.1:{free_port()}"
    cut_off = {"HTTPS_PROXY": nowhere, "HTTP_PROXY": nowhere, "NO_PROXY": "", "UV_HTTP_RETRIES": "0"}
    cut_off |= {name.lower(): value for name, value in cut_off.items()}
    other = Workspace.of("calc", tmp_path / "other", env=cut_off | {"DEVENV_DEBUG_CACHE": str(tmp_path / "cold")})
    other.write("devenv.toml.lock", mine.read("devenv.toml.lock"))
    other.write(".vscode/launch.json", MINE)
    before = other.files()
    assert "network" in other.devenv("up", "--locked", status=3).stderr
    assert_whole(other, before)
    other.env = cut_off
    assert other.report("up", "--locked")["ok"]


@pytest.mark.slow
def test_checkouts_share_compiles_through_redis_and_keep_their_own_paths(tmp_path):
    tools, port = conda_tools("redis-server", folder=tmp_path) / "bin", str(free_port())
    server = [tools / "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with subprocess.Popen(server, cwd=tmp_path, stdout=subprocess.DEVNULL) as redis:
        try:
            for name, hits in (("first", "0"), ("the second", "2")):
                calc = Workspace.of("calc", tmp_path / name)
                own = tmp_path / f"ccache {name}"
                calc.write(
                    "devenv.toml", f"[build]\nremote_cache = 'redis://127.0.0.1:{port}'\nenv.CCACHE_DIR = '{own}'"
                )
                calc.devenv("up", "--no-verify")
                statistics = calc.devenv("run", "ccache", "--dir", own, "--print-stats").stdout
                assert f"remote_storage_hit\t{hits}\n" in statistics
                assert calc.check(*AT)["verdict"] == "hit"
        finally:
            redis.terminate()
    assert bytes(tmp_path / "first") not in next(calc.root.glob("src/calc/*.so")).read_bytes()
    assert str(calc.root) in [user for part in calc.report("cache")["parts"] for user in part["workspaces"]]

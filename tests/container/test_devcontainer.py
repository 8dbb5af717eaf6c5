"""The generated dev container, under the reference CLI."""

import json
import os
import shutil
import subprocess

import pytest

from tests.container.conftest import USER, give_away, users_workspace
from tests.render.test_extension import SERVER, install_server
from tests.support import REPOSITORY, Workspace, conda_tools

CLI = "@devcontainers/cli@0.80.1"


@pytest.fixture(scope="module")
def cli(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    tools = os.path.dirname(shutil.which("npm") or conda_tools("nodejs=22", folder=folder) / "bin/npm")
    env = {**os.environ, "PATH": f"{os.environ['PATH']}:{tools}"}
    subprocess.run(["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", CLI], env=env, check=True)
    # The CLI asks for its user's name, and the tests' user has only a number.
    named = Workspace(folder).write(
        "bin/id", '#!/bin/sh\n[ "$*" = "-u -n" ] && exec echo tester\nexec /usr/bin/id "$@"\n'
    )
    named.chmod(0o755)
    env["PATH"] = f"{named.parent}:{env['PATH']}"
    # With no network of its own it skips a manifest that it would fetch, and still reaches the engine's socket.
    alone = ["unshare", "--net"] if os.geteuid() == 0 else []

    def run(workspace, command, *args, status=0, configuration="native-debug"):
        config = workspace.root / ".devcontainer" / configuration / "devcontainer.json"
        words = [
            folder / "node_modules/.bin/devcontainer",
            command,
            "--workspace-folder",
            workspace.root,
            "--config",
            config,
        ]
        scratch = {"PATH": env["PATH"], "TMPDIR": workspace.env["HOME"]}
        scratch["DOCKER_BUILDKIT"] = workspace.env.get("DOCKER_BUILDKIT", "0")
        done = subprocess.run(
            [*alone, *workspace.prefix, *words, *args],
            env=workspace.environ | scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout + done.stderr[-6000:]
        return done

    return run


def clone(source, destination):
    commit = "-c user.name=t -c user.email=t@example.org commit -qm t"
    for command in (["init", "-q"], ["add", "."], commit.split(), ["clone", "-q", ".", destination]):
        subprocess.run(["git", *command], cwd=source, check=True)
    give_away(destination)


def remove(client, container):
    volumes = [mount["Name"] for mount in client.inspect_container(container)["Mounts"] if mount["Type"] == "volume"]
    client.remove_container(container, force=True)
    for volume in volumes:
        client.remove_volume(volume)


def test_a_fresh_clone_is_proven_before_the_editor_connects(client, cli, tmp_path):
    with users_workspace("shapes", tmp_path) as teammate:
        author = Workspace.of("shapes", tmp_path / "author")
        author.write(".gitignore", "__pycache__/\n")
        author.devenv("lock")
        author.devenv("render")
        teammate.root = tmp_path / "clone"
        clone(author.root, teammate.root)
        teammate.env |= {"NO_PROXY": None, "no_proxy": "localhost, host.invalid"}
        Workspace(tmp_path).write("home/.docker/config.json", '{"proxies": {"default": {"noProxy": "engine.invalid"}}}')
        give_away(tmp_path / "home")
        started = cli(teammate, "up")
        container = json.loads(started.stdout.splitlines()[-1])["containerId"]
        try:
            assert "Proven: 2 of 2" in started.stderr
            assert "conda packages, " not in started.stderr.rpartition("postCreateCommand")[2]
            report = json.loads(cli(teammate, "exec", "devenv", "verify", "--json").stdout)
            assert [check["verdict"] for check in report["checks"]] == ["hit", "hit"]
            cli(teammate, "exec", "devenv", "verify", "--break", "src/geometry.cpp:/throw/", status=1)
            assert cli(teammate, "exec", "python", "demo.py").stdout.strip() == "triangle: 6"
            assert cli(teammate, "exec", "git", "status", "--porcelain").stdout.strip() == ""
            assert {path.lstat().st_uid for path in teammate.root.rglob("*")} == {USER}
            proxies = cli(teammate, "exec", "printenv", "NO_PROXY", "no_proxy").stdout.splitlines()
            assert proxies == ["engine.invalid", "localhost, host.invalid"]
            teammate.devenv("down")
            assert client.inspect_container(container)["State"]["Running"]
        finally:
            remove(client, container)


@pytest.mark.slow
def test_this_repositorys_own_dev_container_runs_its_checkout(client, cli, tmp_path):
    leftovers = shutil.ignore_patterns(".venv", ".git", ".*_cache", ".devenv-state", "__pycache__")
    shutil.copytree(REPOSITORY, tmp_path / "copy", ignore=leftovers)
    with users_workspace("calc", tmp_path) as workspace:
        subprocess.run(["chown", "-hR", str(os.geteuid()), tmp_path / "copy"], check=True)
        workspace.root = tmp_path / "clone"
        clone(tmp_path / "copy", workspace.root)
        started = cli(workspace, "up")
        try:
            assert "Proven" in started.stderr
            workspace.edit("devenv/__init__.py", '__version__ = "', '__version__ = "9')
            assert cli(workspace, "exec", "devenv", "--version").stdout.startswith("devenv 9")
        finally:
            remove(client, json.loads(started.stdout.splitlines()[-1])["containerId"])


def test_the_user_can_be_root_for_a_rootless_engine(cli, calc, tmp_path):
    calc.devenv("render")
    for user, expected in ((None, "dev"), ("root", "root")):
        calc.env |= {"HOME": str(tmp_path), "DEVENV_DEBUG_CONTAINER_USER": user}
        assert json.loads(cli(calc, "read-configuration").stdout)["configuration"]["remoteUser"] == expected


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="the private Podman is root's")
@pytest.mark.parametrize("builder", ["buildkit", "podman"])
def test_other_builders_with_devices_mounts_and_the_extension(client, cli, tmp_path, request, builder):
    """Two nodes that any Linux has stand in for an accelerator's. The editor's server is the real one."""
    shapes = Workspace.of("shapes", tmp_path / "shapes")
    driver = Workspace(tmp_path).write("driver/version.info", "25.0")
    settings = f"container = {{device_nodes = ['/dev/net', '/dev/fuse'], mounts = ['{driver}']}}"
    shapes.write("devenv.toml", f"{settings}\n{shapes.read('devenv.toml')}")
    shapes.write("uv.toml", f'exclude-newer = "{os.environ.get("UV_EXCLUDE_NEWER", "2100-01-01")}"\n')
    shapes.devenv("lock")
    shapes.devenv("render")
    editor = conda_tools("code-server", folder=tmp_path)
    install_server(tmp_path / "server", editor, "/opt/editor")

    shapes.env |= {"HOME": str(tmp_path), "DOCKER_BUILDKIT": "1", "DEVENV_DEBUG_CONTAINER_USER": "root"}
    options = []
    if builder == "podman":
        address, engine = request.getfixturevalue("podman")
        list(engine.load_image(client.get_image(os.environ["DEVENV_DEBUG_BASE_IMAGE"])))
        program = conda_tools("podman", "runc", folder=tmp_path) / "bin/podman"
        remote = Workspace(tmp_path).write("podman", f'#!/bin/sh\nCONTAINER_HOST={address} exec {program} "$@"\n')
        remote.chmod(0o755)
        options, client = ["--docker-path", remote], engine

    def run(command, *args):
        return cli(shapes, command, *options, *args, configuration="native-debug.with-devices")

    mounts = [f"source={editor},target=/opt/editor", f"source={tmp_path}/server,target=/root/.vscode-server"]
    started = run("up", *(f"--mount=type=bind,{mount}" for mount in mounts))
    container = json.loads(started.stdout.splitlines()[-1])["containerId"]
    try:
        assert "Proven: 2 of 2" in started.stderr
        run("exec", "test", "-c", "/dev/net/tun", "-a", "-c", "/dev/fuse")
        assert run("exec", "cat", driver).stdout == "25.0"
        listed = run("exec", f"/root/.vscode-server/{SERVER}", "--list-extensions")
        assert listed.stdout.split() == ["devenv.devenv-debug"]
        history = client.history(client.inspect_container(container)["Image"])
        assert ("prepare.sh" in str(history), "CONDA_CHANNEL_ALIAS=http" in str(history)) == (True, False)
    finally:
        remove(client, container)

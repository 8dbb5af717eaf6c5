"""These tests use a real engine, and only one that DOCKER_HOST names: `eval "$(scripts/engine start)"`."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import docker
import pytest

from devenv.errors import ProvisionError
from devenv.runtimes.container import engine
from tests.support import Workspace, conda_tools, unavailable, wait_until

USER = 54321 if os.geteuid() == 0 else os.geteuid()
# Root becomes an ordinary user, who keeps only the right to read an interpreter that may be in root's home.
_AS_USER = (
    f"setpriv --reuid {USER} --regid {USER} --clear-groups --securebits +no_setuid_fixup"
    " --inh-caps -all,+dac_read_search --ambient-caps +dac_read_search"
)


@pytest.fixture(scope="session")
def client():
    try:
        if os.environ.get("DOCKER_HOST"):
            return engine.connect()
        reason = "DOCKER_HOST is not set"
    except ProvisionError as error:
        reason = error.message
    return unavailable(f"no container engine for the tests: {reason}")


def give_away(*folders):
    if os.geteuid() == 0:
        subprocess.run(["chown", "-hR", f"{USER}:{USER}", *folders], check=True)


@contextlib.contextmanager
def users_workspace(project, folder):
    home = folder / "home"
    home.mkdir()
    env = {"DEVENV_DEBUG_RUNTIME": None, "HOME": str(home), "DEVENV_DEBUG_CACHE": None, "XDG_CACHE_HOME": None}
    prefix = tuple(_AS_USER.split()) if os.geteuid() == 0 else ()
    workspace = Workspace.of(project, folder / f"my {project}", env=env, prefix=prefix)
    # A dev container does not inherit the environment variable that pins Python packages.
    if cutoff := os.environ.get("UV_EXCLUDE_NEWER"):
        workspace.write("uv.toml", f'exclude-newer = "{cutoff}"\n')
    give_away(folder)
    try:
        yield workspace
    finally:
        workspace.devenv("down", status=None)


def container_of(client, workspace):
    (found,) = client.containers(all=True, filters={"label": f"devenv-debug.workspace={workspace.root}"})
    return found["Id"]


@pytest.fixture
def podman(tmp_path):
    """The address of a private Podman's socket, and a client of it."""
    tools = conda_tools("podman", "runc", folder=tmp_path) / "bin"
    # A socket's path has a limit that pytest's folders exceed.
    with tempfile.TemporaryDirectory(prefix="podman-") as home:
        address = f"unix://{home}/api"
        files = Workspace(Path(home))
        files.write(".config/containers/policy.json", '{"default": [{"type": "insecureAcceptAnything"}]}')
        settings = files.write(
            "containers.conf", "[containers]\ndefault_ulimits = ['nofile=1024:1024', 'nproc=1024:1024']"
        )
        env = {**os.environ, "HOME": home, "CONTAINERS_CONF": str(settings), "PATH": f"{tools}:{os.environ['PATH']}"}
        command = [tools / "podman", "--root", f"{home}/root", "--runroot", f"{home}/run", "--tmpdir", f"{home}/tmp"]
        command += ["--runtime", tools / "runc", "--cgroup-manager", "cgroupfs", "--events-backend", "file"]
        with subprocess.Popen([*command, "system", "service", "--time", "0", address], env=env) as service:
            try:
                wait_until(Path(home, "api").exists, 30)
                yield address, docker.APIClient(address, version="auto", timeout=600)
            finally:
                service.terminate()
                service.wait()
                subprocess.run(["umount", "-q", f"{home}/root/overlay"], check=False)

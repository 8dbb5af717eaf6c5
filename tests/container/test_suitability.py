"""Engines that answer but cannot do the job, and what `auto` makes of them.

The engine is real. Where a test needs SELinux, remapped users or another release, it edits the engine's description of
itself, in the documented form.
"""

import json
import os
import shutil
import stat

import docker
import pytest

from devenv.config.plan import load_plan
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError
from devenv.runtimes import auto
from devenv.runtimes.container import credentials, engine, instance, runtime, suitability
from devenv.runtimes.container.image import Image
from devenv.runtimes.protocol import CommandLine
from devenv.toolchain.lock_policy import LockPolicy
from tests.support import Silent, Warnings


def detect(workspace, profile=None):
    return auto.detect(workspace.root, load_plan(workspace.root, profile))


def describe_as(monkeypatch, method, **facts):
    real = getattr(docker.APIClient, method)
    monkeypatch.setattr(docker.APIClient, method, lambda *args, **options: real(*args, **options) | facts)


@pytest.fixture
def nvidia_driver(monkeypatch):
    if shutil.which("nvidia-ctk"):
        pytest.skip("this machine has NVIDIA's container toolkit")
    monkeypatch.setattr(instance, "_NVIDIA_DRIVER_FILES", ("/dev/null",))


def test_a_plain_engine_is_chosen_and_keeps_nothing_of_the_probe(client, empty, monkeypatch):
    monkeypatch.setattr(suitability.uuid, "uuid4", lambda: suitability.uuid.UUID(int=os.getpid()))
    name = f"devenv-probe-{os.getpid():032x}"
    assert detect(empty) == ("container", "a container engine answers")
    assert (client.images(name), client.containers(all=True, filters={"name": name})) == ([], [])


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"SecurityOptions": ["name=seccomp,profile=default", "name=userns"]}, "userns-remap"),
        ({"OperatingSystem": "Docker Desktop"}, "Docker Desktop for Linux"),
        ({"OSType": "windows"}, "runs windows containers"),
    ],
)
def test_auto_falls_back_and_a_named_runtime_fails_before_it_locks(client, empty, monkeypatch, facts, reason):
    describe_as(monkeypatch, "info", **facts)
    monkeypatch.setattr(suitability.platform, "release", lambda: "6.8.0-generic")
    chosen = detect(empty)
    assert (chosen.runtime, reason in chosen.reason, "--runtime local" in chosen.reason) == ("local", True, False)
    environment, up = Environment(empty.root, "native-debug-container"), CommandLine(["up"], empty.root, LockPolicy())
    with pytest.raises(ProvisionError, match=reason) as raised:
        runtime.forward(load_plan(empty.root), environment, up, Silent())
    assert (raised.value.hint.endswith("`--runtime local`"), list(empty.root.iterdir())) == (True, [])


def test_docker_desktop_under_wsl_keeps_the_user(client, empty, monkeypatch):
    describe_as(monkeypatch, "info", OperatingSystem="Docker Desktop")
    monkeypatch.setattr(suitability.platform, "release", lambda: "5.15.167.4-microsoft-standard-WSL2")
    assert detect(empty).runtime == "container"


def test_selinux_counts_when_enforced_and_until_the_advice_is_followed(client, empty, monkeypatch):
    describe_as(monkeypatch, "info", SecurityOptions=["name=selinux"])
    monkeypatch.setattr(suitability, "_SELINUX_MODE", empty.write("enforce", "0"))
    assert detect(empty).runtime == "container"
    empty.write("enforce", "1")
    chosen = detect(empty)
    assert (chosen.runtime, "SELinux" in chosen.reason) == ("local", True)
    empty.write("devenv.toml", chosen.reason.split("`")[3])
    assert detect(empty).runtime == "container"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_a_rootless_engine_cannot_use_the_group_of_a_device(client, empty, monkeypatch):
    describe_as(monkeypatch, "info", SecurityOptions=["name=rootless"])
    node = empty.write("renderD128", "")
    os.chown(node, 54320, 54320)
    node.chmod(0o660)
    monkeypatch.setattr(instance, "devices", lambda plan: [str(node)])
    assert "lacks the group" in detect(empty).reason
    node.chmod(0o666)
    assert detect(empty).runtime == "container"
    empty.write("devenv.toml", "container.groups = ['54320']")
    assert not instance._options(client, load_plan(empty.root), "tag")["host_config"].get("GroupAdd")


def test_a_driver_without_nvidias_toolkit(client, empty, nvidia_driver):
    chosen = detect(empty, "cuda-debug")
    assert (chosen.runtime, "NVIDIA's container toolkit" in chosen.reason) == ("local", True)
    assert detect(empty).runtime == "container"


@pytest.mark.slow
def test_podman_without_a_cdi_file_or_too_old_for_gpus(empty, podman, nvidia_driver, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", podman[0])
    assert detect(empty).runtime == "container"
    assert "nvidia-ctk cdi generate" in detect(empty, "cuda-debug").reason
    describe_as(monkeypatch, "version", Version="4.9.3")
    assert "Podman 4.9.3 gives a container no GPU" in detect(empty, "cuda-debug").reason


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount")
def test_up_and_doctor_in_a_folder_that_the_engine_cannot_see(client, empty):
    # The folder is in a file system that only the command has, as when devenv itself runs in a container.
    enter = 'mount -t tmpfs none "$0" && mkdir "$0/only-here" && cd "$0/only-here" && exec "$@"'
    empty.prefix, empty.env = ("unshare", "--mount", "sh", "-c", enter, empty.root), {"DEVENV_DEBUG_RUNTIME": None}
    report = empty.report("doctor", status=None)
    (finding,) = (each for each in report["findings"] if each["name"] == "engine")
    assert (report["runtime"], finding["state"], "cannot see" in finding["detail"]) == ("local", "warning", True)
    stderr = empty.devenv("up", "--runtime", "container", status=3).stderr
    assert ("cannot see" in stderr, "building on" in stderr) == (True, False)


def test_a_workspace_with_a_container_environment_does_not_switch(empty, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{empty.root}/absent")
    assert detect(empty).runtime == "local"
    empty.write(".devenv-state/envs/native-debug-container/.devenv-made", "")
    assert detect(empty) == ("container", "this workspace has a container environment")
    last = {"profile": "native-debug", "runtime": "local", "environment": "native-debug-local"}
    empty.write(".devenv-state/current.json", json.dumps(last))
    assert detect(empty).runtime == "local"


def scratch_image(workspace, dockerfile):
    image = Image(load_plan(workspace.root))
    image.__dict__["files"] = {"Dockerfile": dockerfile.encode()}
    return image


@pytest.mark.parametrize("settings", [{"credsStore": "absent.exe"}, {"credHelpers": {"one.invalid": "absent.exe"}}])
def test_a_build_goes_on_without_a_missing_credential_helper(client, empty, monkeypatch, settings):
    monkeypatch.setenv("DOCKER_CONFIG", str(empty.write("docker/config.json", json.dumps(settings)).parent))
    image, warnings = scratch_image(empty, f"FROM scratch\nLABEL folder={empty.root.name}\n"), Warnings()
    assert image.ensure(engine.connect(), warnings, empty.root / "log")
    client.remove_image(image.tag)
    assert ["docker-credential-absent.exe" in warning for warning in warnings] == [True]


def test_the_logins_of_a_working_helper_stay(client, empty, monkeypatch):
    settings = {"credsStore": "absent", "credHelpers": {"one.invalid": "works"}}
    monkeypatch.setenv("DOCKER_CONFIG", str(empty.write("docker/config.json", json.dumps(settings)).parent))
    helper = empty.write("docker-credential-works", """#!/bin/sh\necho '{"Username": "me", "Secret": "word"}'\n""")
    helper.chmod(stat.S_IRWXU)
    monkeypatch.setenv("PATH", str(empty.root), prepend=os.pathsep)
    own = engine.connect()
    credentials.load(own, Silent())
    assert docker.auth.get_config_header(own, "one.invalid") == docker.auth.encode_header(
        {"ServerAddress": "one.invalid", "Username": "me", "Password": "word"}
    )


def test_a_failed_build_is_known_by_error_detail_alone(client, empty, monkeypatch):
    real = docker.APIClient.build

    def without_error_key(*args, **options):
        return ({key: value for key, value in event.items() if key != "error"} for event in real(*args, **options))

    monkeypatch.setattr(docker.APIClient, "build", without_error_key)
    with pytest.raises(ProvisionError, match="could not be built") as raised:
        scratch_image(empty, "FROM scratch\nCOPY absent /\n").ensure(client, Silent(), empty.root / "log")
    assert "COPY failed" in raised.value.excerpt

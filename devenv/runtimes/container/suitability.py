"""Checks that an engine which answers can run a workspace's container. It downloads and builds nothing."""

import io
import logging
import os
import platform
import re
import stat
import sys
import tarfile
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devenv.config.plan import Plan
from devenv.errors import ProvisionError
from devenv.log import suppress
from devenv.runtimes.container import engine, instance
from devenv.runtimes.container.engine import OTHERWISE

if TYPE_CHECKING:
    import docker

_SELINUX_MODE = Path("/sys/fs/selinux/enforce")
# Earlier releases drop a request for GPUs without an error.
_PODMAN_WITH_GPUS = (5, 4)
# What Docker and Podman say when they have nothing that provides GPUs.
_NO_GPU_PROVIDER = re.compile(r"could not select device driver|CDI device|GPU vendor")
_NO_SUCH_FOLDER = re.compile(r"bind source path does not exist|mounts denied", re.IGNORECASE)
_READ_AND_WRITE = stat.S_IROTH | stat.S_IWOTH


def require(client: "docker.APIClient", plan: Plan) -> None:
    """Raise unless the engine can do the job. The error's message reads on from "since"."""
    with engine.translated_errors():
        info = client.info()
        if info.get("OSType", "linux") != "linux":
            raise ProvisionError(
                f"the container engine runs {info['OSType']} containers",
                hint=f"switch it to Linux containers, {OTHERWISE}",
            )
        _require_same_user(info)
        _require_selinux_access(info, plan)
        _require_device_access(info, plan)
        _require_recent_podman(client, plan)
        _try_empty_container(client, plan)


def _require_same_user(info: dict[str, Any]) -> None:
    """The container writes to the workspace under the user's own id, which must mean the same inside."""
    if engine.has_security_option(info, "userns") and not engine.has_security_option(info, "rootless"):
        raise ProvisionError(
            "the container engine remaps users (`userns-remap`), so a container cannot write to the workspace",
            hint=f"point DOCKER_HOST at an engine without that setting, such as a rootless one, {OTHERWISE}",
        )
    is_plain_linux = sys.platform == "linux" and not re.search("microsoft|linuxkit", platform.release().lower())
    if is_plain_linux and info.get("OperatingSystem") == "Docker Desktop":
        raise ProvisionError(
            "Docker Desktop for Linux remaps users, so a container cannot write to the workspace",
            hint=f"install Docker Engine and run `docker context use default`, {OTHERWISE}",
        )


def _require_selinux_access(info: dict[str, Any], plan: Plan) -> None:
    container = plan.settings.container
    has_own_label = container.privileged or any(option.startswith("label") for option in container.security_opt)
    if has_own_label or not engine.has_security_option(info, "selinux") or not _is_selinux_enforced():
        return
    with suppress(OSError):
        if b":container_file_t:" in os.getxattr(plan.root, "security.selinux"):
            return
    raise ProvisionError(
        "SELinux keeps containers out of the workspace",
        hint=f'set `container.security_opt = ["label=disable"]` in devenv.toml, {OTHERWISE}',
    )


def _is_selinux_enforced() -> bool:
    with suppress(OSError):
        return _SELINUX_MODE.read_text().strip() == "1"
    return False


def _require_device_access(info: dict[str, Any], plan: Plan) -> None:
    """A rootless engine's container has the user's id, and none of the user's other groups."""
    if not engine.has_security_option(info, "rootless"):
        return
    for device in instance.devices(plan):
        if _opens_only_by_group(device):
            raise ProvisionError(
                f"a rootless engine's container lacks the group that may open {device}",
                hint=f'run `sudo setfacl -m "u:$USER:rw" {device}`, {OTHERWISE}',
            )


def _opens_only_by_group(device: str) -> bool:
    facts = os.stat(device)
    if stat.S_ISDIR(facts.st_mode) or facts.st_uid == os.getuid() or facts.st_gid == os.getgid():
        return False
    # A desktop's login gives its user an entry in the device's access list.
    return facts.st_mode & _READ_AND_WRITE != _READ_AND_WRITE and "system.posix_acl_access" not in os.listxattr(device)


def _require_recent_podman(client: "docker.APIClient", plan: Plan) -> None:
    if not instance.has_gpus(plan) or not engine.is_podman(client):
        return
    version = client.version()["Version"]
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _PODMAN_WITH_GPUS:
        raise ProvisionError(
            f"Podman {version} gives a container no GPU through its socket",
            hint=f"install Podman {'.'.join(map(str, _PODMAN_WITH_GPUS))} or later, {OTHERWISE}",
        )


def _try_empty_container(client: "docker.APIClient", plan: Plan) -> None:
    """Ask for the workspace and the GPUs in a container of an empty image.

    That has no program, so its start always fails. The engine looks for the folder and the GPUs first.
    """
    import docker

    name = f"devenv-probe-{uuid.uuid4().hex}"
    wants_gpus = instance.has_gpus(plan)
    host_config = client.create_host_config(
        mounts=[docker.types.Mount("/workspace", str(plan.root), type="bind", read_only=True)],
        network_mode="none",
        device_requests=instance.gpu_requests(client) if wants_gpus else None,
    )
    try:
        client.import_image_from_data(_empty_archive(), repository=name)
        client.create_container(name, ["/absent"], name=name, host_config=host_config)
        if wants_gpus:
            client.start(name)
    except docker.errors.APIError as error:
        _raise_if_known(str(error.explanation), plan, is_podman=engine.is_podman(client))
        logging.getLogger(__name__).debug("the empty container did not start: %s", error)
    finally:
        with suppress(docker.errors.APIError):
            client.remove_container(name, force=True)
        with suppress(docker.errors.APIError):
            client.remove_image(name)


def _empty_archive() -> bytes:
    content = io.BytesIO()
    tarfile.open(fileobj=content, mode="w").close()
    return content.getvalue()


def _raise_if_known(explanation: str, plan: Plan, *, is_podman: bool) -> None:
    """Raise the error for a refusal that the real container would get too. The engine gives the reason only as text."""
    if _NO_SUCH_FOLDER.search(explanation):
        raise ProvisionError(
            f"the container engine cannot see {plan.root}",
            excerpt=explanation,
            hint=f"use an engine that runs on this machine and shares that folder, {OTHERWISE}",
        )
    if _NO_GPU_PROVIDER.search(explanation):
        then = "run `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`" if is_podman else "restart Docker"
        raise ProvisionError(
            "the container engine cannot pass in this machine's NVIDIA GPUs",
            excerpt=explanation,
            hint=f"install NVIDIA's container toolkit and {then}, {OTHERWISE}",
        )

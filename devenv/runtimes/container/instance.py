"""Keeps one container per workspace and profile, running as the host's user."""

import glob
import grp
import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devenv import ownership, process
from devenv.config import runtimes
from devenv.config.plan import Plan
from devenv.config.workspace import STATE
from devenv.errors import ProvisionError
from devenv.files import value_digest
from devenv.log import suppress
from devenv.progress import Progress
from devenv.render import image
from devenv.runtimes.container import engine, labels
from devenv.runtimes.container.image import network

if TYPE_CHECKING:
    import docker

_NVIDIA_DRIVER_FILES = ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1")
# A shell as the first process reaps orphans, and not every engine has an init.
_IDLE = 'trap "exit 0" TERM; while :; do sleep 3600 & wait; done'
# Tools look the user up, and a bare number has no entry.
_ADD_USER = (
    'grep -q "^[^:]*:[^:]*:$1:" /etc/passwd || echo "host:x:$1:$2::$HOME:/bin/sh" >> /etc/passwd;'
    'grep -q "^[^:]*:[^:]*:$2:" /etc/group || echo "host:x:$2:" >> /etc/group;'
    'mkdir -p "$HOME" && chown "$1:$2" "$HOME"'
)


def devices(plan: Plan) -> list[str]:
    """The devices of the settings that this machine has."""
    return [
        path
        for pattern in plan.settings.container.devices
        for path in sorted(glob.glob(pattern))
        if not os.path.isdir(path) or path == pattern
    ]


def has_gpus(plan: Plan) -> bool:
    """Whether the settings ask for NVIDIA's GPUs, and this machine has their driver."""
    return plan.settings.container.gpus and any(map(os.path.exists, _NVIDIA_DRIVER_FILES))


def privileges(plan: Plan) -> list[str]:
    """What the settings grant beyond SYS_PTRACE."""
    container = plan.settings.container
    granted = [*container.security_opt, *devices(plan)]
    if container.privileged:
        granted.insert(0, "privileged")
    if has_gpus(plan):
        granted.append("GPUs")
    return granted


def _git_folder(root: Path) -> list[Path]:
    """The repository of a worktree or a submodule, which is outside it. Builds ask git for versions."""
    link = root / ".git"
    if not link.is_file() or not shutil.which("git"):
        return []
    answer = process.ask(process.Command(("git", f"--git-dir={link}", "rev-parse", "--git-common-dir"), cwd=root))
    if not answer.ok:
        return []
    return [(root / answer.output.removesuffix("\n")).resolve()]


def _checkout(root: Path) -> list[Path]:
    """The top of the git checkout, since a project in a subfolder often compiles sources from above it."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    # A home folder under git is no checkout.
    if top is None or Path.home().is_relative_to(top):
        return []
    return [top]


def _mounts(plan: Plan) -> list[dict[str, Any]]:
    """The container's mounts. Each is at its host path, since debuggers miss breakpoints silently when paths differ."""
    writable = [*_checkout(plan.root), plan.root, *(project.folder for project in plan.projects)]
    if (plan.root / STATE).is_symlink():
        writable.append((plan.root / STATE).resolve())
    drivers = (Path(path) for path in plan.settings.container.mounts if os.path.exists(path))
    only_read = (*plan.files, *drivers, *_git_folder(writable[0]))
    mounts = [
        {"Type": "bind", "Source": str(path), "Target": str(path), "ReadOnly": path not in writable}
        for path in dict.fromkeys((*only_read, *writable))
        if not any(folder in path.parents for folder in writable)
    ]
    if checkout := image.source(plan).folder:
        source = str((plan.root / checkout).resolve())
        mounts.append({"Type": "bind", "Source": source, "Target": image.SOURCE_MOUNT, "ReadOnly": True})
    return [*mounts, {"Type": "volume", "Source": f"devenv-debug-cache-{os.getuid()}", "Target": image.CACHE}]


def _group(name: str) -> str:
    """A group's number on the host, whose groups own the devices. It is empty if there is no such group."""
    with suppress(KeyError):
        return str(grp.getgrnam(name).gr_gid)
    return name if name.isdigit() else ""


def gpu_requests(client: "docker.APIClient") -> list[Any]:
    """The request for all GPUs, as `--gpus all` asks Docker, and `--device nvidia.com/gpu=all` asks Podman."""
    if engine.is_podman(client):
        return [{"Driver": "cdi", "DeviceIDs": ["nvidia.com/gpu=all"]}]
    return [{"Driver": "", "Count": -1, "Capabilities": [["gpu"]]}]


def _options(client: "docker.APIClient", plan: Plan, tag: str) -> dict[str, Any]:
    """The arguments of the SDK's `create_container`."""
    container = plan.settings.container
    # Under a rootless engine the container's root is the host's user.
    rootless = engine.has_security_option(client.info(), "rootless")
    # There the numbers of the host's groups mean nothing.
    groups = set() if rootless else {*map(_group, container.groups), *map(str, os.getgroups())}
    return {
        "image": tag,
        "entrypoint": ["sh", "-c", _IDLE],
        "user": "0:0" if rootless else f"{os.getuid()}:{os.getgid()}",
        "environment": {runtimes.IMAGE_VARIABLE: runtimes.CONTAINER.image, "HOME": f"{image.CACHE}/home"},
        "host_config": client.create_host_config(
            mounts=_mounts(plan),  # type: ignore[arg-type]
            cap_add=["SYS_PTRACE"],
            network_mode=network(),
            privileged=container.privileged,
            security_opt=list(container.security_opt) or None,
            devices=devices(plan),
            device_requests=gpu_requests(client) if has_gpus(plan) else None,
            group_add=sorted(filter(None, groups)),
        ),
    }


def find(client: "docker.APIClient", plan: Plan) -> dict[str, Any] | None:
    """The container of this workspace and profile, in whatever state it is."""
    name = f"/{labels.name(plan.root, plan.profile)}"
    return next((container for container in labels.containers(client, plan.root) if name in container["Names"]), None)


def ensure(client: "docker.APIClient", plan: Plan, tag: str, progress: Progress) -> str:
    """The id of a running container of this image. One that was stopped, deleted or is outdated is brought back."""
    options = _options(client, plan, tag)
    # The state folder's age tells a new clone from a deleted one that is still mounted at the same path.
    claim = plan.root / STATE / ownership.MARK
    wanted = value_digest([options, claim.stat().st_mtime_ns])
    found = find(client, plan)
    if found and found["Labels"].get(labels.OPTIONS) != wanted:
        progress.note("replacing the container, since its image or settings have changed")
        client.remove_container(found["Id"], force=True)
        found = None
    if found and found["State"] == "running":
        return str(found["Id"])
    marks = {labels.WORKSPACE: str(plan.root), labels.OPTIONS: wanted}
    container = found or client.create_container(**options, name=labels.name(plan.root, plan.profile), labels=marks)
    identity = str(container["Id"])
    try:
        if found and found["State"] == "paused":
            client.unpause(identity)
        else:
            client.start(identity)
        _run(client, identity, ["sh", "-c", _ADD_USER, "sh", *options["user"].split(":")], user="0")
        if _run(client, identity, ["test", "-w", str(claim)]) != 0:
            raise ProvisionError(
                f"the container cannot write to {plan.root}",
                hint="the engine must run on this machine and share that folder; under SELinux, set"
                ' `container.security_opt = ["label=disable"]`. Or use `--runtime local`',
            )
    except BaseException:
        client.remove_container(identity, force=True)
        raise
    return identity


def _run(client: "docker.APIClient", container: str, command: list[str], user: str = "") -> int:
    """Run a command in the container, and return its exit status."""
    execution = client.exec_create(container, command, user=user)
    client.exec_start(execution["Id"])
    return int(client.exec_inspect(execution["Id"])["ExitCode"])

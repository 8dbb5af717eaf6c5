"""Renders `.devcontainer/PROFILE/`, a dev container that works for someone who has never installed devenv."""

import json
import os
import shlex
from pathlib import Path

from devenv import ownership
from devenv.config.model import Container
from devenv.config.plan import Plan
from devenv.config.workspace import STATE
from devenv.render import image, vsix, wheel
from devenv.toolchain.activation import EXTRA_INDEXES, MIRRORS, MIRRORS_ARGUMENT, PROXIES

_CONFIGURATION = "devcontainer.json"
# These files contain `image.MARKER`.
_MARKED = (_CONFIGURATION, "Dockerfile", "prepare.sh", "host-ca.sh", "install_toolchain.py")
# These do not. Each is devenv's only if a marked file is beside it, and it contains one of these texts.
_TYPICAL_CONTENT = {
    "requirements.txt": (b"py-rattler==",),
    "toolchain.json": (b'"megabytes"', b"{}"),
    image.HOST_CA: (b"",),
}
# The user may add lines to these. With `-text`, a checkout on Windows does not change the scripts' line endings.
_GIT_FILES = {".gitignore": f"/{image.HOST_CA}\n!*.whl\n".encode(), ".gitattributes": b"* -text\n"}
# A committed file cannot know a teammate's hardware, and an engine refuses a device or a group that is not there.
_ANY_DEVICE = "${localEnv:DEVENV_DEBUG_DEVICE:/dev/null}"
_ANY_GROUP = "${localEnv:DEVENV_DEBUG_RENDER_GROUP:video}"


def _from_host(*names: str) -> dict[str, str]:
    return {name: f"${{localEnv:{name}}}" for name in names}


def configuration(plan: Plan) -> dict[str, object]:
    """The content of `devcontainer.json`."""
    container = plan.settings.container
    here = image.folder(plan)
    network = "--network=${localEnv:DEVENV_DEBUG_NETWORK:default}"
    mounts = [f"type=volume,source=devenv-debug-${{devcontainerId}},target={image.CACHE}"]
    if checkout := image.source(plan).folder:
        mounts.append(f"type=bind,source=${{localWorkspaceFolder}}/{checkout},target={image.SOURCE_MOUNT},readonly")
    state = f"${{containerWorkspaceFolder}}/{STATE}"
    return {
        "name": f"devenv: {plan.profile}",
        # Windows has no sh, and goes on without private certificates.
        "initializeCommand": f"sh {shlex.join((f'{here}/host-ca.sh', f'{here}/{image.HOST_CA}'))} || echo skipped",
        "build": {
            "dockerfile": "Dockerfile",
            "context": ".",
            "options": [network],
            "args": {
                "BASE_IMAGE": "${localEnv:DEVENV_DEBUG_BASE_IMAGE}",
                "HOST_HOME": "${localEnv:HOME}",
                MIRRORS_ARGUMENT: " ".join(f"{name}={value}" for name, value in _from_host(*MIRRORS).items()),
                **_from_host(*PROXIES),
            },
        },
        **_privileges(container),
        "runArgs": [network, *_device_arguments(container)],
        "mounts": mounts,
        "remoteUser": "dev",
        "containerEnv": {"DEVENV_DEBUG_PROFILE": plan.profile},
        "remoteEnv": {
            "PATH": f"/opt/devenv/bin:{state}/bin:{state}/toolchain/bin:${{containerEnv:PATH}}",
            **_from_host(*MIRRORS, *EXTRA_INDEXES, *PROXIES, *plan.host_env_names),
        },
        "postCreateCommand": "/usr/local/bin/devenv up",
        # An `up` on the host may have pointed the editor's paths elsewhere in the meantime.
        "postAttachCommand": "/usr/local/bin/devenv up --no-verify",
        "waitFor": "postCreateCommand",
        "customizations": {
            "vscode": {"extensions": [*plan.settings.editor.extensions, f"{state}/{vsix.NAME}"]},
            "devenv": {"note": f"{image.MARKER}. Remove this note, and devenv leaves this folder alone."},
        },
    }


def _privileges(container: Container) -> dict[str, object]:
    keys: dict[str, object] = {"capAdd": ["SYS_PTRACE"]}
    if container.security_opt:
        keys["securityOpt"] = container.security_opt
    if container.privileged:
        keys["privileged"] = True
    if container.gpus:
        keys["hostRequirements"] = {"gpu": "optional"}
    return keys


def _device_arguments(container: Container) -> list[str]:
    """The engine's arguments for devices and their groups. Those that differ between machines become variables."""
    devices = dict.fromkeys(_ANY_DEVICE if "*" in device else device for device in container.devices)
    groups = [_ANY_GROUP if group == "render" else group for group in container.groups]
    return [*(f"--device={device}" for device in devices), *(f"--group-add={group}" for group in groups)]


def is_ours(plan: Plan) -> bool:
    """Whether devenv may write the folder. It may not if a file or link of the user's has one of devenv's names."""
    here = plan.root / image.folder(plan)
    if os.path.lexists(here) and not here.is_dir():
        return False
    names = [name for name in (*_MARKED, *_TYPICAL_CONTENT, *_GIT_FILES, wheel.NAME) if os.path.lexists(here / name)]
    if names and set(names).isdisjoint(_MARKED):
        return False
    return all(_is_our_file(here / name) for name in names)


def _is_our_file(path: Path) -> bool:
    if not ownership.is_plain_file(path):
        return False
    content = path.read_bytes()
    if path.name in _MARKED:
        return image.MARKER.encode() in content
    if path.name in _GIT_FILES:
        return set(_GIT_FILES[path.name].splitlines()) <= set(content.splitlines())
    if path.name in _TYPICAL_CONTENT:
        return any(text in content for text in _TYPICAL_CONTENT[path.name])
    # Git LFS may have left a pointer in place of the wheel.
    return wheel.GENERATOR.encode() in content or content.startswith(b"version https://git-lfs")


def pending(plan: Plan) -> dict[Path, bytes]:
    """The files that would change, with their new content. A file to remove has none."""
    here = plan.root / image.folder(plan)
    wanted = image.files(plan)
    wanted[_CONFIGURATION] = json.dumps(configuration(plan), indent=2, ensure_ascii=False).encode() + b"\n"
    wanted |= {name: content for name, content in _GIT_FILES.items() if not (here / name).exists()}

    changes = {}
    for path in here.glob("devenv_debug-*.whl"):
        if path.name not in wanted and _is_our_file(path):
            changes[path] = b""
    for name, content in wanted.items():
        path = here / name
        if not path.exists() or path.read_bytes() != content:
            changes[path] = content
    return changes

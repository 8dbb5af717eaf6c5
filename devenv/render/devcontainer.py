"""Renders `.devcontainer/PROFILE/`, a dev container that works for someone who has never installed devenv."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from devenv import ownership
from devenv.config.model import Container
from devenv.config.plan import Plan
from devenv.config.workspace import STATE
from devenv.render import devcontainer_devices, image, vsix, wheel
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
_NETWORK = "--network=${localEnv:DEVENV_DEBUG_NETWORK:default}"
# The image's login script reads the host's proxies from this.
_HOST_PROXIES = "DEVENV_DEBUG_HOST_PROXIES"


def _from_host(*names: str) -> dict[str, str]:
    return {name: f"${{localEnv:{name}}}" for name in names}


def _words_from_host(*names: str) -> str:
    """`NAME=VALUE` words, of which the image takes those with a value.

    An environment variable that the host lacks becomes empty here. Under its own name, it would erase the engine's.
    """
    return " ".join(f"{name}={value}" for name, value in _from_host(*names).items())


def configuration(plan: Plan) -> dict[str, Any]:
    """The content of `devcontainer.json`."""
    container = plan.settings.container
    here = image.folder(plan)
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
            # Only the empty name means the default network to every builder. Podman's looks for one named `default`.
            "options": ["--network=${localEnv:DEVENV_DEBUG_NETWORK}"],
            "args": {
                "BASE_IMAGE": "${localEnv:DEVENV_DEBUG_BASE_IMAGE}",
                "HOST_HOME": "${localEnv:HOME}",
                MIRRORS_ARGUMENT: _words_from_host(*MIRRORS, *PROXIES),
            },
        },
        **_privileges(container),
        "runArgs": [_NETWORK, *devcontainer_devices.arguments_for_any_machine(container)],
        "mounts": mounts,
        # Under rootless Docker only root can write to the workspace.
        "remoteUser": "${localEnv:DEVENV_DEBUG_CONTAINER_USER:dev}",
        "containerEnv": {"DEVENV_DEBUG_PROFILE": plan.profile, _HOST_PROXIES: _words_from_host(*PROXIES)},
        "remoteEnv": {
            "PATH": f"/opt/devenv/bin:{state}/bin:{state}/toolchain/bin:${{containerEnv:PATH}}",
            **_from_host(*MIRRORS, *EXTRA_INDEXES, *plan.host_env_names),
        },
        "postCreateCommand": "/usr/local/bin/devenv up",
        # An `up` on the host may have pointed the editor's paths elsewhere in the meantime. It also installs our
        # extension, which the editor may have looked for before `up` had made it.
        "postAttachCommand": "/usr/local/bin/devenv up --no-verify",
        "waitFor": "postCreateCommand",
        "customizations": {
            "vscode": {"extensions": [*plan.settings.editor.extensions, f"{state}/{vsix.NAME}"]},
            "devenv": {"note": f"{image.MARKER}. Remove this note, and devenv leaves this folder alone."},
        },
    }


def configuration_for_hardware(plan: Plan) -> dict[str, Any]:
    """The content of a second `devcontainer.json`, which starts only on a machine with the devices and mounts."""
    container = plan.settings.container
    common = configuration(plan)
    context = f"../{image.folder(plan).name}"
    return common | {
        "name": f"{common['name']}, with the host's devices and mounts",
        "build": common["build"] | {"dockerfile": f"{context}/Dockerfile", "context": context},
        "runArgs": [_NETWORK, *devcontainer_devices.arguments_for_hardware(container)],
        "mounts": [*common["mounts"], *devcontainer_devices.mounts_for_hardware(container)],
    }


def _as_json(content: dict[str, Any]) -> bytes:
    return json.dumps(content, indent=2, ensure_ascii=False).encode() + b"\n"


def _privileges(container: Container) -> dict[str, object]:
    keys: dict[str, object] = {"capAdd": ["SYS_PTRACE"]}
    if container.security_opt:
        keys["securityOpt"] = container.security_opt
    if container.privileged:
        keys["privileged"] = True
    if container.gpus:
        keys["hostRequirements"] = {"gpu": "optional"}
    return keys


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
    wanted[_CONFIGURATION] = _as_json(configuration(plan))
    wanted |= {name: content for name, content in _GIT_FILES.items() if not (here / name).exists()}

    changes = {}
    for path in here.glob("devenv_debug-*.whl"):
        if path.name not in wanted and _is_our_file(path):
            changes[path] = b""
    for name, content in wanted.items():
        path = here / name
        if not path.exists() or path.read_bytes() != content:
            changes[path] = content
    return changes | _pending_for_hardware(plan)


def _pending_for_hardware(plan: Plan) -> dict[Path, bytes]:
    """The change to the second configuration, unless something of the user's is in its place."""
    folder = plan.root / image.folder_for_hardware(plan)
    path = folder / _CONFIGURATION
    if os.path.lexists(folder) and not folder.is_dir():
        return {}
    if os.path.lexists(path) and not _is_our_file(path):
        return {}
    is_wanted = devcontainer_devices.needs_own_configuration(plan.settings.container)
    content = _as_json(configuration_for_hardware(plan)) if is_wanted else b""
    present = path.read_bytes() if path.exists() else b""
    return {} if content == present else {path: content}

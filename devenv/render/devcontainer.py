"""`.devcontainer/PROFILE/`, which works for someone who has never installed devenv."""

import json
import os
import shlex
from pathlib import Path

from devenv import ownership
from devenv.config.plan import Plan
from devenv.config.workspace import STATE
from devenv.render import image, vsix, wheel
from devenv.toolchain.activation import MIRRORS, PROXIES

_CONFIGURATION = "devcontainer.json"
# These carry devenv's note.
_NOTED = (_CONFIGURATION, "Dockerfile", "prepare.sh", "host-ca.sh", "install_toolchain.py")
# These do not. Each is devenv's only beside one that does, and while it holds one of these texts.
_SIGNS = {"requirements.txt": (b"py-rattler==",), "toolchain.json": (b'"megabytes"', b"{}"), image.HOST_CA: (b"",)}
# The user may add lines to these. With `-text`, a checkout on Windows does not change the scripts' line endings.
_GIT_FILES = {".gitignore": f"/{image.HOST_CA}\n!*.whl\n".encode(), ".gitattributes": b"* -text\n"}
# A committed file cannot know a teammate's hardware, and an engine refuses a device or a group that is not there.
_ANY_DEVICE = "${localEnv:DEVENV_DEBUG_DEVICE:/dev/null}"
_ANY_GROUP = "${localEnv:DEVENV_DEBUG_RENDER_GROUP:video}"


def _from_host(*names: str) -> dict[str, str]:
    return {name: f"${{localEnv:{name}}}" for name in names}


def configuration(plan: Plan) -> dict[str, object]:
    container, here = plan.settings.container, image.folder(plan)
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
                **_from_host(*MIRRORS, *PROXIES),
            },
        },
        "capAdd": ["SYS_PTRACE"],
        **({"securityOpt": container.security_opt} if container.security_opt else {}),
        **({"privileged": True} if container.privileged else {}),
        **({"hostRequirements": {"gpu": "optional"}} if container.gpus else {}),
        "runArgs": [
            network,
            *dict.fromkeys(f"--device={_ANY_DEVICE if '*' in device else device}" for device in container.devices),
            *(f"--group-add={_ANY_GROUP if group == 'render' else group}" for group in container.groups),
        ],
        "mounts": mounts,
        "remoteUser": "dev",
        "containerEnv": {"DEVENV_DEBUG_PROFILE": plan.profile},
        "remoteEnv": {
            "PATH": f"/opt/devenv/bin:{state}/bin:{state}/toolchain/bin:${{containerEnv:PATH}}",
            **_from_host(*MIRRORS, *PROXIES, *plan.host_env_names),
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


def is_ours(plan: Plan) -> bool:
    """False once a file or a link of the user's has a name that devenv writes in that folder."""
    here = plan.root / image.folder(plan)
    if os.path.lexists(here) and not here.is_dir():
        return False
    names = [name for name in (*_NOTED, *_SIGNS, *_GIT_FILES, wheel.NAME) if os.path.lexists(here / name)]
    if names and set(names).isdisjoint(_NOTED):
        return False
    return all(_is_our_file(here / name) for name in names)


def _is_our_file(path: Path) -> bool:
    if not ownership.is_plain_file(path):
        return False
    content = path.read_bytes()
    if path.name in _NOTED:
        return image.MARKER.encode() in content
    if path.name in _GIT_FILES:
        return set(_GIT_FILES[path.name].splitlines()) <= set(content.splitlines())
    if path.name in _SIGNS:
        return any(sign in content for sign in _SIGNS[path.name])
    # Git LFS may have left a pointer in place of the wheel.
    return wheel.GENERATOR.encode() in content or content.startswith(b"version https://git-lfs")


def pending(plan: Plan) -> dict[Path, bytes]:
    """The files that would change. No content stands for one to remove."""
    here = plan.root / image.folder(plan)
    wanted = image.files(plan) | {
        _CONFIGURATION: json.dumps(configuration(plan), indent=2, ensure_ascii=False).encode() + b"\n",
        **{name: content for name, content in _GIT_FILES.items() if not (here / name).exists()},
    }
    outdated = {p: b"" for p in here.glob("devenv_debug-*.whl") if p.name not in wanted and _is_our_file(p)}
    paths = {here / name: content for name, content in wanted.items()}
    return outdated | {
        path: content for path, content in paths.items() if not path.exists() or path.read_bytes() != content
    }

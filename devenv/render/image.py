"""The Dockerfile and the files beside it, which the `container` runtime and the dev container both build."""

import json
import os
from dataclasses import dataclass
from pathlib import PurePath

from devenv import data
from devenv.config.plan import Plan
from devenv.config.workspace import slug
from devenv.errors import UsageError
from devenv.render import wheel
from devenv.toolchain import conda, lockfile
from devenv.toolchain.activation import MIRRORS

MARKER = "Written by devenv"
CACHE = "/var/cache/devenv"
SOURCE_MOUNT = "/opt/devenv/source"
HOST_CA = "host-ca.crt"
_COPIED = ("prepare.sh", "host-ca.sh", "install_toolchain.py", "requirements.txt")


@dataclass(frozen=True)
class DevenvSource:
    """Where the image and CI get devenv: exactly one of these is set. `folder` is a path from the workspace."""

    wheel: str = ""
    url: str = ""
    folder: str = ""


def source(plan: Plan) -> DevenvSource:
    """The source that `container.devenv` names. By default it is a wheel of the running devenv."""
    named = plan.settings.container.devenv
    if named is None:
        return DevenvSource(wheel=wheel.NAME)
    if "://" in named:
        return DevenvSource(url=named if named.startswith("git+") else f"git+{named}")
    if not (plan.root / named / "devenv" / "__main__.py").is_file():
        raise UsageError(
            f"{plan.source}: `container.devenv` names `{named}`, which is no checkout of devenv",
            hint="give a git URL or a folder, or remove the key and devenv packs itself as a wheel",
        )
    return DevenvSource(folder=os.path.relpath(plan.root / named, plan.root))


def folder(plan: Plan) -> PurePath:
    """The folder of the profile's dev container, from the workspace's root."""
    return PurePath(".devcontainer", slug(plan.profile))


def _toolchains(plan: Plan) -> str:
    """The text of `toolchain.json`: the locked conda packages of each platform."""
    sections = lockfile.read(plan.lock_path).profiles.get(plan.profile, {})
    toolchains = {
        platform: {
            "id": conda.toolchain_id(section.conda),
            "megabytes": round(sum(package.size for package in section.conda.packages) / 1e6),
            "packages": [p.model_dump(include={"channel", "subdir", "file", "sha256"}) for p in section.conda.packages],
        }
        for platform, section in sections.items()
    }
    return json.dumps(toolchains, indent=1) + "\n"


def files(plan: Plan) -> dict[str, bytes]:
    """The image's build context, by file name."""
    origin = source(plan)
    dockerfile = data.fill(
        "container/Dockerfile.j2",
        marker=MARKER,
        container=plan.settings.container,
        mirrors=MIRRORS,
        source=origin,
        source_mount=SOURCE_MOUNT,
        cache=CACHE,
    )
    context = {"Dockerfile": dockerfile.encode(), "toolchain.json": _toolchains(plan).encode()}
    for name in _COPIED:
        context[name] = (data.TEMPLATES / "container" / name).read_bytes()
    if origin.wheel:
        context[origin.wheel] = wheel.pack()
    return context

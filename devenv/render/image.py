"""The Dockerfile and the files beside it, which the `container` runtime and the dev container both build."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from devenv import data
from devenv.config.debuggers import DEBUGGERS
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


def folder_for_hardware(plan: Plan) -> PurePath:
    """The folder of the dev container that also has the host's devices and mounts."""
    return folder(plan).with_name(f"{slug(plan.profile)}.with-devices")


def _home(plan: Plan) -> str:
    """The home folder of the dev container's user. Editors mount a checkout below /workspaces."""
    return "/workspaces" if DEBUGGERS[plan.settings.debug.native].editor_needs_home else "/home/dev"


def _toolchains(plan: Plan) -> str:
    """The text of `toolchain.json`: the locked conda packages of each platform."""
    sections = lockfile.read(plan.lock_path).profiles.get(plan.profile, {})
    return json.dumps({platform: _toolchain(section.conda) for platform, section in sections.items()}, indent=1) + "\n"


def _toolchain(lock: lockfile.CondaLock) -> dict[str, object]:
    def listed(packages: Sequence[lockfile.CondaPackage]) -> list[dict[str, str]]:
        return [package.model_dump(include={"channel", "subdir", "file", "sha256"}) for package in packages]

    described: dict[str, object] = {
        "id": conda.toolchain_id(lock),
        "megabytes": round(sum(package.size for package in lock.all_packages) / 1e6),
        "packages": listed(lock.packages),
    }
    if lock.debuggers:
        links = conda.debugger_programs(lock)
        described["debuggers"] = {"folder": conda.DEBUGGERS_PREFIX, "packages": listed(lock.debuggers), "links": links}
    return described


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
        home=_home(plan),
    )
    context = {"Dockerfile": dockerfile.encode(), "toolchain.json": _toolchains(plan).encode()}
    for name in _COPIED:
        context[name] = (data.TEMPLATES / "container" / name).read_bytes()
    if origin.wheel:
        context[origin.wheel] = wheel.pack()
    return context

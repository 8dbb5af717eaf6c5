"""The `container` runtime. The host starts a container and forwards the command. Inside, it works like `local`."""

import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from devenv import records
from devenv.config import runtimes
from devenv.config.plan import Plan
from devenv.config.workspace import STATE, Environment
from devenv.errors import ProvisionError
from devenv.fastpath.digests import RELAY_VARIABLE, VERBOSE_VARIABLE
from devenv.fastpath.record import ContainerRoute
from devenv.mutex import hold
from devenv.progress import Progress
from devenv.runtimes import local
from devenv.runtimes.container import engine, image, instance, labels, network, suitability
from devenv.runtimes.container import forward as forwarding
from devenv.runtimes.protocol import CommandLine, Forwarded, StageStatus
from devenv.state import current, folder, replay_records, tools
from devenv.toolchain import locking
from devenv.toolchain.activation import MIRRORS, PROXIES
from devenv.toolchain.lock_policy import LockPolicy
from devenv.toolchain.lockfile import Section
from devenv.verify.report import Report

if TYPE_CHECKING:
    import docker

_DISPLAY_VARIABLES = ("TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "CI", "TZ")
_REPLAYED_COMMANDS = ("run", "up")


class Hosted(BaseModel, frozen=True, defer_build=True):
    """The record of where the checkout was when it last had a container."""

    root: Path


def _record_path(root: Path) -> Path:
    return root / STATE / "hosted.json"


def _former_root(root: Path) -> Path | None:
    """Where this checkout was when it last had a container, if it has been moved from there and not copied."""
    last = records.load(Hosted, _record_path(root))
    if last and not (last.root / STATE).exists():
        return last.root
    return None


def provision(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> None:
    """Install from the lock, inside the container."""
    local.provision(plan, environment, policy, progress)


def forward(plan: Plan, environment: Environment, command: CommandLine, progress: Progress) -> Forwarded | None:
    """On the host, have the container's devenv run the command. None inside the container."""
    if not environment.is_elsewhere:
        return None
    if command.lock_policy:
        _require_suitable_engine(plan)
        _provision_host(plan, environment, command.lock_policy, progress)
    else:
        current.require_usable(plan, environment)
    passed = [*_DISPLAY_VARIABLES, *plan.host_env_names, *MIRRORS, *PROXIES]
    fixed = {"DEVENV_DEBUG_PROFILE": plan.profile}
    from_files = {}
    if command.lock_policy:
        for name, value in network.for_provisioning(plan).items():
            if os.environ.get(name) == value:
                passed.append(name)
            else:
                from_files[name] = value
    relay = environment.state / f"report-{uuid.uuid4().hex}.json"
    env = {**forwarding.host_values(passed), **fixed, **from_files, RELAY_VARIABLE: str(relay)}
    if command.verbose:
        # Not the flag itself, which an older devenv in the image would refuse.
        env[VERBOSE_VARIABLE] = "1"
    client = engine.connect()
    try:
        with engine.translated_errors():
            container = _start(client, plan, environment, progress, announce=command.lock_policy is not None)
            status = forwarding.run(client, container, command.args, command.cwd, env, with_input=command.reads_input)
        socket = engine.socket_of(client)
        # A record must hold no password, and would let a private `up` bypass what the host does to keep it so.
        needs_host = from_files or (plan.is_private and command.lock_policy)
        if socket and command.args[0] in _REPLAYED_COMMANDS and not needs_host:
            route = ContainerRoute(socket, container, passed, fixed)
            replay_records.record_route(plan, environment, command.args[0], route)
        return Forwarded(status, records.load(Report, relay))
    finally:
        relay.unlink(missing_ok=True)


def _require_suitable_engine(plan: Plan) -> None:
    """Fail before anything is locked or built. An engine that has the workspace's container has shown that it works."""
    client = engine.connect()
    with engine.translated_errors():
        if instance.find(client, plan) is None:
            suitability.require(client, plan)


def _provision_host(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> None:
    """Lock the toolchain, which the image is built from. The Python packages are locked inside."""
    # Slow to import, and every command loads the table of runtimes.
    from devenv.build import run

    plan = locking.as_locked(plan, policy)
    run.systems(plan)
    with folder.exclusive(plan.root, progress):
        folder.require_free(plan.root, folder.FOR_CONTAINERS)
        before = locking.stored(plan)
        toolchain = locking.lock_toolchain(plan, policy, progress)
        locking.store(plan, Section(conda=toolchain, python=before.python if before else None))
        tools.write_host_script(environment)


def _start(
    client: "docker.APIClient", plan: Plan, environment: Environment, progress: Progress, *, announce: bool
) -> str:
    """Build the image and start the container, where need be. Returns the container's id."""
    root = plan.root
    folder.claim(root)
    folder.require_free(root, folder.FOR_CONTAINERS)
    with hold(root / STATE / "container-mutex", "waiting for another devenv to start the container", progress):
        former_root = _former_root(root)
        if former_root:
            progress.note(f"removing the container of {former_root}, where this checkout was")
            labels.remove_containers(client, former_root)
        wanted = image.Image(plan)
        if wanted.ensure(client, progress, environment.log("image")):
            progress.done("image", wanted.tag)
        elif announce:
            progress.done("image", f"{wanted.tag}, up to date")
        container = instance.ensure(client, plan, wanted.tag, progress)
        if announce:
            name = labels.name(root, plan.profile)
            unused = [tag for tag in labels.image_tags(client, root, plan.profile) if not tag.endswith(wanted.tag)]
            if former_root:
                unused += labels.image_tags(client, former_root)
            labels.remove_images(client, unused)
            granted = ", ".join(["SYS_PTRACE", *instance.privileges(plan)])
            progress.done("container", f"{name}, as user {os.getuid()}, with {granted}")
        records.save(Hosted(root=root), _record_path(root))
    return container


def describe(plan: Plan, environment: Environment) -> dict[str, StageStatus]:
    """The status of the lock, and on the host that of the image and the container."""
    stages = local.describe(plan, environment)
    if not environment.is_elsewhere:
        return stages
    try:
        client = engine.connect()
    except ProvisionError as error:
        return {**stages, "container": StageStatus.of(error.message)}
    with engine.translated_errors():
        wanted = image.Image(plan).tag
        is_built = any(tag.endswith(wanted) for tag in labels.image_tags(client, plan.root))
        found = instance.find(client, plan)
    stages["image"] = StageStatus.of(None if is_built else "not built for these settings", wanted)
    if found:
        detail = f"{labels.name_of(found)}, {found['State']}"
        stages["container"] = StageStatus(current=found["State"] == "running", detail=detail)
    else:
        stages["container"] = StageStatus.of("there is none")
    return stages


def remove(root: Path, profile: str | None, progress: Progress, *, images: bool) -> int:
    """Remove the containers, and their images if asked. Returns how many things that was."""
    if runtimes.in_image():
        return 0
    try:
        client = engine.connect()
    except ProvisionError as error:
        if records.load(Hosted, _record_path(root)) is None:
            return 0
        if not images:
            raise
        progress.warn(f"the container and its image stay, since {error.message}")
        return 0
    removed: list[str] = []
    with engine.translated_errors():
        for checkout in {root, _former_root(root) or root}:
            removed += (f"container {name}" for name in labels.remove_containers(client, checkout, profile))
            if images:
                tags = labels.image_tags(client, checkout, profile)
                removed += (f"image {tag}" for tag in labels.remove_images(client, tags))
    for thing in removed:
        progress.note(f"removed {thing}")
    return len(removed)

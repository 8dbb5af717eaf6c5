"""The `container` runtime, seen from the host: get the container ready, and hand the command to the devenv inside."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from devenv import records
from devenv.build import run
from devenv.config.workspace import LOCK_FILE, STATE, container_kind
from devenv.errors import ProvisionError, UsageError
from devenv.files import write_atomic
from devenv.mutex import hold
from devenv.progress import Progress
from devenv.runtimes import local as provision
from devenv.runtimes.choice import Session
from devenv.runtimes.container import engine, forward, image, instance, labels
from devenv.runtimes.selection import Selection
from devenv.state import folder as state_folder
from devenv.state import replay_records as shortcuts
from devenv.toolchain import conda, lockfile, venv
from devenv.toolchain.activation import MIRRORS, PROXIES
from devenv.verify.report import Report

if TYPE_CHECKING:
    import docker

_DISPLAY = ("TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "CI", "TZ")


class Hosted(BaseModel, frozen=True):
    """Where the checkout was when it last had a container."""

    root: Path


def _record(root: Path) -> Path:
    return root / STATE / "hosted.json"


def provision_host(session: Session, locking: provision.Locking) -> None:
    """The image holds the toolchain, so that is locked out here. The Python packages are locked inside."""
    plan = session.plan
    run.systems(plan)
    with session.exclusive():
        state_folder.require_free(plan.root, state_folder.FOR_CONTAINERS)
        before = provision.stored(plan)
        toolchain = provision.lock_toolchain(session, locking)
        section = lockfile.Section(conda=toolchain, python=before.python if before else None)
        lockfile.store(plan.root / LOCK_FILE, plan.profile, conda.current_platform(), section)
        write_atomic(session.environment.host_devenv, venv.devenv_script(), executable=True)


def _container(client: "docker.APIClient", session: Session, *, announce: bool) -> str:
    plan, progress = session.plan, session.progress
    state_folder.claim(plan.root)
    state_folder.require_free(plan.root, state_folder.FOR_CONTAINERS)
    with hold(plan.root / STATE / "container-mutex", "waiting for another devenv to start the container", progress):
        last = records.load(Hosted, _record(plan.root))
        if last and last.root != plan.root and not (last.root / STATE).exists():
            progress.note(f"removing the container of {last.root}, where this checkout was")
            labels.remove_containers(client, last.root)
        wanted = image.Image(plan)
        built = wanted.ensure(client, progress, session.environment.log("image"))
        if built or announce:
            progress.done("image", f"{wanted.tag}{'' if built else ', up to date'}")
        container = instance.ensure(client, plan, wanted.tag, progress)
        if announce:
            repository = f"{labels.name(plan.root, plan.profile)}:"
            older = [t for t in labels.image_tags(client, plan.root) if repository in t and not t.endswith(wanted.tag)]
            moved = labels.image_tags(client, last.root) if last and not (last.root / STATE).exists() else []
            labels.remove_images(client, older + moved)
            granted = ", ".join(["SYS_PTRACE", *instance.privileges(plan)])
            progress.done("container", f"{repository[:-1]}, as user {os.getuid()}, with {granted}")
        records.save(Hosted(root=plan.root), _record(plan.root))
    return container


def hand_over(
    session: Session, args: Sequence[str], *, provisioned: bool, with_input: bool
) -> tuple[int, Report | None]:
    """Run `devenv ARGS` inside. Returns its status, and its report if it made one."""
    if not provisioned:
        venv.require(session)
    relay = session.environment.state / f"report-{uuid.uuid4().hex}.json"
    names = [*_DISPLAY, *session.plan.host_env_names, *MIRRORS, *PROXIES]
    own = {name: value for name, value in image.network_variables().items() if os.environ.get(name) != value}
    own["DEVENV_DEBUG_PROFILE"] = session.plan.profile
    variables = forward.passed(names) | own | {"DEVENV_DEBUG_RELAY": str(relay)}
    client = engine.connect()
    try:
        with engine.reported():
            container = _container(client, session, announce=provisioned)
            status = forward.run(
                client, container, [forward.DEVENV, *args], session.cwd, variables, with_input=with_input
            )
        if args[0] in ("run", "up") and (socket := engine.socket_of(client)):
            shortcuts.for_container(session, args[0], socket, container, names, own)
        return status, records.load(Report, relay)
    finally:
        relay.unlink(missing_ok=True)


def describe(session: Session) -> dict[str, tuple[bool, str]]:
    """The image and the container, each with whether it is ready."""
    try:
        client = engine.connect()
    except ProvisionError as error:
        return {"container": (False, error.message)}
    with engine.reported():
        tag = image.Image(session.plan).tag
        built = any(found.endswith(tag) for found in labels.image_tags(client, session.root))
        found = instance.find(client, session.plan)
    state = f"{found['Names'][0].lstrip('/')}, {found['State']}" if found else "there is none"
    running = bool(found and found["State"] == "running")
    return {"image": (built, tag if built else "not built for these settings"), "container": (running, state)}


def remove(selection: Selection, progress: Progress, *, images: bool) -> int:
    """Remove the selected containers, and their images if asked. Returns how many things that was."""
    root, profile = selection.root, selection.profile
    if container_kind():
        if images:
            return 0
        raise UsageError("this devenv runs inside a container", hint="run `devenv down` on the host")
    if not selection.has_containers:
        return 0
    last = records.load(Hosted, _record(root))
    roots = {root, *([last.root] if last and not (last.root / STATE).exists() else [])}
    try:
        client = engine.connect()
    except ProvisionError as error:
        if last and not images:
            raise
        if last:
            progress.warn(f"the container and its image stay, since {error.message}")
        return 0
    removed: list[str] = []
    with engine.reported():
        for each in roots:
            removed += (f"container {name}" for name in labels.remove_containers(client, each, profile))
            tags = labels.image_tags(client, each, profile) if images else []
            removed += (f"image {tag}" for tag in labels.remove_images(client, tags))
    for thing in removed:
        progress.note(f"removed {thing}")
    return len(removed)

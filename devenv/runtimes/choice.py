"""Chooses the workspace, profile and runtime of a command, and guards the workspace while it writes."""

import contextlib
import dataclasses
import os
import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from devenv import records
from devenv.config import layers
from devenv.config.model import Runtime
from devenv.config.plan import Plan, load_plan
from devenv.config.workspace import STATE, Environment, container_kind, find_root, slug, split_environment_name
from devenv.errors import ProvisionError, UsageError, suggest
from devenv.files import symlink_atomic
from devenv.mutex import hold
from devenv.progress import Progress
from devenv.runtimes.container import engine
from devenv.state import folder as state_folder

_KERNEL = "LAUNCH_KERNEL_PATH"


class Current(BaseModel, frozen=True):
    """What the last `up` used."""

    profile: str
    runtime: str | None
    environment: str


class KernelPaths(BaseModel, frozen=True):
    """The Ascend kernel object that each target was last seen to launch."""

    targets: dict[str, str] = {}


@dataclass(frozen=True)
class Session:
    """`reason` says why `auto` became this runtime. `stated` is the plan as the files alone give it."""

    plan: Plan
    runtime: str
    cwd: Path
    progress: Progress
    reason: str = ""
    stated: Plan | None = None

    @property
    def place(self) -> str:
        return place_of(self.runtime)

    @property
    def is_hosting(self) -> bool:
        """Whether the work is to be done by another devenv, in a container."""
        return self.runtime == "container" and not container_kind()

    @property
    def root(self) -> Path:
        return self.plan.root

    @property
    def environment(self) -> Environment:
        return Environment(self.root, f"{slug(self.plan.profile)}-{self.place}")

    @property
    def is_current(self) -> bool:
        last = current(self.root)
        return last is not None and last.environment == self.environment.name

    @property
    def kernel_paths(self) -> dict[str, str]:
        found = (records.load(KernelPaths, self.environment.record("kernels")) or KernelPaths()).targets
        own = (self.stated or self.plan).settings
        return {n: p for n, p in found.items() if n in own.targets and _KERNEL not in own.env | own.targets[n].env}

    def settled(self) -> "Session":
        """With the variables that depend on the runtime, and on what has run in it."""
        stated = self.stated or self.plan
        locked = stated.settings.toolchain.env if self.runtime != "system" else {}
        kernels = {name: {_KERNEL: path} for name, path in self.kernel_paths.items()}
        return dataclasses.replace(self, plan=stated.with_env(locked, kernels), stated=stated)

    def make_current(self) -> None:
        # A dev container is the editor's choice, and says nothing of what the host should use.
        runtime = None if container_kind() == "devcontainer" else self.runtime
        set_current(self.root, Current(profile=self.plan.profile, runtime=runtime, environment=self.environment.name))

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        with exclusive(self.root, self.progress):
            yield


def place_of(runtime: str) -> str:
    """The end of the name of this runtime's environments, as seen from where this devenv runs."""
    inside = container_kind()
    if inside and runtime == "system":
        return f"{inside}-system"
    return inside or runtime


@contextlib.contextmanager
def exclusive(root: Path, progress: Progress) -> Iterator[None]:
    """Make the state folder, and be the only devenv that writes in this workspace."""
    state = root / STATE
    for folder in (root, state):
        if folder.exists() and not os.access(folder, os.W_OK):
            raise ProvisionError(
                f"the workspace is not writable: {folder}", hint="change its owner or mode, or work in a copy"
            )
    state_folder.claim(root)
    with wait_for_others(root, progress):
        # The devenv that went first may have been a `clean`.
        state_folder.claim(root)
        yield


def wait_for_others(root: Path, progress: Progress) -> contextlib.AbstractContextManager[None]:
    """Hold the workspace's mutex."""
    return hold(root / STATE / "mutex", "waiting for another devenv in this workspace", progress)


def current(root: Path) -> Current | None:
    return records.load(Current, root / STATE / "current.json")


def set_current(root: Path, chosen: Current) -> None:
    """Point the editors' paths at an environment, and make it the default of later commands."""
    environment = Environment(root, chosen.environment)
    state_folder.require_free(root, (*environment.links, "current.json"))
    for name, target in environment.links.items():
        symlink_atomic(environment.state / name, target.relative_to(environment.state))
    records.save(chosen, environment.record("current"))
    records.save(chosen, environment.state / "current.json")


def used_last(environments: Iterable[Environment]) -> Current | None:
    """What would make the most recently built of these environments current."""
    built = (environment for environment in environments if environment.record("build").exists())
    for environment in sorted(built, key=lambda each: each.record("build").stat().st_mtime_ns, reverse=True):
        if recorded := records.load(Current, environment.record("current")):
            return recorded
        profile, place = split_environment_name(environment.name) or ("", "")
        if profile in layers.built_in_profiles() and place in typing.get_args(Runtime):
            return Current(profile=profile, runtime=place, environment=environment.name)
    return None


def asked_profile(cwd: Path, root: Path, flag: str | None) -> str | None:
    """The profile that the flag or its variable names. A file's path is made relative to the workspace."""
    asked = flag or os.environ.get("DEVENV_DEBUG_PROFILE")
    if asked and (cwd / asked).is_file() and asked.endswith((".yaml", ".yml")):
        return os.path.relpath(cwd / asked, root)
    return asked


def check_runtime(name: str) -> None:
    if name not in typing.get_args(Runtime):
        raise UsageError(f"there is no runtime `{name}`", hint=suggest(name, typing.get_args(Runtime)))


def automatic_runtime() -> tuple[str, str]:
    """What `auto` means on this machine, and why."""
    try:
        engine.connect()
    except ProvisionError as error:
        return "local", error.message
    return "container", "a container engine answers"


def open_session(
    start: Path, profile: str | None, runtime: str | None, progress: Progress, *, probe: bool, as_is: bool = False
) -> Session:
    """A flag beats its variable, which beats what the last `up` used, which beats the settings.

    Without `probe`, `auto` means `local`, whatever the machine has. With `as_is` it means `system`.
    """
    cwd = start.resolve()
    root = find_root(cwd)
    last = current(root)
    asked = asked_profile(cwd, root, profile)
    plan = load_plan(root, asked or (last.profile if last else None))
    wanted = plan.settings.profile
    if not asked and last and wanted not in (None, last.profile) and last.profile not in _candidates(root, wanted):
        progress.warn(
            f"the last `up` used {last.profile}; `devenv up --profile {wanted}` switches to the settings' one"
        )
    return _in_runtime(plan, cwd, runtime, progress, probe=probe, as_is=as_is).settled()


def _candidates(root: Path, profile: str | None) -> tuple[str, ...]:
    return layers.merge(layers.profile_layers([profile] if profile else [], root, "`profile`")).candidates


def _in_runtime(plan: Plan, cwd: Path, runtime: str | None, progress: Progress, *, probe: bool, as_is: bool) -> Session:
    last = current(plan.root)
    chosen = runtime or os.environ.get("DEVENV_DEBUG_RUNTIME")
    if not chosen and not container_kind():
        chosen = (last.runtime if last else None) or plan.settings.runtime
    if chosen:
        check_runtime(chosen)
    if container_kind():
        return Session(plan, "system" if chosen == "system" else "container", cwd, progress)
    if chosen and chosen != "auto":
        return Session(plan, chosen, cwd, progress)
    if as_is:
        return Session(plan, "system", cwd, progress, reason="`devenv up` has not run here")
    if not probe:
        return Session(plan, "local", cwd, progress)
    automatic, reason = automatic_runtime()
    return Session(plan, automatic, cwd, progress, reason=reason)

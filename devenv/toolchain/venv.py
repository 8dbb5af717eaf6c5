"""Makes an environment's venv, and installs the locked packages in it."""

import uuid
from pathlib import Path

from devenv import records
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import symlink_atomic, value_digest
from devenv.progress import Progress
from devenv.toolchain import activation, build_packages, cache_folders, conda, environments, requirements
from devenv.toolchain.lockfile import PythonLock
from devenv.toolchain.origins import Origins
from devenv.toolchain.packages import Uv
from devenv.toolchain.venv_records import VenvRecord, recorded, start_generation


def installer(plan: Plan, environment: Environment, progress: Progress, platform: str | None = None) -> Uv:
    """uv, set up for this environment. It resolves for a conda `platform`, or else for this machine's."""
    origins = Origins(plan, platform or conda.platform_name())
    return Uv(environment, activation.env_for(plan, environment, building=True), progress, origins)


def is_made_for(environment: Environment, identity: str) -> bool:
    """Whether the venv works where it is, and has the interpreter with this identity."""
    record = recorded(environment)
    return record is not None and record.interpreter == identity


def ensure(
    plan: Plan, environment: Environment, progress: Progress, *, python: Path, identity: str, toolchain: Path | None
) -> None:
    """Make the venv. It is made anew if the interpreter's `identity` has changed, or the checkout has moved."""
    # Every use of uv and of ccache comes after this.
    for tool in ("uv", "ccache"):
        cache_folders.claim(tool)
    if is_made_for(environment, identity):
        return
    if old := records.load(VenvRecord, environment.record("venv")):
        reason = "the toolchain has changed" if old.root == environment.root else f"the checkout was at {old.root}"
        progress.note(f"making the environment anew: {reason}")
    environments.make_empty(environment)
    if toolchain:
        symlink_atomic(environment.toolchain, toolchain)
    installer(plan, environment, progress).create_venv(python)
    fresh = VenvRecord(root=environment.root, interpreter=identity, generation=uuid.uuid4().hex)
    records.save(fresh, environment.record("venv"))


def sync(environment: Environment, uv: Uv, lock: PythonLock, progress: Progress) -> None:
    """Install exactly the locked packages, unless the venv has them."""
    record = recorded(environment)
    assert record is not None
    wanted = value_digest(
        [package.model_dump(exclude=set() if package.index else {"index"}) for package in lock.packages]
    )
    if record.packages == wanted:
        return
    plan, differing = uv.origins.plan, uv.differing(lock)
    for_building = (*requirements.for_building(plan), *lock.inputs.for_backends)

    def shapes_build() -> bool:
        return build_packages.any_shapes_build(plan, environment.site_packages, differing, for_building)

    needs_new_build = record.packages is None or shapes_build()
    # An install that is interrupted leaves the new generation.
    renewed = start_generation(environment, record.model_copy(update={"packages": None}))
    progress.start("packages", f"installing {len(lock.packages)} Python packages")
    uv.sync(lock)
    if needs_new_build or shapes_build():
        record = renewed
    records.save(record.model_copy(update={"packages": wanted}), environment.record("venv"))

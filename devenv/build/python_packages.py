"""Locks and installs the Python packages, including those that only a project's build back end can name."""

from devenv.build import dynamic_requirements, folder_requirements
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.progress import Progress
from devenv.toolchain import conda, locking, venv
from devenv.toolchain.lockfile import PythonLock, differences
from devenv.toolchain.locking import LockPolicy

# What a message calls an item of each of the lock's inputs.
_NOUNS = {"for_backends": "build requirement", "computed": "requirement", "built_here": "editable project"}


def lock_and_install(
    plan: Plan, environment: Environment, previous: PythonLock | None, policy: LockPolicy, progress: Progress
) -> PythonLock:
    """Bring the `previous` lock and the venv up to date, and return the new lock.

    It takes three rounds, since a back end can be asked only once what it needs is installed.
    """
    uv, platform = venv.installer(plan, environment, progress), conda.current_platform()

    def install(lock: PythonLock) -> None:
        venv.sync(environment, uv, lock, progress)
        folder_requirements.install(environment, uv, lock, progress)

    def with_inputs(lock: PythonLock, **found: tuple[str, ...]) -> PythonLock:
        changes = []
        for key, values in found.items():
            changes += differences(_NOUNS[key], getattr(lock.inputs, key), values)
        if changes:
            policy.begin_update(changes, progress)
            lock = uv.resolve(lock.inputs.model_copy(update=found), platform, lock)
            install(lock)
        return lock

    named = tuple(sorted(project.name for project in plan.projects if project.name))
    inputs = locking.declared_inputs(plan).model_copy(update={"built_here": named})
    lock = previous
    if lock is None or locking.python_changes(lock, inputs):
        progress.start("lock", "resolving the Python packages")
        lock = uv.resolve(inputs, platform, lock)
    install(lock)
    lock = with_inputs(lock, for_backends=dynamic_requirements.for_backends(plan, environment, progress).requirements)
    computed = dynamic_requirements.computed(plan, environment, progress)
    return with_inputs(lock, computed=computed.requirements, built_here=tuple(sorted({*named, *computed.names})))

"""Locks and installs the Python packages, including those that only a project's build back end can name."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from devenv.build import dynamic_requirements, folder_requirements
from devenv.config.layers import package_name
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.errors import ProvisionError
from devenv.files import write_atomic
from devenv.log import suppress
from devenv.progress import Progress
from devenv.toolchain import build_packages, conda, locking, venv
from devenv.toolchain.lock_policy import LockPolicy
from devenv.toolchain.lockfile import CondaLock, PythonInputs, PythonLock, differences
from devenv.toolchain.origins import Origins
from devenv.toolchain.packages import Uv

# What a message calls an item of each of the lock's inputs.
_NOUNS = {"for_backends": "build requirement", "computed": "requirement", "built_here": "editable project"}
# Its name sorts last, so that the venv's own packages and the project come first.
_CONDA_PATH_FILE = "zz_devenv_conda.pth"


def lock_and_install(
    plan: Plan,
    environment: Environment,
    toolchain: CondaLock,
    previous: PythonLock | None,
    policy: LockPolicy,
    progress: Progress,
) -> PythonLock:
    """Bring the `previous` lock and the venv up to date, and return the new lock.

    It takes three rounds, since a back end can be asked only once what it needs is installed.
    """
    uv = venv.installer(plan, environment, progress)

    def with_inputs(lock: PythonLock, **found: tuple[str, ...]) -> PythonLock:
        changes = []
        for key, values in found.items():
            changes += differences(_NOUNS[key], getattr(lock.inputs, key), values)
        if not changes:
            return lock
        policy.begin_update(changes, progress)
        inputs = lock.inputs.model_copy(update=found)
        return _resolve_and_install(uv, inputs, lock, with_development=not lock.without_development)

    named = tuple(sorted(project.name for project in plan.projects if project.name))
    inputs = locking.declared_inputs(uv.origins)
    from_conda = _share_conda_packages(plan, environment, toolchain, inputs)
    if previous and not locking.python_changes(previous, uv.origins) and previous.inputs.from_conda == from_conda:
        lock = previous
        _install(uv, lock)
    else:
        progress.start("lock", "resolving the Python packages")
        update = {"built_here": named, "from_conda": from_conda}
        if previous:
            # These most likely still hold, and without them their packages would be removed and installed again.
            update |= {"for_backends": previous.inputs.for_backends, "computed": previous.inputs.computed}
        lock = _resolve_again(uv, inputs.model_copy(update=update), previous)
        _say_what_was_taken(uv.origins, lock, progress)
    lock = with_inputs(lock, for_backends=dynamic_requirements.for_backends(plan, environment, progress).requirements)
    computed = dynamic_requirements.computed(plan, environment, progress)
    return with_inputs(lock, computed=computed.requirements, built_here=tuple(sorted({*named, *computed.names})))


def _install(uv: Uv, lock: PythonLock) -> None:
    venv.sync(uv.environment, uv, lock, uv.progress)
    folder_requirements.install(uv.environment, uv, lock, uv.progress)


def _resolve_again(uv: Uv, inputs: PythonInputs, previous: PythonLock | None) -> PythonLock:
    """Resolve with what the back ends answered last time, or else without: their answers may have changed too."""
    if inputs.for_backends or inputs.computed:
        with suppress(ProvisionError):
            lock = uv.resolve(inputs, previous, with_development=True)
            _install(uv, lock)
            return lock
    unanswered = inputs.model_copy(update={"for_backends": (), "computed": ()})
    return _resolve_and_install(uv, unanswered, previous, with_development=True)


def _resolve_and_install(
    uv: Uv, inputs: PythonInputs, previous: PythonLock | None, *, with_development: bool
) -> PythonLock:
    """No setting asks for the requirements for development, so a project is still set up if they cannot be had."""
    try:
        lock = uv.resolve(inputs, previous, with_development=with_development)
        _install(uv, lock)
    except ProvisionError as error:
        if not with_development or not any(each.requirements or each.constraints for each in uv.origins.statements):
            raise
        lock = _resolve_and_install(uv, inputs, previous, with_development=False)
        uv.progress.warn(
            f"left out the project's requirements for development, with which {error.message}; see {error.log}."
            " `devenv lock --upgrade` tries them again"
        )
    return lock


def _share_conda_packages(
    plan: Plan, environment: Environment, toolchain: CondaLock, inputs: PythonInputs
) -> tuple[str, ...] | None:
    """Let the venv import the Python packages that the project's conda files ask for, and return their names.

    Those that the settings name stay the venv's own, since a program such as pytest must run in its Python.
    """
    path_file = environment.site_packages / _CONDA_PATH_FILE
    if not (toolchain.project and toolchain.project.packages):
        path_file.unlink(missing_ok=True)
        return None
    site = environment.toolchain / environment.site_packages.relative_to(environment.venv)
    write_atomic(path_file, f"import site; site.addsitedir({str(site.resolve())!a})\n")
    versions = {name: package.version for name, package in build_packages.installed(site).items()}
    own: set[str] = {canonicalize_name(package_name(text)) for text in plan.settings.toolchain.pip}
    origins = Origins(plan, conda.current_platform())
    wanted = (*inputs.declared, *origins.development())
    for requirement in map(Requirement, (*wanted, *origins.constraints(wanted)[0])):
        name = canonicalize_name(requirement.name)
        if name in versions and (requirement.url or not requirement.specifier.contains(versions[name], True)):
            own.add(name)
    own |= origins.sources.keys()
    return tuple(sorted(versions.keys() - own))


def _say_what_was_taken(origins: Origins, lock: PythonLock, progress: Progress) -> None:
    for statement in origins.statements:
        label = origins.label(statement.file, statement.part)
        if statement.summary:
            progress.note(f"took {statement.summary} from {label}")
        for reason in statement.skipped:
            progress.warn(f"{label}: left out {reason}")
    from_sources = {package.name for package in lock.packages if package.source or package.index}
    for name, source in origins.sources.items():
        if name in from_sources or name in lock.inputs.built_here:
            progress.note(f"took the source of {name} from {origins.label(source.file, '`[tool.uv.sources]`')}")
    for name, value in lock.inputs.project.switches.items() if lock.inputs.project else ():
        progress.note(f"set {name}={value}, which turns the project's native code on; `[build.env]` overrides that")

"""Brings the lock, the toolchain and the Python packages in line with the plan."""

from collections.abc import Sequence
from dataclasses import dataclass

from devenv.build import dynamic_requirements as discovery
from devenv.build import folder_requirements, run
from devenv.config.plan import Plan
from devenv.config.workspace import LOCK_FILE
from devenv.errors import ProvisionError, UsageError
from devenv.progress import count
from devenv.runtimes.choice import Session
from devenv.toolchain import cache, conda, lockfile, requirements, system, venv
from devenv.toolchain.lockfile import CondaLock, PythonInputs, PythonLock, Section, differences


@dataclass(frozen=True)
class Locking:
    locked: bool = False
    upgrade: bool = False

    def allow(self, session: Session, changes: Sequence[str]) -> None:
        if self.locked:
            raise UsageError(
                f"{LOCK_FILE} is out of date, and --locked forbids changing it",
                excerpt="\n".join(changes),
                hint="run `devenv lock`, and commit the file",
            )
        session.progress.start("lock", "; ".join(changes[:3]))


def stored(plan: Plan) -> Section | None:
    return lockfile.read(plan.root / LOCK_FILE).section(plan.profile, conda.current_platform())


def _unlocked(plan: Plan) -> list[str]:
    return [f"nothing is locked yet for {plan.profile} on {conda.current_platform()}"]


def _declared(plan: Plan) -> PythonInputs:
    return PythonInputs(python=plan.python, declared=requirements.declared(plan))


def _python_changes(old: PythonLock | None, inputs: PythonInputs) -> list[str]:
    if old is None:
        return ["no Python package is locked yet"]
    moved = [f"Python went from {old.inputs.python} to {inputs.python}"] if old.inputs.python != inputs.python else []
    return moved + differences("requirement", old.inputs.declared, inputs.declared)


def changes(plan: Plan) -> list[str]:
    """How the lock differs from what the files state. It runs none of the project's code."""
    section = stored(plan)
    if section is None:
        return _unlocked(plan)
    return conda.changes(plan, section.conda) + _python_changes(section.python, _declared(plan))


def lock_toolchain(session: Session, locking: Locking) -> CondaLock:
    plan = session.plan
    if (stale := changes(plan)) or locking.upgrade:
        locking.allow(session, stale or ["upgrading"])
    section = None if locking.upgrade else stored(plan)
    if section and not conda.changes(plan, section.conda):
        return section.conda
    return conda.solve(plan, conda.current_platform(), section.conda if section else None)


def provision(session: Session, locking: Locking) -> None:
    run.systems(session.plan)
    if session.runtime == "system":
        _use_system(session)
    else:
        _use_lock(session, locking)
    venv.write_tools(session)


def _use_lock(session: Session, locking: Locking) -> None:
    plan, platform = session.plan, conda.current_platform()
    conda.require_supported_host()
    before = stored(plan)
    toolchain = lock_toolchain(session, locking)
    prefix = conda.ensure(toolchain, platform, session.progress)
    venv.ensure(session, prefix / "bin/python", str(prefix), prefix)
    cache.register(prefix, session.environment.toolchain)
    tools = (
        f"{name} {version}"
        for name in ("python", "gcc", "clang", "gdb", "lldb")
        if (version := toolchain.version_of(name))
    )
    session.progress.done("toolchain", ", ".join(tools))
    packages = _lock_packages(session, locking, None if locking.upgrade or not before else before.python)
    after = Section(conda=toolchain, python=packages)
    lockfile.store(plan.root / LOCK_FILE, plan.profile, platform, after)
    pinned = f"{len(toolchain.packages)} conda and {count(len(packages.packages), 'Python package')}"
    session.progress.done("lock", f"{pinned}, {'as in' if after == before else 'written to'} {LOCK_FILE}")


def _lock_packages(session: Session, locking: Locking, lock: PythonLock | None) -> PythonLock:
    """In three rounds, since a back end can be asked only once what it needs is installed."""
    uv, platform = venv.installer(session), conda.current_platform()
    named = tuple(sorted(project.name for project in session.plan.projects if project.name))
    inputs = _declared(session.plan).model_copy(update={"built_here": named})
    if lock is None or _python_changes(lock, inputs):
        session.progress.start("lock", "resolving the Python packages")
        lock = uv.resolve(inputs, platform, lock)
    _install(session, lock)

    def settle(lock: PythonLock, **found: tuple[str, ...]) -> PythonLock:
        kinds = {
            "for_backends": "build requirement",
            "computed": "requirement",
            "built_here": "editable project",
        }
        stale = [c for key, new in found.items() for c in differences(kinds[key], getattr(lock.inputs, key), new)]
        if stale:
            locking.allow(session, stale)
            lock = uv.resolve(lock.inputs.model_copy(update=found), platform, lock)
            _install(session, lock)
        return lock

    lock = settle(lock, for_backends=discovery.for_backends(session).requirements)
    answer = discovery.computed(session)
    return settle(lock, computed=answer.requirements, built_here=tuple(sorted({*named, *answer.names})))


def _install(session: Session, lock: PythonLock) -> None:
    venv.sync(session, lock)
    folder_requirements.install(session, lock)


def _use_system(session: Session) -> None:
    plan = session.plan
    interpreter = system.active_interpreter()
    for_building = system.missing_packages(interpreter, requirements.for_building(plan))
    # The adapter that devenv brings serves any interpreter.
    packages = system.missing_packages(interpreter, (text for text in requirements.declared(plan) if text != "debugpy"))
    compiler = [] if "CC" in venv.installer(session).variables else ["cc"]
    needed = system.missing_tools([*compiler, *run.tools(plan)])
    tools = [*needed, *system.missing_tools(["c++", "gdb"])]
    lacking = [f"{kind}: {', '.join(names)}" for kind, names in (("programs", tools), ("packages", packages)) if names]
    if needed or for_building:
        raise ProvisionError(
            "this system lacks what the build needs",
            excerpt="\n".join(lacking),
            hint=f"install them for {interpreter.executable}, or use `--runtime local`, which brings its own",
        )
    for line in lacking:
        session.progress.warn(f"this system lacks {line}")
    venv.ensure(session, interpreter.executable, interpreter.model_dump_json(), None)
    system.share_packages(interpreter, session.environment)
    session.progress.done(
        "toolchain", f"python {interpreter.version} at {interpreter.executable}, and the tools on PATH"
    )

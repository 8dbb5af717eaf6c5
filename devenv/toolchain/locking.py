"""Compares the lock with the plan, and solves its toolchain again where they differ."""

import dataclasses

from devenv.config.plan import Plan
from devenv.progress import Progress
from devenv.toolchain import conda, conda_inputs, lockfile, requirements, solver, switches
from devenv.toolchain.lock_policy import LockPolicy
from devenv.toolchain.lockfile import CondaLock, PythonInputs, PythonLock, PythonProject, Section, differences
from devenv.toolchain.origins import Origins


def stored(plan: Plan, platform: str | None = None) -> Section | None:
    """The lock's section for this profile, on a platform or else on this machine's."""
    return lockfile.read(plan.lock_path).section(plan.profile, platform or conda.current_platform())


def store(plan: Plan, section: Section, platform: str | None = None) -> None:
    lockfile.store(plan.lock_path, plan.profile, platform or conda.current_platform(), section)


def as_locked(plan: Plan, policy: LockPolicy) -> Plan:
    """The plan to provision and build with.

    The first release did not read the project's own environment files. A section that it locked stays in use without
    them, until one of its own inputs changes.
    """
    section = stored(plan)
    if section is None or section.conda.project or policy.upgrade:
        return plan
    earlier = dataclasses.replace(plan, reads_project_files=False)
    return plan if _changes(earlier, section, conda.current_platform()) else earlier


def declared_inputs(origins: Origins) -> PythonInputs:
    """The Python version, the requirements and the other inputs that the project's files state."""
    plan, project = origins.plan, None
    if plan.reads_project_files:
        project = PythonProject(files=origins.digests(), switches=switches.find(plan), glibc=origins.glibc)
    return PythonInputs(python=origins.python_name, declared=requirements.declared(plan), project=project)


def python_changes(old: PythonLock | None, origins: Origins) -> list[str]:
    """How the locked Python packages' inputs differ from those that the files now state."""
    if old is None:
        return ["no Python package is locked yet"]
    inputs, found = declared_inputs(origins), []
    if old.inputs.python != inputs.python:
        found.append(f"Python went from {old.inputs.python} to {inputs.python}")
    found += differences("requirement", old.inputs.declared, inputs.declared)
    before, now = old.inputs.project, inputs.project
    if before is None:
        found += (f"{name} is not from its source in `[tool.uv.sources]`" for name in origins.from_wrong_source(old))
        if now and not found:
            found.append("the project's own environment files have not been read")
    elif now:
        labels = {label for label, _digest in before.files.items() ^ now.files.items()}
        found += (f"{label} changed" for label in sorted(labels))
        found += differences("the build's switch", before.switches, now.switches)
        if before.glibc != now.glibc:
            found.append(f"glibc went from {before.glibc} to {now.glibc}")
    return found


def _changes(plan: Plan, section: Section, platform: str) -> list[str]:
    of_conda = conda_inputs.wanted(plan, platform).changes(section.conda)
    return of_conda + python_changes(section.python, Origins(plan, platform))


def changes(plan: Plan, platform: str | None = None) -> list[str]:
    """How the lock differs from what the files state. It runs none of the project's code."""
    platform = platform or conda.current_platform()
    section = stored(plan, platform)
    if section is None:
        return [f"nothing is locked yet for {plan.profile} on {platform}"]
    return _changes(plan, section, platform)


def lock_toolchain(plan: Plan, policy: LockPolicy, progress: Progress, platform: str | None = None) -> CondaLock:
    """The locked toolchain if it still fits the plan, and otherwise a newly solved one."""
    platform = platform or conda.current_platform()
    stale = changes(plan, platform)
    if stale or policy.upgrade:
        policy.begin_update(stale or ["upgrading"], progress)
    section, inputs = stored(plan, platform), conda_inputs.wanted(plan, platform)
    previous = section.conda if section and not policy.upgrade else None
    if previous and not inputs.changes(previous) and bool(previous.project) == bool(inputs.project):
        return previous
    solved = solver.solve(inputs, platform, previous, progress)
    # A workspace that has been built against the host's libraries goes on seeing them.
    sections = (
        each for by_platform in lockfile.read(plan.lock_path).profiles.values() for each in by_platform.values()
    )
    if solved.project and any(each.conda.sees_host for each in sections):
        return solved.model_copy(update={"project": solved.project.model_copy(update={"sees_host": True})})
    return solved

"""Installs what the lock holds, for the `local` runtime."""

import json

from devenv.build import python_packages
from devenv.build.dependencies import kept
from devenv.config import runtimes
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import display_path, write_atomic
from devenv.progress import Progress, count
from devenv.toolchain import activation, conda, host_libraries, locking, switches, venv
from devenv.toolchain.lock_policy import LockPolicy
from devenv.toolchain.lockfile import CondaLock, Section

_TOOLS_SHOWN = ("python", "gcc", "clang", "rust", "gfortran", "gdb", "lldb")


def provision(plan: Plan, environment: Environment, policy: LockPolicy, progress: Progress) -> None:
    """Update the lock, and install what it holds."""
    conda.require_supported_host()
    before = locking.stored(plan)
    toolchain = locking.lock_toolchain(plan, policy, progress)
    conda.require_supported_host(toolchain.glibc)
    _install_toolchain(plan, environment, toolchain, progress)
    _choose_build_variables(plan, environment, toolchain)
    previous = before.python if before and not policy.upgrade else None
    packages = python_packages.lock_and_install(plan, environment, toolchain, previous, policy, progress)
    after = Section(conda=toolchain, python=packages)
    locking.store(plan, after)
    pinned = f"{len(toolchain.all_packages)} conda and {count(len(packages.packages), 'Python package')}"
    outcome = "as in" if after == before else "written to"
    progress.done("lock", f"{pinned}, {outcome} {display_path(plan.lock_path, plan.root)}")


def _install_toolchain(plan: Plan, environment: Environment, toolchain: CondaLock, progress: Progress) -> None:
    from devenv.toolchain import cache

    prefix = conda.ensure(toolchain, conda.current_platform(), progress)
    if not venv.is_made_for(environment, str(prefix)):
        kept.discard_all(environment, progress)
    venv.ensure(plan, environment, progress, python=prefix / "bin/python", identity=str(prefix), toolchain=prefix)
    cache.register(prefix, environment.toolchain)
    versions = (f"{name} {version}" for name in _TOOLS_SHOWN if (version := toolchain.version_of(name)))
    progress.done("toolchain", ", ".join(versions))


def _choose_build_variables(plan: Plan, environment: Environment, toolchain: CondaLock) -> None:
    """Record the build's opt-in switches, and hide the host's libraries. An image's own are declared, and stay."""
    variables = switches.find(plan)
    sees_host = plan.settings.build.host_libraries
    if sees_host is None:
        sees_host = toolchain.sees_host
    if not sees_host and not runtimes.in_image():
        variables |= host_libraries.hide(environment, activation.host_env()["PATH"])
    write_atomic(environment.build_variables, json.dumps(variables))

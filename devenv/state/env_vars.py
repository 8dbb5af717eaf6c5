"""The environment variables of a program: those of the settings, and those that its environment adds."""

import os
from pathlib import Path

from pydantic import BaseModel

from devenv import records
from devenv.config.plan import Plan
from devenv.config.variables import WORKSPACE, expand_all
from devenv.config.workspace import Environment
from devenv.files import symlink_atomic
from devenv.state import current, folder
from devenv.toolchain import activation
from devenv.vendors.ascend import OBJECT_VARIABLE


class KernelPaths(BaseModel, frozen=True, defer_build=True):
    """The Ascend kernel object that each target was last seen to launch."""

    targets: dict[str, str] = {}


def for_program(plan: Plan, environment: Environment) -> dict[str, str]:
    """All the environment variables of a program that devenv starts with no launch entry."""
    if current.works_without_up(plan, environment):
        return {**os.environ, **expand_all(plan.settings.env, plan.root, os.environ)}
    return activation.env_for(plan, environment)


def add_to_plan(loaded: Plan, environment: Environment) -> Plan:
    """A plan as its files give it, with the locked toolchain's environment variables and the kernel objects added."""
    of_toolchain = loaded.settings.toolchain.env if environment.kind.uses_lock else {}
    of_targets = {target: {OBJECT_VARIABLE: path} for target, path in kernel_paths(loaded, environment).items()}
    return loaded.with_env(of_toolchain, of_targets)


def kernel_paths(loaded: Plan, environment: Environment) -> dict[str, str]:
    """The remembered kernel object of each target for which the files of the settings name none."""
    record = records.load(KernelPaths, environment.record("kernels")) or KernelPaths()
    settings = loaded.settings
    return {
        target: path
        for target, path in record.targets.items()
        if target in settings.targets and OBJECT_VARIABLE not in settings.env | settings.targets[target].env
    }


def remember_kernel_path(loaded: Plan, environment: Environment, target: str, path: Path) -> None:
    """Record a target's kernel object. A launch entry holds no path of this machine, so one elsewhere gets a link."""
    root = environment.root
    if not path.is_relative_to(root):
        link = environment.state / "kernels" / path.name
        folder.require_free(root, ["kernels", f"kernels/{path.name}"])
        link.parent.mkdir(exist_ok=True)
        symlink_atomic(link, path)
        path = link
    paths = {**kernel_paths(loaded, environment), target: f"{WORKSPACE}/{path.relative_to(root)}"}
    records.save(KernelPaths(targets=paths), environment.record("kernels"))

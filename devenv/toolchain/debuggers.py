"""Finds the vendors' debuggers, which mostly come with the machine or the image and are not on its PATH."""

import os
import shutil

from devenv.config.plan import Plan
from devenv.config.variables import expand
from devenv.config.workspace import Environment
from devenv.toolchain import activation


def search_path(plan: Plan, environment: Environment) -> str:
    """Where to look for a debugger: the toolchain, then the host's PATH, then the folders in `debug.search`."""
    env = activation.prepend(activation.host_env(), "PATH", environment.toolchain.resolve() / "bin")
    configured = (expand(folder, plan.root, os.environ) for folder in plan.settings.debug.search)
    return os.pathsep.join((env["PATH"], *configured))


def find(name: str, plan: Plan, environment: Environment) -> str | None:
    """The path of the debugger with this name, if there is one."""
    return shutil.which(name, path=search_path(plan, environment))

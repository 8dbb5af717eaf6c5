"""`devenv shell`: opens the user's shell in the environment."""

import os
import shutil
from pathlib import Path

from devenv import data
from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.files import write_atomic
from devenv.process import Command
from devenv.state import env_vars


def prepare(plan: Plan, environment: Environment) -> Command:
    """The shell that devenv is to become."""
    env = env_vars.for_program(plan, environment)
    shell = os.environ.get("SHELL") or shutil.which("bash") or "/bin/sh"
    if Path(shell).name != "bash" or not environment.bin.is_dir():
        return Command([shell], env=env)
    # ~/.bashrc may put another Python first on PATH, as pyenv and conda do.
    startup = environment.folder / "bashrc"
    write_atomic(startup, data.fill("state/bashrc.j2", environment=environment))
    return Command([shell, "--rcfile", startup], env=env)

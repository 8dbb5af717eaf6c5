"""`devenv run`: runs a command in the environment."""

from collections.abc import Sequence

from devenv.config.plan import Plan
from devenv.config.workspace import Environment
from devenv.process import Command
from devenv.progress import Progress
from devenv.state import env_vars, replay_records


def prepare(plan: Plan, environment: Environment, words: Sequence[str], progress: Progress) -> Command:
    """The program that devenv is to become."""
    env = env_vars.for_program(plan, environment)
    replay_records.warn_and_record_run(plan, environment, env, progress)
    return Command(words, env=env)

"""Runs a check's program once more without a debugger, to see an event that a debugger does not show."""

from collections.abc import Mapping

from devenv import process
from devenv.verify.causes import running
from devenv.verify.observation import Observation
from devenv.verify.trial import Trial


def is_possible(trial: Trial, observation: Observation) -> bool:
    """Whether the program ends by itself, and can run alone."""
    has_ended = observation.exit_status is not None and not observation.signal
    return has_ended and not trial.launch.is_in_job


def run(trial: Trial, env: Mapping[str, str]) -> None:
    process.ask(process.Command(running.plain_command(trial.launch), trial.launch.cwd, env), timeout=trial.timeout)

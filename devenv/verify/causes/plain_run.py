"""Runs a check's program once more without a debugger, to see an event that a debugger does not show."""

from collections.abc import Mapping

from devenv import process
from devenv.verify.causes import running
from devenv.verify.observation import Observation
from devenv.verify.trial import Trial


def is_possible(trial: Trial, observation: Observation) -> bool:
    """Whether the program ends by itself, and can run alone."""
    has_ended = observation.exit_status is not None and not observation.signal
    launch = trial.launch
    return has_ended and not (launch.is_in_job or launch.pipe)


def run(trial: Trial, env: Mapping[str, str]) -> None:
    launch = trial.launch.program_launch
    command = running.plain_command(launch)
    if launch.shell_args is not None:
        command = ["/bin/sh", "-c", f'exec "$0" {launch.shell_args}', launch.program]
    process.ask(process.Command(command, launch.cwd, env), timeout=trial.timeout)

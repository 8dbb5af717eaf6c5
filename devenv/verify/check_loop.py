"""Runs a launch entry to the breakpoints of one check or many."""

from collections.abc import Sequence

from devenv.launch.entry import Launch
from devenv.verify.drivers import DRIVERS, TOGETHER
from devenv.verify.observation import Observation, Request


def observe(launch: Launch, request: Request) -> Observation:
    return DRIVERS[launch.debugger](launch, request)


def observe_all(launch: Launch, requests: Sequence[Request]) -> list[Observation]:
    return TOGETHER[launch.debugger](launch, requests)

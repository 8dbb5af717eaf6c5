"""Runs a launch entry to the breakpoints of one check or many, in the same way under every debugger."""

import contextlib
import dataclasses
import itertools
from collections.abc import Sequence

from devenv.launch.entry import Launch
from devenv.log import suppress
from devenv.target.errors import DebuggerError, DebuggerTimeout
from devenv.target.values import Stop
from devenv.verify.drivers import driver_for
from devenv.verify.drivers.base import Driver, PendingCheck
from devenv.verify.observation import Observation, Request

_LOCALS_SHOWN = 12


def observe(launch: Launch, request: Request) -> Observation:
    return observe_all(launch, [request])[0]


def observe_all(launch: Launch, requests: Sequence[Request]) -> list[Observation]:
    """Run the program once. More than one request needs a debugger that `can_batch`."""
    checks = [PendingCheck(request) for request in requests]
    with contextlib.ExitStack() as resources:
        driver = driver_for(launch)(launch, checks, resources)
        try:
            _run(driver)
        except (TimeoutError, DebuggerTimeout):
            driver.run.timed_out = True
            if not any(check.stop for check in checks):
                driver.run.last_stack = driver.where_it_waits()
        except DebuggerError as error:
            driver.run.failure, driver.run.failure_kind = str(error), error.kind
    return [_observation(driver, check) for check in checks]


def failure_to_start(launch: Launch, timeout: float) -> str:
    """Start the debugger with no breakpoint, and end it again. Returns what went wrong, if anything did."""
    check = PendingCheck(Request(None, 0, "", timeout), is_done=True)
    with contextlib.ExitStack() as resources:
        try:
            driver_for(launch)(launch, [check], resources).start()
        except (TimeoutError, DebuggerError) as error:
            return str(error) or f"it did not start in {timeout:g} s"
    return ""


def _observation(driver: Driver, check: PendingCheck) -> Observation:
    return dataclasses.replace(
        driver.run,
        output=driver.output.text,
        timed_out=driver.run.timed_out and check.stop is None,
        stop=check.stop,
        refusal=check.refusal,
        invalid_condition=check.invalid_condition,
        bound=list(check.bound),
        passed_over=check.passed_over,
        elsewhere=check.elsewhere,
    )


def _run(driver: Driver) -> None:
    driver.start()
    while driver.waiting and (reached := driver.run_to_stop()) is not None:
        for check in reached:
            _on_stop(driver, check)
    driver.finish()
    if driver.launch.is_in_job and not driver.waiting:
        _let_the_job_end(driver)


def _let_the_job_end(driver: Driver) -> None:
    """A rank that is killed fails the whole job. What goes wrong here leaves the job without a status."""
    with suppress(TimeoutError, DebuggerError):
        while driver.run.exit_status is None and driver.run_to_stop() is not None:
            pass


def _on_stop(driver: Driver, check: PendingCheck) -> None:
    """Take a stop for a check's result, or leave the check waiting for a better one."""
    request, stop = check.request, driver.read_stop()
    if request.is_elsewhere(stop):
        check.elsewhere = stop
        driver.skip_location(check)
        return
    if not request.accept(stop):
        check.passed_over = stop
        return
    # Debuggers also stop when they cannot evaluate the condition.
    if (condition := driver.condition(check)) and not (value := driver.evaluate(condition)).readable:
        check.refusal = f"the condition cannot be evaluated: {value.text}"
        if not driver.try_other_locations(check):
            _stop_waiting(driver, check)
        return
    check.stop, check.refusal = stop, ""
    # A line can be bound both where it is and, in another unit or instance, further on.
    if request.file and stop.stack[0].line != request.line and driver.keep_exact_locations(check):
        return
    driver.deadline.extend(request.timeout)
    # This comes first, since an expression may call the function that holds the breakpoint.
    _stop_waiting(driver, check)
    _inspect(driver, request, stop)
    driver.deadline.extend(driver.timeout)


def _stop_waiting(driver: Driver, check: PendingCheck) -> None:
    check.is_done = True
    driver.remove_breakpoint(check)


def _inspect(driver: Driver, request: Request, stop: Stop) -> None:
    for expression in request.expressions:
        stop.values[expression] = driver.evaluate(driver.expression(expression, stop))
    if driver.seconds_for_locals and not request.step:
        driver.deadline.extend(driver.seconds_for_locals)
    for name, text in itertools.islice(driver.locals(stop), _LOCALS_SHOWN):
        stop.locals[name] = text
    if request.step:
        stop.after_step = driver.step(into=request.step_into)

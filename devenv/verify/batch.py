"""Runs many checks in one run of their program. Only hits are taken from it; any other check then runs alone."""

import re
import time
from collections.abc import Sequence

from devenv.verify import check_loop, judge
from devenv.verify.causes import running
from devenv.verify.device import DeviceCheck
from devenv.verify.report import Result
from devenv.verify.trial import Trial

# A call or an assignment, which could change what a later check sees.
_SIDE_EFFECT = re.compile(r"\w\s*\(|(?<![=!<>])=(?!=)|\+\+|--|<<=|>>=")


def can_share(trial: Trial) -> bool:
    """Whether a check can run in one program with others, and get the result that it would get alone."""
    debugger, request = trial.launch.tool, trial.request
    if not debugger.can_batch or request.step or request.follow_children or running.program_not_binary(trial):
        return False
    if any(_SIDE_EFFECT.search(text) for text in (*request.expressions, request.condition or "")):
        return False
    # Not every debugger for a device is known to count each breakpoint's hits as gdb does.
    return debugger.can_batch_kernels or not (trial.wants_device or DeviceCheck(trial).kernel)


def hits(trials: Sequence[Trial]) -> dict[int, Result]:
    """Runs the checks that have the first one's launch entry, and returns the hits by the `id` of their trial."""
    launch = trials[0].launch
    group = [trial for trial in trials if trial.launch == launch and can_share(trial)]
    if len(group) <= 1:
        return {}
    checks = [(trial, DeviceCheck(trial)) for trial in group]
    requests = [judge.request(trial, device) for trial, device in checks]
    started = time.monotonic()
    observations = check_loop.observe_all(launch, requests)
    seconds_each = (time.monotonic() - started) / len(group)
    results = {}
    for (trial, device), observation in zip(checks, observations, strict=True):
        if observation.stop is None:
            continue
        result = judge.result(trial, device, observation, seconds_each)
        if result.verdict == "hit":
            results[id(trial)] = result
    return results

"""Many checks in one run of their program. Only hits are taken from it; any other check then runs alone."""

import re
import time
from collections.abc import Sequence

from devenv.verify import check_loop, device, judge
from devenv.verify.causes import running
from devenv.verify.report import Result
from devenv.verify.trial import Trial

# A call or an assignment could change what a later check sees.
_HAS_EFFECT = re.compile(r"\w\s*\(|(?<![=!<>])=(?!=)|\+\+|--|<<=|>>=")


def can_share(trial: Trial) -> bool:
    request = trial.request
    is_plain = not (request.step or request.follow_children or running.refused_program(trial))
    has_effect = any(_HAS_EFFECT.search(text) for text in (*request.expressions, request.condition or ""))
    # Of the debuggers for devices, only cuda-gdb is known to count each breakpoint's hits as gdb does.
    can_count = trial.launch.debugger == "cuda-gdb" or not (trial.check.device or device.DeviceCheck(trial).kernel)
    return trial.launch.tool.can_batch and is_plain and not has_effect and can_count


def hits(trials: Sequence[Trial]) -> dict[int, Result]:
    """By each trial's `id`, for the first and those that run the same launch entry."""
    first = trials[0]
    group = [trial for trial in trials if trial.launch == first.launch and can_share(trial)]
    if len(group) < 2:
        return {}
    checks = [device.DeviceCheck(trial) for trial in group]
    requests = list(map(judge.request, checks))
    started = time.monotonic()
    seen = check_loop.observe_all(first.launch, requests)
    seconds = (time.monotonic() - started) / len(group)
    results = {id(c.trial): judge.result(c, each, seconds) for c, each in zip(checks, seen, strict=True) if each.stop}
    return {key: result for key, result in results.items() if result.verdict == "hit"}

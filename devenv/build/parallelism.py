"""Works out how many compiles may run at once.

A container sees the whole machine's processors and memory, and finds its own limits only in its control groups.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from devenv.log import suppress

_BYTES_PER_JOB = 1 << 30


def jobs(machine: Path = Path("/")) -> int:
    """The number of jobs that the processors and the memory allow. `machine` is the folder with `proc` and `sys`."""
    limits = [len(os.sched_getaffinity(0)), psutil.virtual_memory().total // _BYTES_PER_JOB]
    # Each limit has one name in version 2 of control groups, and another in version 1.
    for group in _control_groups(machine, "cpu"):
        share = _read_limit(group / "cpu.max") or _read_limit(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if share:
            quota, period = share
            limits.append(math.ceil(quota / period))
    for group in _control_groups(machine, "memory"):
        for name in ("memory.max", "memory.limit_in_bytes"):
            limits += [size // _BYTES_PER_JOB for size in _read_limit(group / name)]
    return max(1, min(limits))


def _control_groups(machine: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's control groups for a controller, and of each group above them."""
    mount = machine / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (machine / "proc/self/cgroup").read_text().splitlines():
            _hierarchy, controllers, path = line.split(":", 2)
            # Version 2 has one hierarchy for all controllers, and names none.
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (mount / controllers / folder for folder in (own, *own.parents))


def _read_limit(*files: Path) -> list[int]:
    """The numbers in these files. Empty if a file is absent, or says with `max` or -1 that there is no limit."""
    with suppress(OSError, ValueError):
        numbers = [int(word) for file in files for word in file.read_text().split()]
        if min(numbers) > 0:
            return numbers
    return []

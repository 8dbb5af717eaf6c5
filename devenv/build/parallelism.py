"""How many compiles may run at once. A container sees the whole machine, and its limits only in its control group."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

_MEMORY_PER_JOB = 1 << 30


def _groups(machine: Path, controller: str) -> Iterator[Path]:
    """Ours and each one above it, in both versions of the interface."""
    top = machine / "sys/fs/cgroup"
    with contextlib.suppress(OSError):
        for line in (machine / "proc/self/cgroup").read_text().splitlines():
            _, names, path = line.split(":", 2)
            if not names or controller in names.split(","):
                own = Path(path.lstrip("/"))
                yield from (top / names / folder for folder in (own, *own.parents))


def _numbers(*files: Path) -> list[int]:
    """None where a file is absent, or says that there is no limit."""
    with contextlib.suppress(OSError, ValueError):
        found = [int(word) for file in files for word in file.read_text().split()]
        return found if min(found) > 0 else []
    return []


def jobs(machine: Path = Path("/")) -> int:
    bounds = [len(os.sched_getaffinity(0)), psutil.virtual_memory().total // _MEMORY_PER_JOB]
    for group in _groups(machine, "cpu"):
        if share := _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            bounds.append(math.ceil(share[0] / share[1]))
    for group in _groups(machine, "memory"):
        bounds += [
            size // _MEMORY_PER_JOB for name in ("max", "limit_in_bytes") for size in _numbers(group / f"memory.{name}")
        ]
    return max(1, min(bounds))

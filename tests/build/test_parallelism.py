"""How many compiles run at once."""

from pathlib import Path

import pytest

from devenv.build import parallelism


@pytest.mark.parametrize(
    ("listing", "file", "limit", "none"),
    [
        ("0::/a/b", "a/cpu.max", "50000 100000", "max 100000"),
        ("0::/", "memory.max", "1500000000", "max"),
        ("4:memory:/a", "memory/a/memory.limit_in_bytes", "1500000000", "9223372036854771712"),
    ],
)
def test_parallel_compiles_keep_within_the_control_groups_limits(empty, listing, file, limit, none):
    empty.write("proc/self/cgroup", listing)
    empty.write(f"sys/fs/cgroup/{file}", limit)
    assert parallelism.jobs(empty.root) == 1
    empty.write(f"sys/fs/cgroup/{file}", none)
    assert parallelism.jobs(empty.root) == parallelism.jobs(Path("/absent"))

"""Makes a launch debug one rank of a job.

Either devenv starts the job's launcher, and follows its children to that rank. Or the launcher has started one devenv
for each rank, and each of the others only runs the program.
"""

import dataclasses

from devenv import ranks
from devenv.errors import UsageError
from devenv.launch.entry import Launch


def _own_task(launch: Launch) -> ranks.Task | None:
    """A pod of a training job has a RANK of its own, which says nothing of the launcher that runs in it."""
    return None if ranks.launcher_in((launch.program, *launch.args)) else ranks.own_task()


def is_another_rank(launch: Launch, rank: int) -> bool:
    """Whether this devenv is one of a job's ranks, and not the one to debug."""
    task = _own_task(launch)
    return task is not None and task.is_other_than(rank)


def without_monitor(launch: Launch) -> Launch:
    return dataclasses.replace(launch, env={**ranks.WHILE_DEBUGGING, **launch.env})


def for_rank(launch: Launch, rank: int) -> Launch:
    """The launch for the devenv that debugs this rank."""
    if is_another_rank(launch, rank):
        raise UsageError(f"this devenv is another rank of the job than {rank}", hint=f"start it with `--rank {rank}`")
    if _own_task(launch):
        return dataclasses.replace(without_monitor(launch), is_in_job=True)
    if ranks.launcher_in((launch.program, *launch.args)) == ranks.SRUN:
        hint = f"put srun first, as in `srun -u -n 2 devenv ... --rank {rank} -- PROGRAM`, or in a remote's `launcher`"
        raise UsageError("srun starts its ranks where devenv cannot follow them", hint=hint)
    if not launch.tool.can_follow_a_rank:
        raise UsageError(f"{launch.debugger} cannot follow a launcher to one rank", hint="use `--debugger mixed`")
    return dataclasses.replace(without_monitor(launch), is_in_job=True, rank=rank)

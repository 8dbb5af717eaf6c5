"""The ranks of a parallel job, as torchrun, MPI and Slurm state them in environment variables."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from devenv.errors import UsageError

# Each launcher's variables for the rank and the number of ranks. An inner launcher's come before an outer one's.
_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
# Together these tell one job from another.
_JOB_VARIABLES = (
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "PMIX_NAMESPACE",
    "TORCHELASTIC_RUN_ID",
    "MASTER_ADDR",
    "MASTER_PORT",
)
SRUN = "srun"
_LAUNCHERS = ("torchrun", "torch.distributed.run", "mpirun", "mpiexec", SRUN)
# PyTorch's monitor kills a rank whose NCCL watchdog has not run for some minutes, as at a breakpoint.
WHILE_DEBUGGING = {"TORCH_NCCL_ENABLE_MONITORING": "0"}
TIMEOUT_ADVICE = (
    "While this rank is stopped, the others wait in their collectives, and may time out. In PyTorch, give"
    " `init_process_group` a long `timeout`; NCCL's is 10 minutes."
)


class Task(NamedTuple):
    """One rank of a job. `size` is the number of ranks, or 0 if that is not stated."""

    rank: int
    size: int

    def is_other_than(self, rank: int) -> bool:
        """Raises if the job has no such rank, since every rank would then take another for the debugged one."""
        if rank >= self.size:
            raise UsageError(f"the job has no rank {rank}", hint=f"choose from 0 to {self.size - 1}")
        return self.rank != rank


def task_of(env: Mapping[str, str]) -> Task | None:
    """The rank of a process with these environment variables."""
    for rank, size in _VARIABLES:
        if env.get(rank, "").isdecimal():
            return Task(int(env[rank]), int(env[size]) if env.get(size, "").isdecimal() else 0)
    return None


def own_task() -> Task | None:
    """devenv's own rank, if a launcher has started it as one of several."""
    task = task_of(os.environ)
    return task if task and task.size > 1 else None


def launcher_in(command: Sequence[str]) -> str | None:
    """The name of the launcher that a command begins with, also as in `python -m torch.distributed.run`."""
    names = (os.path.basename(word) for word in command[:3])
    return next((name for name in names if name in _LAUNCHERS), None)


def job_identity() -> list[str]:
    """Values that all ranks of devenv's own job share."""
    return [os.environ.get(name, "") for name in _JOB_VARIABLES]


def inherited_descriptors() -> tuple[int, ...]:
    """The descriptors that a rank must keep. PMI-2 and MPICH reach their launcher through one."""
    number = os.environ.get("PMI_FD", "")
    return (int(number),) if number.isdecimal() and os.path.exists(f"/proc/self/fd/{number}") else ()

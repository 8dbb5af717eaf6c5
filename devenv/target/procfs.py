"""Facts about a live process, from /proc. A process may end at any moment, and then has no facts."""

import functools
import os
import re
import struct
import time
from dataclasses import dataclass
from pathlib import Path

from devenv import ranks
from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.log import suppress
from devenv.target.mappings import DELETED, FileMapping

_MAPPING = re.compile(r"(?m)^(\w+)-(\w+) (\S+) (\w+) \S+ \S+ +(/.*)$")
_REGION = re.compile(r"(?m)^(\w+)-(\w+) (\S+) \w+ \S+ \S+ *(.*)$")
_KEPT_ERROR_BYTES = 16_000
# In `stat`, counted from the field after the name.
_START_TIME_FIELD = 19
# The entry of the auxiliary vector that holds the address of the dynamic loader.
_AT_BASE = 7


class ProcessMemory(Memory):
    """The memory of a process, until its next `exec`. Yama allows this to an ancestor, which devenv is."""

    def __init__(self, pid: int) -> None:
        super().__init__(self._read, self._write)
        self._descriptor = -1
        with suppress(OSError):
            self._descriptor = os.open(f"/proc/{pid}/mem", os.O_RDWR)

    @property
    def is_open(self) -> bool:
        return self._descriptor >= 0

    def __del__(self) -> None:
        if self.is_open:
            os.close(self._descriptor)

    def _read(self, address: int, size: int) -> bytes:
        try:
            content = os.pread(self._descriptor, size, address)
        except (OSError, OverflowError):
            content = b""
        if len(content) != size:
            raise Unreadable(f"cannot read {address:#x}")
        return content

    def _write(self, address: int, content: bytes) -> None:
        with suppress(OSError):
            os.pwrite(self._descriptor, content, address)


def _read(pid: int, name: str) -> bytes:
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def mappings(pid: int) -> list[FileMapping]:
    return list(_parse_mappings(_read(pid, "maps")))


# Every step asks, and the answer rarely changes.
@functools.lru_cache(1)
def _parse_mappings(maps: bytes) -> tuple[FileMapping, ...]:
    return tuple(
        FileMapping(int(start, 16), int(end, 16), int(offset, 16), "x" in modes, Path(path))
        for start, end, modes, offset, path in _MAPPING.findall(os.fsdecode(maps))
    )


@dataclass(frozen=True)
class Region:
    """A range of addresses. `name` is a file's path, a label such as `[stack]`, or empty."""

    start: int
    end: int
    modes: str
    name: str


def regions(pid: int) -> list[Region]:
    """All that a process has mapped, in the order of its addresses."""
    listed = _REGION.findall(os.fsdecode(_read(pid, "maps")))
    return [Region(int(start, 16), int(end, 16), modes, name) for start, end, modes, name in listed]


def binaries(pid: int) -> list[Path]:
    """A process's program and the libraries that it has loaded."""
    return list(dict.fromkeys(mapping.path for mapping in mappings(pid) if mapping.is_code))


def status(tid: int) -> dict[str, str]:
    """The fields of a thread's `status` file."""
    return dict(re.findall(r"(?m)^(\w+):\s*(.*)$", os.fsdecode(_read(tid, "status"))))


def link(pid: int, name: str) -> Path | None:
    """Where a process's `exe` or `cwd` link points."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").readlink()
    return None


def thread_ids(pid: int) -> list[int]:
    with suppress(OSError):
        return [int(name) for name in os.listdir(f"/proc/{pid}/task")]
    return []


def has_ended(tid: int) -> bool:
    """Whether a thread is gone, or is a zombie."""
    return status(tid).get("State", "X")[0] in "XZ"


def process_of(tid: int) -> int:
    return int(status(tid).get("Tgid", tid))


def is_traced(tid: int) -> bool:
    return status(tid).get("TracerPid", "0") != "0"


def is_held(tid: int) -> bool:
    """Whether a thread is stopped by its tracer."""
    return status(tid).get("State", "X")[0] == "t"


def _signals_in(fields: dict[str, str], name: str) -> set[int]:
    """The signals in one mask of a `status` file."""
    mask = int(fields.get(name, "0"), 16)
    return {bit + 1 for bit in range(mask.bit_length()) if mask >> bit & 1}


def _unblocked_signals(tid: int, field: str) -> set[int]:
    """The signals in a mask of a thread's `status` file, without those that the thread blocks."""
    fields = status(tid)
    return _signals_in(fields, field) - _signals_in(fields, "SigBlk")


def pending_signals(tid: int) -> set[int]:
    """The signals that were sent to this very thread, and that it does not block."""
    return _unblocked_signals(tid, "SigPnd")


def is_executing(pid: int) -> bool:
    """Whether any thread of a process is running or sleeping, and not held by its debugger."""
    return any(status(tid).get("State", "X")[0] in "RSD" for tid in thread_ids(pid))


def auxiliary_vector(pid: int) -> bytes:
    return _read(pid, "auxv")


def blocked_at(tid: int) -> tuple[int, int] | None:
    """The stack pointer and the program counter of a thread that waits in the kernel."""
    words = _read(tid, "syscall").split()
    return (int(words[-2], 16), int(words[-1], 16)) if len(words) > 2 else None


def hidden_errors(pid: int) -> str:
    """The end of a process's stderr, if that is a file with no name, as under pytest. A crash loses that file."""
    path = Path(f"/proc/{pid}/fd/2")
    with suppress(OSError):
        if path.is_file() and path.stat().st_nlink == 0:
            with path.open("rb") as stream:
                stream.seek(max(0, path.stat().st_size - _KEPT_ERROR_BYTES))
                return stream.read().decode(errors="replace")
    return ""


def loader_address(pid: int) -> int:
    """Where the dynamic loader is mapped. It is 0 in a static program."""
    vector = auxiliary_vector(pid)
    entries = struct.iter_unpack("QQ", vector[: len(vector) // 16 * 16])
    return next((value for key, value in entries if key == _AT_BASE), 0)


def handles_signal(tid: int, number: int) -> bool:
    """Whether a thread has a handler for the signal, and does not block it."""
    return number in _unblocked_signals(tid, "SigCgt")


def takes_default_action(pid: int, number: int) -> bool:
    """Whether a process exists, and neither handles nor ignores the signal."""
    fields = status(pid)
    return bool(fields) and number not in _signals_in(fields, "SigCgt") | _signals_in(fields, "SigIgn")


def shares_files(pid: int) -> bool:
    """Whether a path means the same to a process as to devenv, which it does not in another container."""
    return link(pid, "ns/mnt") == link(os.getpid(), "ns/mnt")


def deleted_file(pid: int, name: Path) -> Path | None:
    """A path by which a mapped file can still be read after it was deleted. For a library, that needs root."""
    if name == link(pid, "exe"):
        return Path(f"/proc/{pid}/exe")
    for mapping in mappings(pid):
        path = Path(f"/proc/{pid}/map_files/{mapping.start:x}-{mapping.end:x}")
        if mapping.path == name and os.access(path, os.R_OK):
            return path
    return None


def environment(pid: int) -> dict[str, str]:
    """The environment variables that a process was started with."""
    pairs = (item.partition("=") for item in os.fsdecode(_read(pid, "environ")).split("\0"))
    return {name: value for name, _, value in pairs}


def task(pid: int) -> ranks.Task | None:
    """A process's rank. Slurm also gives one to a job of a single task, where it says nothing."""
    env = environment(pid)
    if env.get("SLURM_STEP_NUM_TASKS", "1") == "1":
        env.pop("SLURM_PROCID", None)
    return ranks.task_of(env)


def living_thread(pid: int) -> int:
    """/proc shows the memory of a process whose first thread has ended only through another."""
    return next((tid for tid in thread_ids(pid) if not has_ended(tid)), pid)


def is_suspended(pid: int) -> bool:
    """Whether a signal has stopped it, as Ctrl+Z does."""
    return status(pid).get("State", "X")[0] == "T"


def replaced_binaries(pid: int) -> list[str]:
    """The paths of its binaries at which there is another file by now."""
    deleted = (str(path).removesuffix(DELETED) for path in binaries(pid) if str(path).endswith(DELETED))
    return [path for path in deleted if os.path.exists(f"/proc/{pid}/root{path}")]


def start_time(pid: int) -> float:
    """When it started, by the clock of files' times, rounded up to the kernel's tick."""
    fields = _read(pid, "stat").rpartition(b") ")[2].split()
    ticks = int(fields[_START_TIME_FIELD]) + 1 if fields else 0
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")

"""A process's memory and mappings. The adapter is its ancestor, so Yama allows this too."""

import contextlib
import os
import re
from pathlib import Path

from devenv.injected.cpython.objects import Memory, Unreadable


class ProcessMemory(Memory):
    def __init__(self, pid: int) -> None:
        super().__init__(self._read)
        self.pid = pid
        self._file = open(f"/proc/{pid}/mem", "r+b", buffering=0)  # noqa: SIM115

    def __del__(self) -> None:
        with contextlib.suppress(AttributeError):
            self._file.close()

    def _read(self, address: int, size: int) -> bytes:
        try:
            content = os.pread(self._file.fileno(), size, address)
        except (OSError, OverflowError):
            content = b""
        if len(content) != size:
            raise Unreadable(f"cannot read {address:#x}")
        return content

    def write(self, address: int, content: bytes | bytearray) -> None:
        with contextlib.suppress(OSError):
            os.pwrite(self._file.fileno(), content, address)


def bases(pid: int) -> dict[Path, int]:
    """Each file with code in a process, and the address of its first byte."""
    found: dict[Path, int] = {}
    base, last = 0, ("", "")
    with contextlib.suppress(OSError):
        maps = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes())
        for start, end, modes, offset, name in re.findall(r"(?m)^(\w+)-(\w+) (\S+) (\w+) \S+ \S+ +(/.*)$", maps):
            # A library that makes backtraces maps files a second time, to read them.
            if int(offset, 16) == 0 and last != (name, start):
                base = int(start, 16)
            if "x" in modes:
                found.setdefault(Path(name), base)
            last = name, end
    return found


def takes_signal(tid: int, number: int) -> bool:
    """Whether a thread has a handler for the signal, and does not block it."""
    with contextlib.suppress(OSError):
        masks = dict(re.findall(r"(?m)^Sig(Blk|Cgt):\s*(\w+)", Path(f"/proc/{tid}/status").read_text(errors="replace")))
        return bool((int(masks["Cgt"], 16) & ~int(masks["Blk"], 16)) >> number - 1 & 1)
    return False

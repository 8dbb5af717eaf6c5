"""The memory of a stopped program, whether it comes from /proc, from a debugger or from a core file."""

from __future__ import annotations

from collections.abc import Callable

POINTER_SIZE = 8
# No real object has more items, and garbage often claims to.
MOST_ITEMS = 1 << 32
_STRING_CHUNK = 32


class Unreadable(Exception):
    """The memory is not there, or is not what it should be."""


def _refuse_write(address: int, content: bytes) -> None:
    raise Unreadable("this memory cannot be written")


class Memory:
    """Little-endian memory. `read` takes an address and a size, and raises Unreadable."""

    def __init__(self, read: Callable[[int, int], bytes], write: Callable[[int, bytes], None] = _refuse_write) -> None:
        self.read = read
        self.write = write

    def number(self, address: int, size: int = POINTER_SIZE, *, signed: bool = False) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def count(self, address: int, size: int = POINTER_SIZE) -> int:
        """A number that is the size of something."""
        found = self.number(address, size)
        if found >= MOST_ITEMS:
            raise Unreadable(f"{found} is no size")
        return found

    def c_string(self, address: int, limit: int = 200) -> str:
        content = b""
        while b"\0" not in content and len(content) < limit:
            # A read that crosses into the next page may fail, though the string ends before it.
            start = address + len(content)
            content += self.read(start, _STRING_CHUNK - start % _STRING_CHUNK)
        return content.partition(b"\0")[0].decode(errors="replace")

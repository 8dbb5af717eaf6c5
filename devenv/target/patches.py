"""Instructions that devenv has written over in a process that has no debugger."""

import threading
from collections import Counter
from collections.abc import Callable

from devenv.injected.cpython.memory import Memory, Unreadable
from devenv.log import suppress


class Patches:
    """The patches in one address space. A process whose memory is closed to us gets none."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        # By address: the original bytes, and ours.
        self._written: dict[int, tuple[bytes, bytes]] = {}

    def __contains__(self, address: int) -> bool:
        return address in self._written

    def write(self, address: int, code: bytes) -> None:
        with suppress(Unreadable):
            original = self._memory.read(address, len(code))
            if original != code:
                self._written[address] = (original, code)
                self._memory.write(address, code)

    def undo(self, only: int | None = None) -> None:
        """Put the original bytes back wherever ours still are. The addresses stay known, for `in_copy`."""
        for address, (original, code) in list(self._written.items()):
            with suppress(Unreadable):
                if only in (None, address) and self._memory.read(address, len(code)) == code:
                    self._memory.write(address, original)

    def in_copy(self, memory: Memory) -> "Patches":
        """The same patches, as a forked child has inherited them."""
        copy = Patches(memory)
        copy._written = dict(self._written)
        return copy


class NewbornParking:
    """Holds the newborn children of one process in a loop, from when its debugger lets them go until devenv has them.

    A stop signal would do that too, but the parent would see it. A child of `vfork` shares its parent's memory, so
    there the loop is in the parent too, and stays until the last such child is caught.
    """

    def __init__(self, loop: bytes) -> None:
        self._loop = loop
        self._lock = threading.Lock()
        self._shared: Patches | None = None
        self._waiting: Counter[int] = Counter()

    def park(self, memory: Memory, address: int, *, shares_memory: bool) -> Callable[[], None]:
        """Park a child that is about to run the instruction at `address`. Returns the function that frees it."""
        with self._lock:
            if not shares_memory:
                if self._shared:
                    self._shared.in_copy(memory).undo()
                own = Patches(memory)
                own.write(address, self._loop)
                return own.undo
            # The parent may have called `exec` since its last child.
            shared = self._shared = self._shared.in_copy(memory) if self._shared else Patches(memory)
            shared.write(address, self._loop)
            self._waiting[address] += 1
        return lambda: self._free_shared(shared, address)

    def _free_shared(self, patches: Patches, address: int) -> None:
        with self._lock:
            self._waiting[address] -= 1
            if not self._waiting[address]:
                patches.undo(address)

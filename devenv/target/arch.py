"""All that depends on the processor."""

import platform
import re
from collections.abc import Iterator

SUPPORTED = platform.machine() == "x86_64"
TRAP = 0xCC
# How far past a trap the program counter is when the trap is reported.
TRAP_OVERSHOOT = 1


def call_targets(code: bytes, address: int) -> Iterator[int]:
    """Where each byte that could begin a direct call would lead. Only those that are a function's start are real."""
    for call in re.finditer(rb"\xe8(?=(.{4}))", code, re.DOTALL):
        yield address + call.end() + 4 + int.from_bytes(call[1], "little", signed=True)

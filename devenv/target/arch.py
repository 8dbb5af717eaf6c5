"""Everything that depends on the processor: trap instructions, registers, system calls and call instructions."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Processor:
    """One processor under Linux. A register is given by its index in the kernel's `NT_PRSTATUS` set."""

    trap: bytes
    # How far past a trap the program counter is when the trap is reported.
    trap_overshoot: int
    register_count: int
    program_counter: int
    return_instruction: bytes
    # A jump to itself.
    endless_loop: bytes
    syscall_instruction: bytes
    syscall_number: int
    syscall_arguments: tuple[int, ...]
    prctl: int
    tgkill: int
    # Whether the mixed debugger's stepping and `where` are written for it.
    supports_stepping: bool = False


X86_64 = Processor(
    trap=b"\xcc",
    trap_overshoot=1,
    register_count=27,
    program_counter=16,
    return_instruction=b"\xc3",
    endless_loop=b"\xeb\xfe",
    syscall_instruction=b"\x0f\x05",
    syscall_number=10,
    syscall_arguments=(14, 13, 12),
    prctl=157,
    tgkill=234,
    supports_stepping=True,
)
AARCH64 = Processor(
    trap=b"\x00\x00\x20\xd4",
    trap_overshoot=0,
    register_count=34,
    program_counter=32,
    return_instruction=b"\xc0\x03\x5f\xd6",
    endless_loop=b"\x00\x00\x00\x14",
    syscall_instruction=b"\x01\x00\x00\xd4",
    syscall_number=8,
    syscall_arguments=(0, 1, 2),
    prctl=167,
    tgkill=131,
)
_PROCESSORS = {"x86_64": X86_64, "aarch64": AARCH64}


def current() -> Processor | None:
    """This machine's processor, or None if devenv does not know it."""
    return _PROCESSORS.get(platform.machine())


def call_targets(code: bytes, address: int, *, with_pointers: bool = False) -> Iterator[int]:
    """The address that each direct call in a piece of x86-64 code leads to, and if asked each address that it takes."""
    import capstone

    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.skipdata = True
    for start, size, mnemonic, operand in disassembler.disasm_lite(code, address):
        if mnemonic == "call" and operand.startswith("0x"):
            yield int(operand, 16)
        elif with_pointers and mnemonic == "lea" and "[rip " in operand:
            offset = operand.partition("[rip ")[2].removesuffix("]").replace(" ", "")
            yield start + size + int(offset, 0)

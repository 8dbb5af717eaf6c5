"""Everything that depends on the processor: trap instructions, registers, system calls and call instructions."""

import platform
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

# As capstone gives one: its address, size, mnemonic and operands.
_Instruction = tuple[int, int, str, str]


@dataclass(frozen=True)
class Processor:
    """One processor under Linux. A register is given by its index in the kernel's `NT_PRSTATUS` set."""

    # Its number in an ELF header.
    elf_machine: int
    trap: bytes
    # How far past a trap the program counter is when the trap is reported.
    trap_overshoot: int
    register_count: int
    program_counter: int
    stack_pointer: int
    # The name that debuggers have for the register of a system call's first argument.
    first_argument: str
    return_instruction: bytes
    # A jump to itself.
    endless_loop: bytes
    syscall_instruction: bytes
    syscall_number: int
    syscall_arguments: tuple[int, ...]
    prctl: int
    tgkill: int


X86_64 = Processor(
    elf_machine=62,
    trap=b"\xcc",
    trap_overshoot=1,
    register_count=27,
    program_counter=16,
    stack_pointer=19,
    first_argument="rdi",
    return_instruction=b"\xc3",
    endless_loop=b"\xeb\xfe",
    syscall_instruction=b"\x0f\x05",
    syscall_number=10,
    syscall_arguments=(14, 13, 12),
    prctl=157,
    tgkill=234,
)
AARCH64 = Processor(
    elf_machine=183,
    trap=b"\x00\x00\x20\xd4",
    trap_overshoot=0,
    register_count=34,
    program_counter=32,
    stack_pointer=31,
    first_argument="x0",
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
    """The address that each direct call in a piece of this machine's code leads to, and if asked each that it takes."""
    import capstone

    if current() is AARCH64:
        disassembler, find = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM), _aarch64_targets
    else:
        disassembler, find = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64), _x86_targets
    disassembler.skipdata = True
    return find(disassembler.disasm_lite(code, address), with_pointers)


def _x86_targets(instructions: Iterable[_Instruction], with_pointers: bool) -> Iterator[int]:
    for start, size, mnemonic, operands in instructions:
        if mnemonic == "call" and operands.startswith("0x"):
            yield int(operands, 16)
        elif with_pointers and mnemonic == "lea" and "[rip " in operands:
            offset = operands.partition("[rip ")[2].removesuffix("]").replace(" ", "")
            yield start + size + int(offset, 0)


def _aarch64_targets(instructions: Iterable[_Instruction], with_pointers: bool) -> Iterator[int]:
    """An address takes two instructions: `adrp` puts its page in a register, and `add` adds the rest."""
    pages: dict[str, int] = {}
    for _, _, mnemonic, operands in instructions:
        *registers, last = operands.split(", ")
        if not last.startswith("#"):
            continue
        if mnemonic == "bl" or (with_pointers and mnemonic == "adr"):
            yield int(last[1:], 0)
        elif mnemonic == "adrp":
            pages[registers[0]] = int(last[1:], 0)
        elif with_pointers and mnemonic == "add" and registers[-1] in pages:
            yield pages[registers[-1]] + int(last[1:], 0)

"""A trap on `_dl_debug_state`, an empty function that the dynamic loader calls whenever it maps a library."""

import functools
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from devenv.binaries.elf import Binary
from devenv.log import suppress
from devenv.target import mappings, procfs
from devenv.target.arch import Processor

_SEARCHED_BYTES = 4096


@dataclass(frozen=True)
class LoaderHook:
    """The function's address in one process."""

    address: int
    # A thread at the trap is sent to this `ret`, which needs no access to its memory.
    return_instruction: int


def find(pid: int, processor: Processor) -> LoaderHook | None:
    """None in a static program, and in a 32-bit one."""
    base = procfs.loader_address(pid)
    loader = mappings.binary_at(procfs.mappings(pid), base)
    offset = _offset_in(loader) if loader else None
    if loader is None or offset is None:
        return None
    code = _binary(loader).code(offset, _SEARCHED_BYTES)
    size = len(processor.trap)
    # An instruction may begin at any multiple of the trap's size.
    returns = (at for at in range(size, len(code), size) if code.startswith(processor.return_instruction, at))
    distance = next(returns, None)
    if distance is None:
        return None
    return LoaderHook(base + offset, base + offset + distance)


@functools.cache
def _binary(loader: Path) -> Binary:
    return Binary(loader)


@functools.cache
def _offset_in(loader: Path) -> int | None:
    with suppress(OSError, ELFError), loader.open("rb") as stream:
        elf = ELFFile(stream)
        table = elf.get_section_by_name(".dynsym")
        if not isinstance(table, SymbolTableSection) or elf.elfclass != 64:
            return None
        if symbols := table.get_symbol_by_name("_dl_debug_state"):
            return int(symbols[0]["st_value"])
    return None

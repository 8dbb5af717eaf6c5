"""Makes a copy of a program in which gdb finds symbols and unwind tables, and no debug information.

gdb's own `-readnever` also skips the unwind tables. It then takes any address on the stack for a caller.
"""

import shutil
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile


def copy_without_debug_info(program: Path, copy: Path) -> bool:
    """The debug sections only lose their names. False, with no copy made, if the program has none."""
    with program.open("rb") as stream:
        try:
            elf = ELFFile(stream)
            table = elf.get_section(elf.get_shstrndx())
            names = table.data()
        except ELFError:
            return False
    if b".debug_info\0" not in names:
        return False
    copy.parent.mkdir(exist_ok=True)
    shutil.copyfile(program, copy)
    with copy.open("r+b") as stream:
        stream.seek(table["sh_offset"])
        stream.write(names.replace(b".debug_", b".unused"))
    return True

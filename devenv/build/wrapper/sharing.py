"""Makes objects that checkouts in different folders can share, and that still name each checkout's own sources.

A cached object names a long placeholder in place of the checkout. Debug information refers to a string by where it
starts, so the real, shorter path can be written over the placeholder afterwards.
"""

import os
import re
from pathlib import Path

_PLACEHOLDER = "/devenv-checkout" + "_" * 240
# Older DWARF has paths in the middle of its tables, and a compressed section hides them.
_PREVENTS_REWRITING = r"-gdwarf-[234]|-gz(=.*)?|-fno-merge-debug-strings"

# Fields of a 64-bit ELF file's header, and of each section's header, by their names in elf(5).
_E_SHOFF = slice(40, 48)
_E_SHENTSIZE = slice(58, 60)
_E_SHNUM = slice(60, 62)
_SH_FLAGS = slice(8, 16)
_SH_OFFSET = slice(24, 32)
_SH_SIZE = slice(32, 40)
_SHF_STRINGS = 0x20
_SHF_COMPRESSED = 0x800


def can_share(args: list[str], root: str) -> bool:
    """Whether `root` can be mapped to the placeholder in this compile, and be written back afterwards."""
    if len(os.fsencode(root)) > len(_PLACEHOLDER) or "=" in root:
        return False
    return not any(re.fullmatch(_PREVENTS_REWRITING, arg) for arg in args)


def prefix_map(root: str) -> str:
    """The flag that makes the compiler write the placeholder in place of `root`."""
    return f"-fdebug-prefix-map={root}={_PLACEHOLDER}"


def localise(output: str, root: str) -> bool:
    """Replace the placeholder in an object with `root`. False if the object has it where it cannot be rewritten."""
    content, placeholder = Path(output).read_bytes(), _PLACEHOLDER.encode()
    if not _is_only_in_strings(content, placeholder):
        return False

    def with_root(string: re.Match[bytes]) -> bytes:
        return string[0].replace(placeholder, os.fsencode(root)).ljust(len(string[0]), b"\0")

    Path(output).write_bytes(re.sub(re.escape(placeholder) + rb"[^\0]*", with_root, content))
    return True


def _is_only_in_strings(content: bytes, placeholder: bytes) -> bool:
    """Whether every placeholder is in a section of plain strings."""

    def read(field: slice, header: int = 0) -> int:
        return int.from_bytes(content[header + field.start : header + field.stop], "little")

    table, header_size = read(_E_SHOFF), read(_E_SHENTSIZE)
    # A count that is too large for its field is kept as the size of the first section.
    section_count = read(_E_SHNUM) or read(_SH_SIZE, table)
    in_strings = 0
    for header in range(table, table + header_size * section_count, header_size):
        section_flags = read(_SH_FLAGS, header)
        if section_flags & _SHF_COMPRESSED:
            return False
        if section_flags & _SHF_STRINGS:
            start = read(_SH_OFFSET, header)
            in_strings += content.count(placeholder, start, start + read(_SH_SIZE, header))
    return in_strings == content.count(placeholder)

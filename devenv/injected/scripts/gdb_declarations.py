"""Run in gdb's Python: prints where each local variable of the selected frame is declared, as one line of JSON.

Each name comes with its line, and with whether its type has no constructor. GDB/MI tells neither.
"""

from __future__ import annotations

import importlib
import json
from typing import Any

# Only gdb's own Python has this module.
gdb = importlib.import_module("gdb")


def _print_declarations() -> None:
    frame = gdb.selected_frame()
    source = frame.find_sal().symtab.filename

    def has_no_constructor(kind: Any) -> bool:
        kind = kind.strip_typedefs()
        if kind.code == gdb.TYPE_CODE_ARRAY:
            return has_no_constructor(kind.target())
        return kind.code not in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION) or source.endswith(".c")

    found: dict[str, tuple[int, bool]] = {}
    block = frame.block()
    while block.superblock is not None and not block.is_static:
        for symbol in block:
            if symbol.is_variable and symbol.symtab.filename == source:
                found.setdefault(symbol.name, (symbol.line, has_no_constructor(symbol.type)))
        block = block.superblock
    print(json.dumps(found))


_print_declarations()

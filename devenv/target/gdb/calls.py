"""Finds the calls that a line of native code makes, in gdb's disassembly."""

import re

from devenv.target.gdb import records
from devenv.target.gdb.mi import MiConnection
from devenv.target.values import CallSite, FrameId

# A direct call ends with its target and that one's symbol.
_CALL = re.compile(r"(?:\w+ +)?(?:callq?|blr?)\s+(?:0x(?P<target>\w+)\s+<(?P<symbol>.*)>$)?")
_MIXED_WITH_SOURCE = 4


def on_line(gdb: MiConnection, thread: int) -> list[CallSite]:
    """The calls from the thread's next instruction to the end of its line."""
    options = records.frame_options(FrameId(thread))
    here = records.native_frame(gdb.send(f"-stack-info-frame {options}")["frame"])
    listed = gdb.send(f"-data-disassemble {options} -a {here.pc:#x} -- {_MIXED_WITH_SOURCE}")["asm_insns"]
    found = []
    for group in listed:
        source = records.source(group)
        if (source.file, source.line) != (here.source.file, here.source.line):
            continue
        for instruction in group.get("line_asm_insn", ()):
            address = int(instruction["address"], 16)
            if address >= here.pc and (call := _CALL.match(instruction["inst"].strip())):
                symbol = (call["symbol"] or "").removesuffix("@plt")
                found.append(CallSite(address, symbol, _demangled(gdb, symbol)))
    return found


def _demangled(gdb: MiConnection, symbol: str) -> str:
    return gdb.console(f"demangle -l c++ -- {symbol}").strip() if symbol.startswith("_Z") else symbol

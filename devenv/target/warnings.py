"""Picks out of a debugger's output the warnings that may explain a check's result."""

import re
from pathlib import Path

from devenv.target.values import DebuggerWarning, WarningKind

_PATTERNS = (
    # gdb's DWARF reader, its library for object files, and lldb.
    (WarningKind.UNREADABLE_DEBUG_INFO, re.compile(r"(?i)dwarf error: (?P<text>.*?) \[in module (?P<file>/.*)\]")),
    (WarningKind.UNREADABLE_DEBUG_INFO, re.compile(r"BFD: (?P<file>/.*?): (?P<text>.*section \.z?debug_.*)")),
    (WarningKind.UNREADABLE_DEBUG_INFO, re.compile(r"(?:error|warning): .*?(?P<file>/\S+) (?P<text>.*(DWARF|DW_).*)")),
    (WarningKind.DECLINED_SCRIPT, re.compile(r'File "(?P<file>/.*)" (?P<text>auto-loading has been declined)')),
)


def find(output: str) -> list[DebuggerWarning]:
    """The warnings in some lines of a debugger's output."""
    warnings = []
    for line in output.splitlines():
        for kind, pattern in _PATTERNS:
            if found := pattern.search(line):
                warnings.append(DebuggerWarning(kind, Path(found["file"]), found["text"]))
                break
    return warnings

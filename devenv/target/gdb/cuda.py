"""What cuda-gdb reports beyond gdb: GPU faults, and CUDA calls that failed."""

import re
from pathlib import Path
from typing import Any

from devenv.target.gdb import mi
from devenv.target.values import DeviceFault, FailedCall, Frame

# Releases differ in whether they name the error, and in how they write its number.
_FAILED_CALL = re.compile(
    r"Cuda (?:\w+ )?API error detected: (?P<call>\w+) returned (?P<name>\w*)"
    r"\((?:CUresult=)?(?P<code>0x[0-9a-f]+|\d+)\)(?:: (?P<meaning>.*))?"
)
_ORIGIN = re.compile(r"The exception was triggered at PC 0x\w+(?P<function>.*?)\((?P<file>[^()]+?):(?P<line>\d+)[ )]")


def failed_call(warning: str) -> FailedCall | None:
    """The call that one of cuda-gdb's warnings names. By default it warns of each one, and lets the program run on."""
    found = _FAILED_CALL.search(warning)
    if found is None:
        return None
    return FailedCall(found["call"], int(found["code"], 0), found["name"], (found["meaning"] or "").strip())


def is_fault(event: dict[str, Any]) -> bool:
    return str(event.get("signal-name")).startswith("CUDA_EXCEPTION")


def read_fault(gdb: mi.Connection, event: dict[str, Any], stack: list[Frame]) -> DeviceFault:
    """A warp runs on for a few instructions after a fault, so its stack is the last resort for where that was.

    It may even have ended. The stack is then the host's, and says nothing.
    """
    stack = stack if "CudaFocus" in event else []
    frame = next((frame for frame in stack if frame.file), stack[0] if stack else Frame(""))
    if origin := _ORIGIN.search(gdb.said.text):
        frame = _at(origin["file"], int(origin["line"]), origin["function"].strip() or frame.function, stack)
    elif stack:
        gdb.said.text = ""
        gdb.attempt("info line *$errorpc")
        if exact := re.search(r'Line (\d+) of "(.*?)"', gdb.said.text):
            frame = _at(exact[2], int(exact[1]), frame.function, stack)
    meaning = str(event.get("signal-meaning") or event["signal-name"])
    # Resuming after any other fault kills the program.
    return DeviceFault(meaning, frame, can_resume=meaning == "Warp Assert")


def _at(name: str, line: int, function: str, stack: list[Frame]) -> Frame:
    """cuda-gdb gives a file's name alone, and the stack may have its path."""
    paths = (frame.file for frame in stack if frame.file and frame.file.name == Path(name).name)
    return Frame(function, next(paths, Path(name)), line)

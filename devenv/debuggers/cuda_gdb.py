"""What cuda-gdb reports beyond gdb: GPU faults, and CUDA calls that failed."""

import re
from pathlib import Path
from typing import Any

from devenv.debuggers import mi
from devenv.debuggers.driver import DeviceFault, FailedCall, Frame

# Releases differ in whether they name the error, and in how they write its number.
_FAILED_CALL = re.compile(
    r"Cuda (?:\w+ )?API error detected: (?P<call>\w+) returned (?P<name>\w*)"
    r"\((?:CUresult=)?(?P<code>0x[0-9a-f]+|\d+)\)(?:: (?P<meaning>.*))?"
)


def failed_call(warning: str) -> FailedCall | None:
    """The call that one of cuda-gdb's warnings names. By default it warns of each one, and lets the program run on."""
    found = _FAILED_CALL.search(warning)
    if found is None:
        return None
    return FailedCall(found["call"], int(found["code"], 0), found["name"], (found["meaning"] or "").strip())


def is_fault(event: dict[str, Any]) -> bool:
    return str(event.get("signal-name")).startswith("CUDA_EXCEPTION")


def read_fault(gdb: mi.Connection, event: dict[str, Any], stack: list[Frame]) -> DeviceFault:
    """A warp runs on for a few instructions after a fault, so `$errorpc` is more exact than the stack."""
    frame = next((frame for frame in stack if frame.file), stack[0] if stack else Frame("??"))
    gdb.said.text = ""
    gdb.attempt("info line *$errorpc")
    if exact := re.search(r'Line (\d+) of "(.*?)"', gdb.said.text):
        file = Path(exact[2])
        namesake = next((each for each in stack if each.file and each.file.name == file.name), None)
        frame = Frame((namesake or frame).function, namesake.file if namesake else file, int(exact[1]))
    meaning = str(event.get("signal-meaning") or event["signal-name"])
    # Resuming after any other fault kills the program.
    return DeviceFault(meaning, frame, can_resume=meaning == "Warp Assert")

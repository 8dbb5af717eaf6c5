"""What cuda-gdb reports beyond gdb: GPU faults, and CUDA calls that failed."""

import re
from pathlib import Path

from devenv.log import suppress
from devenv.target.errors import CommandRefused
from devenv.target.events import StopEvent
from devenv.target.gdb.mi import MiConnection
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


def stop_at_faults(gdb: MiConnection) -> None:
    """Undo `handle all nostop` for the signals by which cuda-gdb reports a GPU fault."""
    if names := re.findall(r"(?m)^CUDA_EXCEPTION_\d+", gdb.console("info signals")):
        gdb.send(f"handle {' '.join(names)} stop print")


def read_fault(gdb: MiConnection, stop: StopEvent, stack: list[Frame]) -> DeviceFault:
    """Describe a GPU fault, with the line that raised it.

    A warp runs on for a few instructions after a fault, so its stack is the last resort for that line. The warp may
    even have ended. The stack is then the host's, and says nothing.
    """
    if not stop.is_on_gpu:
        stack = []
    frame = next((frame for frame in stack if frame.file), stack[0] if stack else Frame(""))
    if origin := _ORIGIN.search(stop.console):
        frame = _at(origin["file"], int(origin["line"]), origin["function"].strip() or frame.function, stack)
    elif stack:
        with suppress(CommandRefused):
            if exact := re.search(r'Line (\d+) of "(.*?)"', gdb.console("info line *$errorpc")):
                frame = _at(exact[2], int(exact[1]), frame.function, stack)
    meaning = stop.signal_meaning or stop.signal
    # Resuming after any other fault kills the program.
    return DeviceFault(meaning, frame, can_resume=meaning == "Warp Assert")


def _at(name: str, line: int, function: str, stack: list[Frame]) -> Frame:
    """The frame for a location in a message, which has the file's name alone. The stack may have its path."""
    paths = (frame.file for frame in stack if frame.file and frame.file.name == Path(name).name)
    return Frame(function, next(paths, Path(name)), line)

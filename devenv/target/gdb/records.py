"""Translates between gdb's fields and devenv's values."""

import functools
import os
import re
from pathlib import Path
from typing import Any

from devenv.target.events import ExitStatus, StopEvent, StopReason
from devenv.target.gdb.mi import Fields
from devenv.target.values import (
    UNKNOWN_FUNCTION,
    BreakpointLocation,
    Frame,
    FrameId,
    GpuFocus,
    NativeBreakpoint,
    NativeFrame,
)

_REASONS = {
    "breakpoint-hit": StopReason.BREAKPOINT,
    "watchpoint-trigger": StopReason.WATCHPOINT,
    "read-watchpoint-trigger": StopReason.WATCHPOINT,
    "access-watchpoint-trigger": StopReason.WATCHPOINT,
    "watchpoint-scope": StopReason.WATCHPOINT,
    "end-stepping-range": StopReason.STEP_ENDED,
    "function-finished": StopReason.STEP_ENDED,
    "signal-received": StopReason.SIGNAL,
    "solib-event": StopReason.LIBRARY_LOADED,
    "fork": StopReason.FORK,
    "vfork": StopReason.VFORK,
}
# gdb reports this only as text.
_CONDITION_ERROR = re.compile(r"Error in testing (?:breakpoint )?condition[^\n]*:\n(.+)")


def frame_options(frame: FrameId) -> str:
    """The options that select a frame of a host thread."""
    return f"--thread {frame.thread} --frame {frame.level}"


def gpu_focus(fields: Fields) -> GpuFocus | None:
    """The GPU thread that cuda-gdb names in a stop, or after a switch."""
    match fields.get("CudaFocus"):
        case {"kernel": kernel, "blockIdx": block, "threadIdx": thread}:
            return GpuFocus(kernel, block, thread)
    return None


@functools.cache
def _real_path(name: str) -> Path:
    return Path(os.path.realpath(name))


def source(fields: Fields) -> Frame:
    file = fields.get("fullname")
    return Frame(fields.get("func", UNKNOWN_FUNCTION), _real_path(file) if file else None, int(fields.get("line", 0)))


def native_frame(fields: Fields) -> NativeFrame:
    address = fields.get("addr", "")
    pc = int(address, 16) if address.startswith("0x") else 0
    return NativeFrame(int(fields.get("level", 0)), pc, source(fields), fields.get("from", ""))


def native_breakpoint(fields: Fields) -> NativeBreakpoint:
    # A breakpoint with one location has that location's fields itself.
    listed = fields.get("locations") or [fields]
    locations = tuple(
        BreakpointLocation(location["number"], source(location), int(location["addr"], 16))
        for location in listed
        if location.get("addr", "").startswith("0x") and location.get("enabled") == "y"
    )
    has_invalid_condition = any(location.get("enabled") == "N" for location in listed)
    return NativeBreakpoint(fields["number"], locations, int(fields.get("times", 0)), has_invalid_condition)


def exit_status(fields: Fields) -> ExitStatus | None:
    """How the process ended, if that is what a `stopped` record reports."""
    if not str(fields.get("reason")).startswith("exited"):
        return None
    if "signal-name" in fields:
        return ExitStatus(signal=fields["signal-name"])
    return ExitStatus(int(fields.get("exit-code", "0"), 8))


def _triggered_watchpoint(fields: Fields) -> str:
    return str(_first(fields.get("wpt") or fields.get("hw-rwpt") or fields.get("hw-awpt") or {}).get("number", ""))


def _each(field: Any) -> list[Any]:
    """A stop that has several causes repeats its fields, which are then parsed as lists."""
    return field if isinstance(field, list) else [field]


def _first(field: Any) -> Any:
    return _each(field)[0]


def stop_event(fields: Fields, console: str) -> StopEvent:
    signal = fields.get("signal-name", "")
    reason = _REASONS.get(str(_first(fields.get("reason"))), StopReason.OTHER)
    condition_error = _CONDITION_ERROR.search(console)
    if signal.startswith("CUDA_EXCEPTION"):
        reason = StopReason.DEVICE_FAULT
    return StopEvent(
        reason,
        int(fields.get("thread-id", 0)),
        native_frame(fields.get("frame", {})),
        breakpoint=_first(fields.get("bkptno", "")),
        condition_error=condition_error[1] if condition_error else "",
        watchpoint=_triggered_watchpoint(fields),
        watched_values=tuple(_first(fields.get("value", {})).values()),
        ended_watchpoints=tuple(_each(fields.get("wpnum", []))),
        signal=signal,
        signal_meaning=fields.get("signal-meaning", ""),
        child_pid=int(fields.get("newpid", 0)),
        is_on_gpu="CudaFocus" in fields,
        record=fields,
        console=console,
    )

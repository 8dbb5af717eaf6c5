"""How the prompt writes frames, source lines and breakpoints."""

from pathlib import Path

from devenv.config.location import source_lines
from devenv.files import display_path
from devenv.mixed.breakpoints import Breakpoint
from devenv.mixed.stack import StackFrame
from devenv.mixed.stops import ShownStop


def _location(file: Path | str, line: int) -> str:
    return f"{display_path(file, Path.cwd())}:{line}"


def of_frame(frame: StackFrame) -> str:
    return f"{frame.function}  {_location(frame.file, frame.line)}" if frame.file else frame.function


def of_source(frame: StackFrame, first: int, last: int) -> list[str]:
    """Those lines of a frame's file that it has, numbered, with an arrow at the frame's own."""
    lines = source_lines(Path(frame.file)) if Path(frame.file).is_file() else []
    numbers = range(max(first, 1), min(last, len(lines)) + 1)
    return [f"{'->' if number == frame.line else '  '}{number:>5}  {lines[number - 1]}" for number in numbers]


def of_breakpoint(point: Breakpoint) -> str:
    text = f"Breakpoint {point.id} at "
    text += _location(point.file, point.bound_line or point.line) if point.file else point.function
    if point.request.condition:
        text += f" if {point.request.condition}"
    return text if point.is_verified else f"{text} ({point.obstacle or point.message})"


def of_reason(stop: ShownStop) -> str:
    """Why the program has stopped. The end of a step needs no words."""
    if stop.reason == "exception":
        return ": ".join(filter(None, stop.exception))
    if stop.breakpoint_ids:
        return f"Breakpoint {', '.join(map(str, stop.breakpoint_ids))}"
    return "Paused" if stop.reason == "pause" else ""

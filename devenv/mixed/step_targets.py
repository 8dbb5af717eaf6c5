"""The calls on the current line, of which the user can choose one to step into."""

from dataclasses import dataclass
from pathlib import Path

from devenv.config.location import source_lines
from devenv.mixed.evaluation import Evaluator
from devenv.mixed.process import ProcessThread
from devenv.mixed.stack import StackFrame
from devenv.target.values import CallSite

_LONGEST_LABEL = 80


@dataclass(frozen=True)
class StepTarget:
    """`call` is the instruction's address, or its offset in Python code. It is None for the very next instruction."""

    label: str
    call: int | None


def on_line(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame) -> list[StepTarget]:
    """The calls that a thread's innermost frame has yet to make on its line, in their order."""
    if owner.thread.is_on_gpu:
        return []
    if frame.is_python:
        lines = source_lines(Path(frame.file)) if Path(frame.file).is_file() else []
        calls = evaluator.ask(owner.process, "calls", frame=frame.address)
        return [StepTarget(_source_text(lines, *span), offset) for offset, span in calls]
    sites = owner.process.target.calls_on_line(owner.thread.id)
    return [
        StepTarget(site.function or "a call through a pointer", None if site.address == frame.pc else site.address)
        for site in sites
        if _may_lead_to_users_code(owner, site)
    ]


def _may_lead_to_users_code(owner: ProcessThread, site: CallSite) -> bool:
    if not site.symbol or (site.symbol.startswith("Py") and "Call" in site.symbol):
        return True
    address = owner.process.target.symbol_address(f"'{site.symbol}'")
    return address is not None and owner.process.traps.has_function(address)


def _source_text(lines: list[str], first_line: int, last_line: int, start: int, end: int) -> str:
    """A piece of Python source on one line. Python counts columns in bytes."""
    pieces = [line.encode() for line in lines[first_line - 1 : last_line]]
    if not pieces:
        return f"the call at column {start + 1}"
    pieces[-1] = pieces[-1][:end]
    pieces[0] = pieces[0][start:]
    text = " ".join(piece.decode(errors="replace").strip() for piece in pieces)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."

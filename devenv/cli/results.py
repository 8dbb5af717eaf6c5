"""Prints results on stdout: as JSON, or for a person, with a check's verdict, source line, values and stack."""

import contextlib
import io
import json
import os
import sys
from typing import TYPE_CHECKING

from pydantic import BaseModel

from devenv.cli.terminal import STAGE_WIDTH, console, styled
from devenv.fastpath.record import ProofOutput
from devenv.progress import count
from devenv.verify.report import Position, Report, Result

if TYPE_CHECKING:
    from rich.console import Console

_VERDICT_STYLES = {"hit": "bold green", "unproven": "bold yellow"}
_FRAMES_SHOWN = 5
_OUTPUT_LINES_SHOWN = 6
_TEXT_WIDTH = 160
_FUNCTION_WIDTH = 70
_INDENT = " " * 10


def print_json(value: BaseModel | dict[str, object]) -> None:
    content = value.model_dump() if isinstance(value, BaseModel) else value
    sys.stdout.write(json.dumps(content, indent=2, default=str) + "\n")


def show_result(result: Result) -> None:
    """Print one check."""
    out = console()
    verdict = (result.verdict, _VERDICT_STYLES.get(result.verdict, "bold red"))
    how = f"  {result.debugger}, {result.seconds:.1f} s"
    if result.launch:
        how += f', "{result.launch}"'
    out.print(styled("\n", verdict, f"  {result.at}", (how, "dim")))
    _show_stop(out, result)
    _show_causes(out, result)


class BriefResults:
    """Prints the checks of an `up`. A hit takes one line, except the first on the host and the first on a device."""

    def __init__(self) -> None:
        self._shown_on_device: set[bool] = set()
        self._last_was_brief = False

    def show(self, result: Result) -> None:
        on_device = bool(result.device or result.simulator)
        is_brief = result.verdict == "hit" and on_device in self._shown_on_device
        if result.verdict == "hit":
            self._shown_on_device.add(on_device)
        if is_brief:
            facts = [f"{name} = {value}" for name, value in result.values.items()]
            if result.device:
                facts.insert(0, f"on the {result.device['name']}")
            if result.simulator:
                facts.insert(0, f"in the simulator of {result.simulator}")
            details = _one_line(", ".join((result.debugger, *facts)), _FUNCTION_WIDTH)
            gap = "" if self._last_was_brief else "\n"
            console().print(styled(gap, ("hit", _VERDICT_STYLES["hit"]), f"  {result.at}", (f"  {details}", "dim")))
        else:
            show_result(result)
        self._last_was_brief = is_brief


def _show_stop(out: "Console", result: Result) -> None:
    if result.stop and result.source is not None:
        out.print(styled((f"{result.stop.line:>7} │ ", "dim"), (_one_line(result.source.strip()), "bold")))
    if result.device:
        facts = (f"{key} {value}" for key, value in result.device.items() if key not in ("vendor", "kind", "name"))
        out.print(styled(_INDENT, (f"on the {result.device['name']}", "bold"), f": {_one_line(', '.join(facts))}"))
    if result.simulator and result.stop:
        out.print(styled((f"{_INDENT}in the simulator of {result.simulator}, not on a device", "yellow")))
    for name, value in (result.values or result.locals).items():
        out.print(styled(_INDENT, (name, "cyan"), f" = {_one_line(value)}"))
    for depth, frame in enumerate(result.stack[:_FRAMES_SHOWN]):
        out.print(styled((f"{f'#{depth}':>7}   {_frame(frame)}", "dim")))
    if result.after_step:
        out.print(f"{_INDENT}one step led to {_frame(result.after_step)}")


def _show_causes(out: "Console", result: Result) -> None:
    if result.verdict == "missed" and not result.causes:
        out.print("  the program ended without stopping there")
    for cause in result.causes:
        out.print(styled((f"  {cause.code}: ", "bold"), cause.detail))
        out.print(styled(("    fix: ", "bold cyan"), cause.fix))
    if result.stop is None and result.output.strip():
        out.print("  its last output:")
        for line in result.output.strip().splitlines()[-_OUTPUT_LINES_SHOWN:]:
            out.print(styled((f"    {_one_line(line)}", "dim")))


def _one_line(text: str, width: int = _TEXT_WIDTH) -> str:
    """The text without control characters, cut to a width."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= width else text[: width - 1] + "…"


def _frame(frame: Position) -> str:
    """A frame's function and location. A file outside the workspace is shown without its folder."""
    function = _one_line(frame.function, _FUNCTION_WIDTH)
    if not frame.file:
        return function
    file = os.path.basename(frame.file) if frame.file.startswith(("/", ".")) else frame.file
    return f"{function}  {file}:{frame.line}"


def show_summary(report: Report) -> None:
    """Print the line that counts the checks that hit."""
    hits = sum(check.verdict == "hit" for check in report.checks)
    unproven = sum(check.verdict == "unproven" for check in report.checks)
    tally = f"{hits} of {count(len(report.checks), 'breakpoint')} hit"
    if unproven:
        tally += f", and {unproven} could not be tried here"
    if report.ok:
        heading = ("Proven: ", "bold green")
    elif any(check.failed for check in report.checks):
        heading = ("Not proven: ", "bold red")
    else:
        heading = ("Not proven: ", "bold yellow")
    console().print(styled("\n", heading, f"{tally}."))


def replay_output(report: Report) -> ProofOutput:
    """What an `up` with nothing to do prints."""
    with contextlib.redirect_stdout(io.StringIO()) as text:
        brief = BriefResults()
        for check in report.checks:
            brief.show(check)
        show_summary(report)
    with contextlib.redirect_stdout(io.StringIO()) as as_json:
        print_json(report)
    stages = {
        "plan": f"profile {report.profile}, runtime {report.runtime}",
        **dict.fromkeys(("lock", "build", "editor"), "up to date"),
        "verify": "nothing has changed since this proof; `devenv verify` runs it again",
    }
    lines = "".join(f"✓ {stage:<{STAGE_WIDTH}}{result}\n" for stage, result in stages.items())
    return ProofOutput(stages=lines, text=text.getvalue(), json=as_json.getvalue())

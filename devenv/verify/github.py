"""Formats the report for GitHub Actions: annotations on source lines, and a summary of the step."""

import html
import os
import re
from pathlib import Path

from devenv.verify.report import Report

# The FILE:LINE that starts a check's `at`, or a compiler's diagnostic.
_LOCATION = re.compile(r"(?P<file>.+?):(?P<line>\d+)(:|$)")
# The characters that a workflow command must have percent-encoded.
_SPECIAL_IN_MESSAGE = re.compile(r"[%\r\n]")
_SPECIAL_IN_PROPERTY = re.compile(r"[%\r\n:,]")
_SPECIAL_IN_MARKDOWN = re.compile(r"[|`*_\[\]\\~]")


def annotations(report: Report, root: Path, repository: Path) -> list[str]:
    """A workflow command for each check that did not hit, and one for the report's error."""
    commands = []
    for check in report.checks:
        if check.verdict == "hit":
            continue
        level = "error" if check.failed else "warning"
        properties = {**_location(check.at, root, repository), "title": f"devenv: {check.verdict}"}
        commands.append(_annotation(level, check.explanation or check.verdict, properties))
    if error := report.error:
        message = "\n".join(filter(None, (error.message, error.excerpt, error.hint)))
        properties = {**_location(error.excerpt.partition("\n")[0], root, repository), "title": "devenv"}
        commands.append(_annotation("error", message, properties))
    return commands


def _location(text: str, root: Path, repository: Path) -> dict[str, str]:
    """An annotation's `file` and `line`, if the text starts with a location."""
    match = _LOCATION.match(text)
    if match is None:
        return {}
    return {"file": os.path.relpath(root / match["file"], repository), "line": match["line"]}


def _annotation(level: str, message: str, properties: dict[str, str]) -> str:
    listed = ",".join(f"{name}={_percent_encode(value, _SPECIAL_IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {listed}::{_percent_encode(message, _SPECIAL_IN_MESSAGE)}"


def _percent_encode(text: str, special: re.Pattern[str]) -> str:
    return special.sub(lambda match: f"%{ord(match[0]):02X}", text)


def summary(report: Report, heading: str = "") -> str:
    """The report in Markdown, for the step's summary page."""
    heading = heading or f"breakpoints {'proven' if report.ok else 'not proven'}"
    lines = [f"### devenv: {heading}", ""]
    if report.checks:
        lines += ["| Verdict | Breakpoint | Debugger | Values and causes |", "|---|---|---|---|"]
    for check in report.checks:
        values = [f"{name} = {value}" for name, value in check.values.items()]
        details = "\n".join([*values, check.explanation]).strip()
        lines.append(f"| {check.verdict} | {_escape(check.at)} | {check.debugger} | {_escape(details)} |")
    if error := report.error:
        lines += [_escape(error.message), "", f"<pre>{html.escape(error.excerpt)}</pre>", "", _escape(error.hint)]
    return "\n".join(lines) + "\n\n"


def _escape(text: str) -> str:
    """Escapes a text so that Markdown shows it as it is, also in a table's cell."""
    escaped = _SPECIAL_IN_MARKDOWN.sub(lambda match: f"&#{ord(match[0])};", html.escape(text))
    return escaped.replace("\n", "<br>")

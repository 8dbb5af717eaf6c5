"""Formats the report as JUnit XML."""

import re
from xml.etree import ElementTree

from devenv.verify.report import Report, Result

_FORBIDDEN_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def as_junit(report: Report) -> bytes:
    """A document with one test case for each check, and one for the report's error."""
    errors = 1 if report.error else 0
    root = ElementTree.Element("testsuites")
    suite = _add_element(
        root,
        "testsuite",
        name="devenv",
        tests=str(len(report.checks) + errors),
        failures=str(sum(check.failed for check in report.checks)),
        skipped=str(sum(check.verdict == "unproven" for check in report.checks)),
        errors=str(errors),
        time=f"{sum(check.seconds for check in report.checks):.2f}",
    )
    for check in report.checks:
        _add_check(suite, check)
    if error := report.error:
        case = _add_element(suite, "testcase", name="set-up", classname="devenv")
        _add_element(case, "error", f"{error.excerpt}\n{error.hint}".strip(), message=error.message)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _add_check(suite: ElementTree.Element, check: Result) -> None:
    classname = f"devenv.{check.debugger}"
    case = _add_element(suite, "testcase", name=check.at, classname=classname, time=f"{check.seconds:.2f}")
    if check.verdict != "hit":
        _add_element(case, "failure" if check.failed else "skipped", check.explanation, message=check.verdict)
    values = [f"{name} = {value}" for name, value in check.values.items()]
    _add_element(case, "system-out", "\n".join([*map(str, check.stack), *values, check.output]))


def _add_element(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name: _xml_safe(value) for name, value in attributes.items()})
    element.text = _xml_safe(text) or None
    return element


def _xml_safe(text: str) -> str:
    return _FORBIDDEN_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)

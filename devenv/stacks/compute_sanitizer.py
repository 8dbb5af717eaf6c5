"""Runs a command under NVIDIA's compute-sanitizer, and reads its first report as a stack."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from devenv import process
from devenv.launch.entry import Launch
from devenv.mixed.glue import Glue
from devenv.stacks.report import Language, ReportedFrame, ReportedThread, StackReport
from devenv.target import startup

NAME = "compute-sanitizer"
_OPTIONS = (
    *("--strip-paths", "no", "--print-limit", "1", "--require-cuda-init", "no"),
    # Frameworks make calls that fail on purpose.
    *("--report-api-errors", "no"),
)
_PREFIX = re.compile(r"(?m)^========= ?")
# An error's first line is followed by the kernel's frame, and then by the thread.
_ERROR = re.compile(r"(?m)^(?P<title>\S.*)\n +at (?P<frame>.*)\n +by thread (?P<thread>\S+) in block (?P<block>\S+)\n")
_DEVICE_FRAME = re.compile(r"(?P<function>.*?)(?:\+0x\w+)?(?: in (?P<file>.+):(?P<line>\d+))?")
_HOST_FRAME = re.compile(
    r"(?P<function>.*?)(?: in (?P<file>.+):(?P<line>\d+))?(?: ?\[0x\w+\])?(?: in (?P<library>.+))?"
)
_CALLER = re.compile(r" +(?P<side>Host|Device) Frame: *(?P<frame>.*)")
_FAILURE = re.compile(r"(?m)^Error: (.*)")


def run(tool: str, launch: Launch, glue: Glue, timeout: float | None) -> StackReport:
    """The program's output goes to our stderr. No debugger can watch it meanwhile, so only GPU errors have a stack."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        log = Path(scratch, "log")
        args = (tool, *_OPTIONS, "--log-file", str(log).replace("%", "%%"), *startup.argv(launch))
        started = subprocess.Popen(args, cwd=launch.cwd, env=launch.env, stdout=sys.stderr, start_new_session=True)
        with started, process.guarded(started.pid):
            try:
                status = started.wait(timeout)
            except subprocess.TimeoutExpired:
                status = None
        text = _PREFIX.sub("", log.read_text(errors="replace")) if log.exists() else ""
    if report := first_error(text, glue):
        return report
    without = f"run it without `--{NAME}` for the host's stacks"
    if status is None:
        return StackReport("timeout", f"still running after {timeout:g} s", warnings=[without])
    warnings = [f"{NAME}: {failure}; {without}" for failure in _FAILURE.findall(text)]
    return StackReport("exited", f"status {status}", warnings=warnings)


def first_error(log: str, glue: Glue) -> StackReport | None:
    """`log` is the tool's, without the prefix of its lines."""
    error = _ERROR.search(log)
    if error is None:
        return None
    rest = log[error.end() :].partition("\n\n")[0]
    frames = [_frame("gpu", _DEVICE_FRAME, error["frame"], glue)]
    for caller in _CALLER.finditer(rest):
        if caller["side"] == "Device":
            frames.append(_frame("gpu", _DEVICE_FRAME, caller["frame"], glue))
        else:
            frames.append(_frame("native", _HOST_FRAME, caller["frame"], glue))
    name = f"GPU block {error['block']} thread {error['thread']}"
    thread = ReportedThread(0, 0, name, [frame for frame in frames if frame.function], is_at_fault=True)
    explanation = error[0] + rest.partition("    Saved host backtrace")[0]
    return StackReport("sanitizer", f"{NAME}: {error['title']}", [thread], output=explanation)


def _frame(language: Language, form: re.Pattern[str], text: str, glue: Glue) -> ReportedFrame:
    found = form.fullmatch(text.strip())
    assert found is not None
    file, library = found["file"] or "", found.groupdict().get("library")
    return ReportedFrame(
        "python" if file.endswith(".py") else language,
        found["function"],
        file,
        int(found["line"] or 0),
        Path(library) if library else None,
        is_users=not glue.has_file(file),
    )
